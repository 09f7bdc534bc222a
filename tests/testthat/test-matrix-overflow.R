# A result that only a lower precision cannot hold gives a warning.

expect_overflow <- function(code, prec, route = "gpu") {
  expect_warning(found <- as.matrix(code), paste0("prec = \"", prec), class = "ggmlvk_warning")
  expect_identical(ggml_vulkan_report()$route, route)
  expect_false(all(is.finite(found)))
}

for (ids in list(0L, 0:1)) {
  test_that(paste("overflows are noticed on", length(ids), "device(s)"), {
    need_devices(2)
    ones <- as_gpu_matrix(matrix(1, 70000), ids, "f16")
    expect_overflow(crossprod(ones), "f16")
    expect_overflow(crossprod(cbind(ones, ones)), "f16")
    huge <- c(f16 = 6e4, f32 = 3e38)
    for (prec in names(huge)) {
      x <- as_gpu_matrix(matrix(c(1, 1, -1, NA) * huge[[prec]], 4, 3), ids, prec)
      expect_overflow(x + x, prec)
      expect_overflow(ggml_fuse(function(a) exp(a) - 1)(x), prec)
      expect_overflow(x %*% t(x), prec)
      expect_overflow(ggml_dist(x), prec)
    }
    expect_overflow(rowSums(x), "f32")
    expect_overflow(x %*% c(1, 1, 1), "f32")
    expect_overflow(backsolve(as_gpu_matrix(diag(1e-30, 2), ids, "f32"), c(1e30, 1)), "f32")
    expect_overflow(solve(as_gpu_matrix(diag(1e-30, 2), ids, "f32"), c(1e30, 1)), "f32")
  })
}

test_that("an overflow on the host is noticed too", {
  expect_overflow(crossprod(as_gpu_matrix(matrix(1, 70000), "cpu", "f16")), "f16", "cpu")
})

test_that("infinities that base R has too give no warning", {
  need_devices(2)
  plain <- matrix(c(0, 1, Inf, NA, 2, 100), 3)
  for (prec in c("f32", "f16")) {
    x <- as_gpu_matrix(plain, 0:1, prec)
    expect_no_warning({
      found <- lapply(list(1 / x, x * x, tcrossprod(x), plogis(-x), ggml_dist(x)), as.matrix)
      colSums(x)
    })
    expect_on_devices(0:1)
    expect_identical(is.infinite(found[[3L]]), is.infinite(tcrossprod(plain)))
  }
})

test_that("a double that a kernel reads in single precision may overflow", {
  need_devices()
  first <- ggml_vulkan_kernel("return x(i, j);", c(x = "matrix"), "f32")
  expect_overflow(first(as_gpu_matrix(c(1, 1e300), 0)), "f32")
  expect_no_warning(as.matrix(first(as_gpu_matrix(c(1, Inf, NA), 0))))
})
