# A square matrix whose singular values fall evenly, on a log scale, from 1 to 1 / condition.
conditioned_matrix <- function(n, condition, symmetric = FALSE) {
  basis <- function() qr.Q(qr(matrix(stats::rnorm(n * n), n)))
  left <- basis() %*% diag(condition^-seq(0, 0.5, length.out = n), n)
  if (symmetric) {
    return(tcrossprod(left))
  }
  left %*% (condition^-seq(0, 0.5, length.out = n) * basis())
}

# Fails unless each column of `x` solves a system that is within rounding of `a x = b`.
expect_solves <- function(a, x, b, eps = .Machine$double.eps) {
  x <- as.matrix(x)
  residuals <- colSums(abs(a %*% x - b)) / (norm(a, "O") * colSums(abs(x)))
  testthat::expect_lt(max(residuals), 10 * eps)
}

# Fails unless `code` raises base R's error for `plain`, as one of this package's.
expect_base_error <- function(code, plain) {
  expected <- testthat::expect_error(plain)
  found <- testthat::expect_error(code, class = "ggmlvk_error_input")
  testthat::expect_identical(conditionMessage(found), conditionMessage(expected))
}

# Fails unless `f` does with a resident `x` what it does with a plain one, be that an error. A value
# must have come by this `route`.
expect_same_outcome <- function(f, x, route) {
  outcome <- function(x) tryCatch(ggmlvk:::as_plain(f(x)), error = conditionMessage)
  found <- outcome(as_gpu_matrix(x, "gpu"))
  if (!is.character(found)) {
    report <- ggml_vulkan_report()
    testthat::expect_false(report$op == "as_gpu_matrix")
    testthat::expect_identical(report$route, route)
  }
  testthat::expect_equal(found, outcome(x))
}
