# Elementwise work on resident matrices against PyTorch in f64, and the cost of queueing.

source("bench/common.R")
show_machine()

side <- scaled(16384)
setup <- sprintf(
  "x, y = torch.randn(2, %1$d, %1$d, dtype=torch.float64, device='cuda'); v = x[0].clone()", side
)
peers <- time_peers(list(
  sum = c(setup, "x + y"),
  vector = c("pass", "x + v"),
  exp = c("pass", "torch.exp(x)"),
  bump = c("pass", "torch.where(x > 0.5, torch.exp(-(x - 0.5) ** 2 / 3.0), 0.0)")
))

plain <- normal_matrix(side, side)
x <- as_gpu_matrix(plain, "gpu")
y <- x * 0.5
v <- plain[, 1L]
bump <- function(x, m, s) ifelse(x > m, exp(-(x - m)^2 / s), 0)
fused <- ggml_fuse(bump)

# Errors are taken on the last column, which the last launch writes.
last <- plain[, side]
last_column <- function(x) drop(x %*% (seq_len(side) == side))
row <- function(work, code, peer, expected) {
  code <- substitute(code)
  seconds <- eval(bquote(time_queued(.(code))))
  stopifnot(ggml_vulkan_report()$route == "gpu")
  error <- relative_error(last_column(eval(code)), expected)
  show_row(sprintf("%s, %d^2", work, side), seconds, "PyTorch", peers[[peer]], error)
}
row("x + y", x + y, "sum", last + last * 0.5)
row("x + recycled vector", x + v, "vector", last + v)
row("exp(x)", exp(x), "exp", exp(last))
row("fused function", fused(x, 0.5, 3), "bump", bump(last, 0.5, 3))

# The mean seconds of a turn of a loop, with R's garbage collections. Each result is computed, and
# then waited for as PyTorch's is. Full collections are rare, so a median would leave them out. The
# first two loops also allocate the memory that the others reuse.
in_loop <- function(work, code, peer, steps = 100L) {
  loop <- eval(bquote(function() {
    for (step in seq_len(steps)) {
      result <- .(substitute(code))
      ggml_vulkan_synchronize()
    }
  }))
  seconds <- vapply(1:12, function(run) system.time(loop())[["elapsed"]], 0) / steps
  note <- sprintf("%.3f and %.3f ms in the first two loops", 1e3 * seconds[1L], 1e3 * seconds[2L])
  show_row(sprintf("%s, %d^2, in a loop", work, side), mean(seconds[-(1:2)]), "PyTorch",
           peers[[peer]], note = note)
}
in_loop("x + y", x + y, "sum")
in_loop("the function without ggml_fuse()", bump(x, 0.5, 3), "bump")

rm(x, y, plain)
small <- as_gpu_matrix(normal_matrix(16, 16), "gpu")
calls <- 1000L
queueing <- function(work, code) {
  loop <- eval(bquote(function() for (call in seq_len(calls)) .(substitute(code))))
  seconds <- vapply(1:8, function(run) {
    gc(verbose = FALSE)
    started <- now()
    loop()
    queued <- now()
    ggml_vulkan_synchronize()
    (c(queued, now()) - started) / calls
  }, c(0, 0))
  seconds <- apply(seconds[, -1L], 1L, stats::median)
  cat(sprintf("%-44s %7.1f us to queue, %7.1f us to finish\n", work, 1e6 * seconds[1L],
              1e6 * seconds[2L]))
}
queueing("x + y, 16^2", small + small)
queueing("x * scalar, 16^2", small * 0.5)
queueing("exp(x), 16^2", exp(small))
queueing("fused function, 16^2", fused(small, 0.5, 3))
