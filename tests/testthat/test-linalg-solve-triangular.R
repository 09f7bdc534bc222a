test_that("every form of triangle is solved stably, without reading the other one", {
  need_devices()
  withr::local_seed(1)
  for (n in c(1, 7, 129, 301)) {
    upper <- qr.R(qr(conditioned_matrix(n, 1e12), tol = 0))
    for (form in list(c(TRUE, FALSE), c(TRUE, TRUE), c(FALSE, FALSE), c(FALSE, TRUE))) {
      r <- if (form[1]) upper else t(upper)
      resident <- as_gpu_matrix(replace(r, r == 0, NA))
      system <- if (form[2]) t(r) else r
      for (cols in c(1, 11)) {
        b <- system %*% random_matrix(n, cols)
        expect_solves(system, backsolve(resident, b, upper.tri = form[1], transpose = form[2]), b)
        expect_on_devices(0)
      }
    }
  }
})

test_that("results have base R's shape, and are resident if both operands are", {
  need_devices()
  r <- chol(cov(mtcars))
  b <- t(as.matrix(mtcars))
  for (k in c(1, 4, 11)) {
    for (x in list(b, b[, 1], b[, 1, drop = FALSE], 1:11, as.data.frame(b))) {
      expect_equal(backsolve(as_gpu_matrix(r), x, k), backsolve(r, x, k))
      expect_on_devices()
    }
    expect_equal(forwardsolve(t(r), as_gpu_matrix(b), k), forwardsolve(t(r), b, k))
    expect_on_devices()
  }
  x <- forwardsolve(as_gpu_matrix(t(r)), as_gpu_matrix(b))
  expect_s4_class(x, "ggmlvk_matrix")
  expect_equal(as.matrix(x), forwardsolve(t(r), b))
  expect_equal(backsolve(2, as_gpu_matrix(matrix(1:3, 1))), backsolve(2, matrix(1:3, 1)))
})

test_that("a missing value reaches only the unknowns that depend on it", {
  need_devices()
  withr::local_seed(2)
  r <- random_matrix(140, 140) + diag(20, 140)
  b <- random_matrix(140, 3)
  b[131, 2] <- NA
  r[9, 135] <- NaN
  expect_identical(is.na(backsolve(as_gpu_matrix(r), b)), is.na(backsolve(r, b)))
  expect_identical(is.na(forwardsolve(as_gpu_matrix(r), b)), is.na(forwardsolve(r, b)))
  expect_on_devices()
})

test_that("more right-hand sides than one launch takes are all solved", {
  need_devices()
  skip_on_cran()
  b <- matrix(seq_len(2 * 33000), 2)
  r <- matrix(c(2, 0, 1, 4), 2)
  expect_identical(backsolve(as_gpu_matrix(r), b), backsolve(r, b))
  expect_on_devices()
})

test_that("a zero on the diagonal and wrong arguments give base R's errors", {
  r <- diag(c(1:11, 0, 0))
  expect_base_error(backsolve(as_gpu_matrix(r), 1:13), backsolve(r, 1:13))
  expect_equal(backsolve(as_gpu_matrix(r), 1:13, k = 11), rep(1, 11))
  expect_base_error(forwardsolve(as_gpu_matrix(r), 1:3), forwardsolve(r, 1:3))
  for (wrong in list(list(k = 0), list(k = 14), list(upper.tri = NA), list(transpose = NA))) {
    expect_base_error(
      do.call(backsolve, c(list(as_gpu_matrix(r), 1:13), wrong)),
      do.call(backsolve, c(list(r, 1:13), wrong))
    )
  }
  expect_error(backsolve(as_gpu_matrix(r), letters), "`x`", class = "ggmlvk_error_input")
})
