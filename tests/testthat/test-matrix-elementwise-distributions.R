test_that("pnorm() and dnorm() keep their relative accuracy far into the tails", {
  need_devices()
  x <- matrix(c(edge_values, seq(-37, 37, length.out = 1000), 1e-20, 50, -50, -1e4), 4)
  for (in_logs in c(FALSE, TRUE)) {
    for (lower in c(TRUE, FALSE)) {
      expect_as_base(
        function(x) pnorm(x, lower.tail = lower, log.p = in_logs), x, tolerance = 2e-15
      )
    }
    # Base R rounds the square of a number below 5.
    expect_as_base(function(x) dnorm(x, log = in_logs), x, tolerance = 3e-15)
  }
})

test_that("every kind of mean and standard deviation gives base R's value", {
  need_devices()
  values <- c(0, 1, -2, 0.5, Inf, -Inf, NaN, NA)
  grid <- lapply(expand.grid(values, values, values), matrix, nrow = 8L)
  both <- function(f) function(x, mean, sd) f(x, mean, sd)
  log_density <- function(x, mean, sd) dnorm(x, mean, sd, log = TRUE)
  for (f in list(both(pnorm), both(dnorm), log_density)) {
    expect_as_base(f, grid[[1L]], grid[[2L]], grid[[3L]], tolerance = 3e-15)
  }
})

test_that("they can be fused, and work in single precision", {
  f <- function(x) pnorm(x, 1, 2) * dnorm(x, log = TRUE)
  x <- matrix(seq(-6, 6, by = 0.25), 7)
  expect_equal(as.matrix(ggml_fuse(f)(as_gpu_matrix(x, "cpu"))), f(x), tolerance = 1e-14)
  need_devices()
  expect_cells(as.matrix(ggml_fuse(f)(as_gpu_matrix(x, 0L, "f32"))), f(x), 2e-6)
  expect_on_devices(0L)
})
