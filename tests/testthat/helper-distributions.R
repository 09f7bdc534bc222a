log_uniform <- function(count, low, high) exp(stats::runif(count, log(low), log(high)))

# Scores near the centre, and as far out as doubles can follow.
wide_scores <- function(count) stats::rnorm(count) * sample(c(1, 3, 15), count, TRUE)

# Shapes in this range, of which a third are whole numbers or halves.
random_shapes <- function(count, low, high) {
  shapes <- log_uniform(count, low, high)
  ifelse(stats::runif(count) < 1 / 3, ceiling(2 * shapes) / 2, shapes)
}

# The spread of the logarithm of a gamma variable, which is kept moderate for small shapes.
log_spread <- function(shape) sqrt(trigamma(pmax(shape, 0.5)))

# Fails unless a device gives each of base R's cells for a script's `call`, in both tails, as
# probabilities and as logarithms. Below `floor`, the error counts against that.
expect_tails <- function(call, ..., logs = c(FALSE, TRUE), floor = .Machine$double.xmin) {
  call <- substitute(call)
  env <- script_env(...)
  for (in_logs in logs) {
    for (lower in c(TRUE, FALSE)) {
      call[c("lower.tail", "log.p")] <- list(lower, in_logs)
      ggml_matmul(1, 1, device = "cpu")
      found <- script_outcome(call, env)
      expected <- outcome_in_base_r(call, env)
      label <- deparse1(call)
      testthat::expect_identical(found$report$route, "gpu", label = label)
      testthat::expect_identical(found$conditions, expected$conditions, label = label)
      testthat::expect_identical(is.nan(found$value), is.nan(expected$value), label = label)
      expect_cells(found$value, expected$value, 1e-12, label, floor)
    }
  }
}
