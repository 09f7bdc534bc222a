factorisations <- function() {
  x <- with_labels(random_matrix(40, 7))
  list(
    qr(x), qr(cbind(x[, 1:2], sum = x[, 1] + x[, 2], x[, 3:7])), qr(x, LAPACK = TRUE),
    qr(random_matrix(40, 40)), qr(random_matrix(40, 45)), qr(random_matrix(40, 45), LAPACK = TRUE)
  )
}

test_that("a resident y takes the work to its device, with base R's results and errors", {
  need_devices(4L)
  withr::local_seed(1)
  data <- list(y = with_labels(random_matrix(40, 3)), k = matrix(1:40))
  calls <- alist(
    qr.coef(qr, y), qr.qy(qr, y), qr.qty(qr, y), qr.resid(qr, y), qr.coef(qr, k), qr.qy(qr, y[-1, ])
  )
  for (qr in factorisations()) {
    expect_like_base(calls, data, function(y) placed(y, placements$several), 1e-11)
  }
  qr <- factorisations()[[1L]]
  on_host <- alist(qr.coef(qr, y * NA), qr.qty(qr, y / 0), qr.resid(qr(matrix(0, 40)), y))
  expect_like_base(on_host, data, function(y) as_gpu_matrix(y, 0L), on_devices = FALSE)
  expect_equal(qr.coef(qr, as_gpu_matrix(data$k, 0L, "f16")), base::qr.coef(qr, data$k))
  expect_identical(ggml_vulkan_report()$prec, "f64")
})

test_that("plain work on a device gives base R's results", {
  need_devices()
  withr::local_seed(2)
  y <- stats::setNames(stats::rnorm(40), paste0("case", 1:40))
  calls <- alist(
    qr.coef(qr, y), qr.qy(qr, y), qr.qty(qr, y), qr.Q(qr), qr.Q(qr, TRUE), qr.Q(qr, Dvec = 45:1)
  )
  withr::local_options(ggmlvk.device = "gpu")
  for (qr in factorisations()) {
    for (call in calls) {
      as_gpu_matrix(0, "cpu")
      expect_equal(eval(call), eval(call, list(qr = qr, y = y), baseenv()), tolerance = 1e-11)
      expect_on_devices(0)
    }
  }
})

test_that("plain work goes to a device only if it is large enough to gain", {
  need_devices()
  withr::local_seed(3)
  qr <- qr(random_matrix(1500, 70))
  local_rates(c(1e-9, 1e-8, 1e-8), c(1e-12, 1e-9, 1e-9))
  with_small_work({
    expect_equal(qr.Q(qr), base::qr.Q(qr))
    expect_op_on_device("qr.Q")
    expect_identical(qr.resid(qr(1:3), 3:1), base::qr.resid(qr(1:3), 3:1))
    expect_op_on_device("qr.Q")
    local_rates(c(1e-9, 1e-8, 1e-8), c(1e-7, 1e-6, 1e-6))
    expect_identical(qr.Q(qr), base::qr.Q(qr))
    expect_on_host_because("small|expected")
  })
})

test_that("what is no real factorisation is left to base R", {
  withr::local_options(ggmlvk.device = "cpu")
  z <- qr(matrix(c(1i, 2, 3, 4), 2))
  expect_identical(qr.coef(z, 1:2), base::qr.coef(z, 1:2))
  expect_error(qr.Q(diag(2)), "not a QR decomposition")
  expect_error(qr.qy(qr(diag(2)), 1:3), "same number of rows")
})

test_that("the methods outlast the loading of Matrix, whose own still work", {
  need_devices()
  skip_if_not_installed("Matrix")
  seen <- in_child(function() {
    x <- cbind(1, c(2, 3, 5, 7))
    y <- as_gpu_matrix(cbind(c(1, 4, 9, 16)), 0L)
    library(Matrix)
    found <- qr.resid(qr(x), y)
    report <- ggml_vulkan_report()
    list(found, c(report$op, report$route), qr.resid(qr(as(x, "sparseMatrix")), c(1, 4, 9, 16)))
  })
  expected <- base::qr.resid(qr(cbind(1, c(2, 3, 5, 7))), cbind(c(1, 4, 9, 16)))
  expect_equal(seen[[1L]], expected)
  expect_identical(seen[[2L]], c("qr.resid", "gpu"))
  expect_equal(seen[[3L]], c(expected))
})
