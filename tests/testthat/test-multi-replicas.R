test_that("replicas give base R's product in every layout", {
  need_devices(4)
  set.seed(10)
  W <- random_matrix(67, 9)
  rownames(W) <- seq_len(67)
  for (rows in c(1, 35)) {
    X <- random_matrix(rows, 9)
    for (replicas in list(list(0), list(0:1, 2:3), list(3, 0:2), as.list(0:3), list(0:1, 0:1))) {
      expect_equal(ggml_tp_dp_forward(W, X, replicas), X %*% t(W), tolerance = 1e-13)
      expect_on_devices(unlist(replicas))
    }
  }
  withr::local_options(ggmlvk.memory_limit = 2e4 + max(device_usage()$used))
  Y <- ggml_tp_dp_forward(W, X, list(0:1, 2:3), weights = c(0, 1), prec = "f32")
  expect_equal(Y, X %*% t(W), tolerance = 1e-6)
  expect_equal(ggml_vulkan_report()$bands$row_high, c(0, 67, 0, 67))
})

test_that("bad replicas give classed errors", {
  need_devices(3)
  forward <- function(...) ggml_tp_dp_forward(diag(2), diag(2), ...)
  expect_error(forward(0:1), "`replicas` must be a list", class = "ggmlvk_error_input")
  expect_error(forward(list(0, integer())), "`replicas`", class = "ggmlvk_error_input")
  expect_error(forward(list(0, 99)), "Invalid device index 99", class = "ggmlvk_error_device")
  expect_error(forward(list(0:1, 2), weights = 1:2), "`weights`", class = "ggmlvk_error_input")
  expect_error(ggml_tp_dp_forward(diag(2), diag(3), list(0)), "input dimension")
})
