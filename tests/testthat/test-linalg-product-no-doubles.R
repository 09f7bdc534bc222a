test_that("a device with no doubles multiplies plain matrices in double precision", {
  need_devices(2L)
  local_restart(GGMLVK_TEST_MASK = "fp64")
  withr::local_seed(1)
  expect_false(ggml_vulkan_device_caps(0)$fp64)
  emulated <- function(A, B, ...) product_on("^emulated f64", A, B, emulate = NULL, ...)
  A <- random_matrix(70, 50)
  B <- random_matrix(50, 33)
  expect_within_bound(emulated(A, B), A, B)
  expect_within_bound(emulated(A, B[, 1]), A, B[, 1, drop = FALSE])
  expect_identical(emulated(rbind(0:999), 1000:1), matrix(166666500))
  expect_identical(ggml_matmul(A[, 0], B[0, ], device = 0L), matrix(0, 70, 33))

  expect_within_bound(ggml_vulkan_split_mul_mat(t(B), A), A, B)
  expect_on_devices()
  expect_within_bound(ggml_tp_dp_forward(t(B), A, list(0L, 1L)), A, B)
  expect_on_devices(0:1)
  gram <- ggml_tcrossprod(A, device = 0:1)
  expect_on_devices(0:1)
  expect_identical(gram, t(gram))
  expect_within_bound(gram, A, t(A))
  x <- non_finite_factors()
  expect_same_pattern(emulated(x$A, x$B), x$A %*% x$B, 1e-14)

  # Each slab has one term, so a cell is one sum of two doubles, which must round as the host's.
  special <- c(0, 1, -1, 1 + 2^-52, 2^-53, -2^-54, 5e-324, -2^-1022, 1.7e308, Inf, -Inf, NaN)
  first <- c(special, rnorm(20) * 2^sample(-30:30, 20))
  second <- c(special, -first[13:22] * (1 + 2^-50), rnorm(10))
  withr::local_options(ggmlvk.memory_limit = 2e6)
  gap <- matrix(0, 32, 400)
  sums <- emulated(cbind(first, gap, 1, deparse.level = 0), rbind(1, t(gap), second + 0))
  expect_same_pattern(sums, outer(first, second, "+"), 0)
})

test_that("what cannot be emulated goes to the host, or fails if the device was named", {
  need_devices()
  local_restart(GGMLVK_TEST_MASK = "fp64")
  W <- rbind(c(1e-100, pi), c(2, 3))
  X <- rbind(c(1e100, pi), c(2, 3))
  expect_error(
    ggml_tcrossprod(X, W, device = 0L), "too wide a range", class = "ggmlvk_error_device"
  )
  expect_message(Y <- ggml_vulkan_split_mul_mat(W, X), "running on the host")
  expect_identical(ggml_vulkan_report()$route, "cpu")
  expect_identical(Y, tcrossprod(X, W))
  expect_identical(product_on("^emulated", diag(2), diag(2), emulate = NULL), diag(2))

  expect_error(as_gpu_matrix(W, device = 0L), "f64", class = "ggmlvk_error_device")
  withr::local_options(ggmlvk.emulate = FALSE)
  expect_error(ggml_matmul(diag(2), diag(2), device = 0L), "f64", class = "ggmlvk_error_device")
})

test_that("every kind of integer unit gives the same bits", {
  need_devices()
  withr::local_seed(2)
  A <- random_matrix(33, 70)
  B <- random_matrix(70, 18)
  expected <- product_on("^emulated", A, B)
  units <- c("fp64,coopmat" = "on integer", "fp64,fp16,int8,int64,dot" = "on integer products$")
  for (mask in names(units)) {
    local_restart(GGMLVK_TEST_MASK = mask)
    expect_identical(product_on(units[[mask]], A, B, emulate = NULL), expected)
  }
})
