# Eigenvalues, singular values and least squares in double precision, from an R matrix to base R's
# object. Any arguments are patterns that choose among the rows.

source("bench/common.R")
show_machine()

# normal_matrix() repeats its values, which would make these singular.
uniform <- function(rows, cols) matrix(stats::runif(rows * cols, -1, 1), rows)

# Each `error` is a residual on one random vector, which costs little beside the decomposition.
eigen_case <- function(n, ...) {
  list(
    title = paste("eigen", n), peer = "CuPy", work = eigen, ...,
    input = function(a = uniform(n, n)) a + t(a),
    python = c(
      sprintf("a = normal(%d, %d); a = a + a.T", n, n),
      "[part.get() for part in cp.linalg.eigh(cp.asarray(a))]"
    ),
    error = function(e, a, z = stats::rnorm(n)) {
      relative_error(e$vectors %*% (e$values * crossprod(e$vectors, z)), a %*% z)
    }
  )
}

svd_case <- function(rows, cols) {
  list(
    title = paste("svd", rows, "x", cols), peer = "CuPy", work = svd,
    input = function() uniform(rows, cols),
    python = c(
      sprintf("a = normal(%d, %d)", rows, cols),
      "[part.get() for part in cp.linalg.svd(cp.asarray(a), full_matrices=False)]"
    ),
    error = function(s, a, z = stats::rnorm(cols)) {
      relative_error(s$u %*% (s$d * crossprod(s$v, z)), a %*% z)
    }
  )
}

fit_case <- function(rows, cols, y = stats::rnorm(rows)) {
  list(
    title = paste("lm.fit", rows, "x", cols), peer = "PyTorch", work = function(x) lm.fit(x, y),
    input = function() uniform(rows, cols),
    python = c(
      sprintf("a, y = (torch.from_numpy(normal(%d, cols)) for cols in (%d, 1))", rows, cols),
      "torch.linalg.lstsq(a.cuda(), y.cuda()).solution.cpu()"
    ),
    error = function(fit, a) relative_error(crossprod(a, a %*% fit$coefficients), crossprod(a, y))
  )
}

# The most device memory that `work` holds at once, in multiples of its resident input.
peak_memory <- function(work, a) {
  x <- as_gpu_matrix(a, 0)
  ggml_vulkan_synchronize()
  gc(verbose = FALSE)
  .Call(ggmlvk:::wrap__device_usage, TRUE)
  work(x)
  .Call(ggmlvk:::wrap__device_usage, FALSE)$peak[1L] / (8 * length(a))
}

set.seed(1)
cases <- list(
  eigen_case(scaled(8192)), eigen_case(scaled(4096), in_base_r = TRUE),
  svd_case(scaled(4096), scaled(4096)), svd_case(scaled(20000), scaled(2000)),
  fit_case(scaled(1e5), scaled(1000))
)
names(cases) <- vapply(cases, `[[`, "", "title")
cases <- cases[grepl(paste(commandArgs(trailingOnly = TRUE), collapse = "|"), names(cases))]

for (case in cases) {
  a <- case$input()
  seconds <- time_paused(found <- case$work(as_gpu_matrix(a, 0)))
  stopifnot(ggml_vulkan_report()$route == "gpu")
  memory <- sprintf("device memory %.1f times the input", peak_memory(case$work, a))
  show_row(case$title, seconds, error = case$error(found, a), note = memory)
  show_profile(case$work(as_gpu_matrix(a, 0)))
  cases[[case$title]]$seconds <- seconds
  if (isTRUE(case$in_base_r)) {
    show_row(case$title, seconds, "base R", system.time(case$work(a))[["elapsed"]])
  }
}

peers <- time_peers(lapply(cases, `[[`, "python"), paused = names(cases))
for (case in cases) show_row(case$title, case$seconds, case$peer, peers[[case$title]])
