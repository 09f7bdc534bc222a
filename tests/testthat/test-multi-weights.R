test_that("\"auto\" weights follow the measured speeds", {
  need_devices(2)
  local_rates(host = NULL, c(2e-11, 1e-9, 1e-9), c(1e-12, 1e-9, 1e-9))
  W <- random_matrix(64, 3)
  expect_equal(ggml_vulkan_split_mul_mat(W, 1:3, 2, "auto"), t(W %*% 1:3))
  expect_equal(ggml_vulkan_report()$bands$row_high, c(0, 64))
  expect_identical(as.matrix(as_gpu_matrix(W, 0:1, weights = "auto")), W)
  expect_equal(ggml_vulkan_report()$bands$row_high, c(0, 64))
})
