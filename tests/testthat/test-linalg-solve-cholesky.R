test_that("chol() gives base R's factor at ragged sizes, from the upper triangle alone", {
  need_devices()
  withr::local_seed(1)
  for (n in c(1, 2, 17, 128, 129, 391)) {
    a <- conditioned_matrix(n, 100, symmetric = TRUE)
    a[lower.tri(a)] <- NA
    resident <- as_gpu_matrix(a)
    r <- chol(resident)
    expect_on_devices(0)
    expect_s4_class(r, "ggmlvk_matrix")
    expect_equal(as.matrix(r), chol(a), tolerance = 1e-13)
    expect_identical(as.matrix(resident), a)
  }
})

test_that("the factor's residual is at rounding level up to a condition number of 1e12", {
  need_devices()
  withr::local_seed(2)
  for (scale in c(1, 1e-280, 1e280)) {
    a <- scale * conditioned_matrix(270, 1e12, symmetric = TRUE)
    r <- as.matrix(chol(as_gpu_matrix(a)))
    expect_on_devices()
    expect_lt(norm(crossprod(r) - a, "O") / norm(a, "O"), 10 * .Machine$double.eps)
  }
})

test_that("R's data sets keep their names and digits", {
  need_devices()
  sets <- list(cor(longley), cov(mtcars), cov(na.omit(airquality)), crossprod(volcano))
  for (a in c(sets, list(matrix(c(4L, 2L, 2L, 10L), 2)))) {
    r <- chol(as_gpu_matrix(a))
    expect_equal(as.matrix(r), chol(a), tolerance = 1e-10)
    expect_equal(as.matrix(chol2inv(r)), chol2inv(chol(a)), tolerance = 1e-7)
    expect_on_devices()
  }
})

test_that("a matrix that is not positive definite gives the order of the minor", {
  need_devices()
  withr::local_seed(3)
  a <- conditioned_matrix(261, 10, symmetric = TRUE)
  for (order in c(1, 16, 129, 261)) {
    bad <- replace(a, cbind(c(order, 261), c(order, 261)), -1)
    expect_base_error(chol(as_gpu_matrix(bad)), chol(bad))
    expect_on_devices()
  }
  expect_base_error(chol(as_gpu_matrix(matrix(9, 3, 3))), chol(matrix(9, 3, 3)))
  expect_equal(as.matrix(chol(as_gpu_matrix(a))), chol(a))
})

test_that("chol2inv() reads a leading upper triangle, and finds its zeros", {
  need_devices()
  withr::local_seed(4)
  r <- chol(conditioned_matrix(270, 100, symmetric = TRUE))
  r[lower.tri(r)] <- NA
  for (size in c(1, 129, 270)) {
    inverse <- as.matrix(chol2inv(as_gpu_matrix(r), size = size))
    expect_on_devices()
    expect_equal(inverse, chol2inv(r, size), tolerance = 1e-13)
    expect_identical(inverse, t(inverse))
  }
  tall <- qr(cbind(1, as.matrix(mtcars[2:4])))$qr
  expect_equal(as.matrix(chol2inv(as_gpu_matrix(tall))), chol2inv(tall))
  r[211, 211] <- 0
  expect_base_error(chol2inv(as_gpu_matrix(r)), chol2inv(r))
})

test_that("pivoting and missing values are left to base R, and the report says so", {
  need_devices()
  a <- cov(mtcars)
  expect_identical(chol(as_gpu_matrix(a), pivot = TRUE), chol(a, pivot = TRUE))
  expect_match(ggml_vulkan_report()$reason, "pivot")
  for (value in c(NA, NaN, Inf)) {
    for (cell in list(cbind(3, 3), cbind(2, 7))) {
      expect_same_outcome(chol, replace(a, cell, value), "cpu")
      # The inverse of an infinite pivot is 0, whatever the LAPACK.
      route <- if (is.infinite(value) && cell[1] == cell[2]) "gpu" else "cpu"
      expect_same_outcome(chol2inv, replace(chol(a), cell, value), route)
    }
  }
  chol2inv(as_gpu_matrix(replace(a, 1, NA)))
  expect_match(ggml_vulkan_report()$reason, "missing")
})

test_that("wrong arguments give base R's errors", {
  for (x in list(matrix(1, 2, 3), matrix(0, 0, 0))) {
    expect_base_error(chol(as_gpu_matrix(x)), chol(x))
  }
  expect_base_error(chol(as_gpu_matrix(diag(2)), pivot = NA), chol(diag(2), pivot = NA))
  for (size in list(0, 3, NA)) {
    expect_base_error(chol2inv(as_gpu_matrix(diag(2)), size), chol2inv(diag(2), size))
  }
})
