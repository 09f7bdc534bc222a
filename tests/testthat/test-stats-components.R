test_that("prcomp() returns base R's object for each of its arguments, and has its errors", {
  withr::local_seed(1)
  data <- list(x = as.matrix(USArrests), wide = random_matrix(6, 11), k = matrix(c(1:7, 1L), 4))
  calls <- alist(
    prcomp(x), prcomp(k), prcomp(x, scale = TRUE), prcomp(x, FALSE, FALSE), prcomp(x, tol = 0.1),
    prcomp(x, center = 1:4, scale. = 4:1), prcomp(wide, rank. = 3), prcomp(x * NA),
    prcomp(cbind(x, 1), scale. = TRUE), prcomp(x, rank. = 0), prcomp(x[0, ])
  )
  for_each_placement(function(resident) expect_like_base(calls, data, resident, 1e-11))
})

test_that("low precisions are analysed in single precision, and in double if a rank is decided", {
  need_devices()
  withr::local_seed(2)
  x <- whole_matrix(50, 4)
  x <- cbind(x, x[, 1] + x[, 2])
  for (prec in c("f32", "f16")) {
    found <- prcomp(as_gpu_matrix(x, 0L, prec), rank. = 4)
    expect_op_on_device("prcomp")
    expect_identical(ggml_vulkan_report()$prec, "f32")
    expect_equal(found$x, prcomp(x, rank. = 4)$x, tolerance = 1e-4)
    expect_identical(ncol(prcomp(as_gpu_matrix(x, 0L, prec), tol = 1e-12)$x), 4L)
    expect_identical(ggml_vulkan_report()$prec, "f64")
  }
})

test_that("single precision scales columns whose squares it cannot hold", {
  need_devices()
  withr::local_seed(3)
  x <- random_matrix(12, 4) * rep(c(1, 1e-22, 1e-30, 1e-36), each = 12)
  found <- prcomp(as_gpu_matrix(x, 0L, "f32"), scale. = TRUE)
  expect_op_on_device("prcomp")
  expected <- prcomp(x, scale. = TRUE)
  expect_equal(found$scale / expected$scale, rep(1, 4), tolerance = 1e-5)
  expect_equal(found$sdev, expected$sdev, tolerance = 1e-5)
})
