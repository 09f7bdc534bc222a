# The middle sizes, where the loops of samplers and optimisers live: warm, from host to host. Each
# call runs on the device, in base R and wherever the package chooses, and in CuPy.
source("bench/common.R")
detach("package:ggmlvk")

orders <- vapply(c(128, 256, 512, 1024, 2048), scaled, 0)
cases <- list(
  product = list(quote(x %*% x), "(lambda g: (g @ cp.asarray(a)).get())(cp.asarray(a))"),
  chol = list(quote(chol(s)), "cp.linalg.cholesky(cp.asarray(s)).get()"),
  inverse = list(quote(solve(x)), "cp.linalg.inv(cp.asarray(a)).get()"),
  qr = list(quote(qr(x)), "[part.get() for part in cp.linalg.qr(cp.asarray(a), mode='raw')]"),
  eigen = list(quote(eigen(s, TRUE)), "[part.get() for part in cp.linalg.eigh(cp.asarray(s))]")
)
rows <- expand.grid(order = orders, case = names(cases), stringsAsFactors = FALSE)
peers <- time_peers(Map(function(case, n) {
  c(sprintf("a = normal(%d, %1$d); s = a @ a.T + %1$d * np.eye(%1$d)", n), cases[[case]][[2]])
}, rows$case, rows$order))

# The median seconds of `call` in a loop of about a tenth of a second, after one as long.
time_looped <- function(call, data, device) {
  withr::local_options(ggmlvk.device = device)
  scope <- if (device == "cpu") baseenv() else globalenv()
  loop <- function() {
    times <- now()
    while (length(times) < 2 || diff(range(times)) < 0.1) {
      eval(call, data, scope)
      times <- c(times, now())
    }
    stats::median(diff(times))
  }
  first <- loop()
  if (first > 0.3 && device == "cpu") first else loop()
}

ggmlvk::ggml_accelerate()
# The helper that holds the card's clocks starts in the first pause, and is busy for a moment.
invisible(ggmlvk::ggml_matmul(1, 1, "gpu"))
Sys.sleep(pause)
for (row in seq_len(nrow(rows))) {
  n <- rows$order[row]
  x <- matrix(stats::rnorm(n^2), n)
  data <- list(x = x, s = tcrossprod(x) + n * diag(n))
  call <- cases[[rows$case[row]]][[1]]
  # The three take turns, so that a drifting machine favours none.
  turns <- replicate(3L, vapply(c("cpu", "gpu", "auto"), time_looped, 0, call = call, data = data))
  seconds <- apply(turns, 1L, stats::median)
  note <- sprintf(
    "base R %.2f ms; auto, on the %s, takes %.2f of the best time", 1e3 * seconds[["cpu"]],
    ggmlvk::ggml_vulkan_report()$route, seconds[["auto"]] / min(seconds[c("cpu", "gpu")])
  )
  show_row(paste(rows$case[row], n), seconds[["gpu"]], "CuPy", peers[[row]], note = note)
  if (n == orders[3L]) {
    withr::with_options(list(ggmlvk.device = "gpu"), show_profile(eval(call, data, globalenv())))
  }
}

data <- replicate(2L, normal_matrix(scaled(20000), scaled(2000)), simplify = FALSE)
names(data) <- c("x", "y")
# One such loop holds so few of these calls that a garbage collection would move its median.
calls <- alist(t(x) %*% y, crossprod(x, y))
seconds <- apply(replicate(5L, vapply(calls, time_looped, 0, data, "auto")), 1L, stats::median)
show_row("t(x) %*% y", seconds[1], "crossprod", seconds[2])
