test_that("a far slower device is left out, unless its memory is needed", {
  balance <- ggmlvk:::balance
  expect_equal(balance(c(10, 9), c(Inf, Inf)), c(0.5, 0.5))
  expect_equal(balance(c(10, 5), c(Inf, Inf)), c(5, 2) / 7)
  expect_equal(balance(c(10, 1), c(Inf, Inf)), c(1, 0))
  expect_equal(balance(c(10, 1), c(0.6, Inf)), c(0.6, 0.4))
  expect_equal(balance(c(10, 10, 10), c(0.1, 0.3, 2)), c(0.1, 0.3, 0.6))
})

test_that("\"auto\" weights follow the measured speeds", {
  need_devices(2)
  state <- ggmlvk:::state
  state$rates <- list(`0 f64` = c(2e-11, 1e-9, 1e-9), `1 f64` = c(1e-12, 1e-9, 1e-9))
  withr::defer(state$rates <- list())
  W <- random_matrix(64, 3)
  expect_equal(ggml_vulkan_split_mul_mat(W, 1:3, 2, "auto"), t(W %*% 1:3))
  expect_equal(ggml_vulkan_report()$bands$row_high, c(0, 64))
  expect_identical(as.matrix(as_gpu_matrix(W, 0:1, weights = "auto")), W)
  expect_equal(ggml_vulkan_report()$bands$row_high, c(0, 64))
})
