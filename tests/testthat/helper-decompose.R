epsilon_of <- function(prec) if (prec == "f64") .Machine$double.eps else 2^-23

# `x` as single precision holds it, unless `prec` is "f64".
held_in <- function(x, prec) as.matrix(as_gpu_matrix(x, "cpu", prec))

# LAPACK's test: no cell of `difference` is more than a small multiple of n epsilons of `scale`.
expect_rounding_only <- function(difference, scale = 1, prec = "f64", label = NULL) {
  n <- max(dim(as.matrix(difference)), 4)
  testthat::expect_lte(max(abs(difference)), 4 * n * epsilon_of(prec) * scale, label = label)
}

expect_orthonormal <- function(x, prec = "f64", label = NULL) {
  gram <- crossprod(x) - diag(ncol(x))
  expect_rounding_only(gram, nrow(x) / ncol(x), prec, label)
}

# Fails unless the last operation was `op`, and ran on a device.
expect_op_on_device <- function(op) {
  testthat::expect_identical(ggml_vulkan_report()[c("op", "route")], list(op = op, route = "gpu"))
}

expect_on_host_because <- function(reason) {
  testthat::expect_identical(ggml_vulkan_report()$route, "cpu")
  testthat::expect_match(ggml_vulkan_report()$reason, reason)
}

random_orthogonal <- function(n) base::qr.Q(qr(random_matrix(n, n)))

# Kahan's triangle, whose small singular value no pivoting by norms reveals.
kahan_matrix <- function(n, angle = 1.2) {
  sin(angle)^(seq_len(n) - 1) * (diag(n) - cos(angle) * upper.tri(diag(n)))
}

# Lauchli's matrix, whose cross-product rounds to rank one.
lauchli_matrix <- function(n, small = 1e-9) rbind(1, diag(small, n))
