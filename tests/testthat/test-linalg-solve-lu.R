test_that("solutions are stable at ragged sizes, up to a condition number of 1e12", {
  need_devices()
  withr::local_seed(1)
  for (n in c(1, 2, 31, 33, 129, 391)) {
    for (condition in c(10, 1e12)) {
      a <- conditioned_matrix(n, condition)
      resident <- as_gpu_matrix(a)
      b <- a %*% random_matrix(n, if (condition == 10) 1 else 9)
      expect_solves(a, solve(resident, b), b)
      expect_on_devices(0)
    }
  }
  expect_solves(a, solve(resident), diag(n))
  expect_identical(as.matrix(resident), a)
})

test_that("matrices that need pivoting are solved", {
  need_devices()
  withr::local_seed(2)
  expect_equal(solve(as_gpu_matrix(matrix(c(1e-20, 1, 1, 1), 2)), c(1, 2)), c(1, 1))
  for (order in list(150:1, c(2:150, 1), c(150, 1:149), sample(150))) {
    a <- diag(150)[order, ]
    expect_identical(as.matrix(solve(as_gpu_matrix(a))), t(a))
    expect_identical(det(as_gpu_matrix(a)), det(a))
    expect_on_devices()
  }
  ties <- matrix(sample(c(-1, 1), 150^2, replace = TRUE), 150)
  expect_solves(ties, solve(as_gpu_matrix(ties), 1:150), 1:150)
})

test_that("names and shapes are base R's", {
  need_devices()
  named <- as.matrix(mtcars[1:7, 1:7])
  b <- as.matrix(longley[1:7, 1:2])
  for (a in list(named, unname(named), cor(longley), volcano[1:7 * 9, 1:7 * 8])) {
    resident <- as_gpu_matrix(a)
    expect_equal(as.matrix(solve(resident)), solve(a))
    for (x in list(b, unname(b), b[, 1], b[, 1, drop = FALSE], 1:7 > 2)) {
      expect_equal(solve(resident, x), solve(a, x))
      expect_on_devices()
    }
    expect_equal(solve(a, as_gpu_matrix(b)), solve(a, b))
    expect_on_devices()
    both <- solve(resident, as_gpu_matrix(b))
    expect_s4_class(both, "ggmlvk_matrix")
    expect_equal(as.matrix(both), solve(a, b))
  }
})

test_that("singular systems fail as in base R", {
  need_devices()
  withr::local_seed(3)
  a <- random_matrix(140, 140)
  for (singular in list(matrix(0), matrix(c(1, 2, 2, 4), 2), replace(a, col(a) %in% 111:112, 0))) {
    expect_base_error(solve(as_gpu_matrix(singular), tol = 0), solve(singular, tol = 0))
    expect_on_devices()
  }
  tiny <- diag(c(1, 1e-17))
  expect_base_error(solve(as_gpu_matrix(tiny), 1:2), solve(tiny, 1:2))
  expect_equal(solve(as_gpu_matrix(tiny), 1:2, tol = 0), c(1, 2e17))
  expect_error(solve(as_gpu_matrix(1 / outer(1:14, 0:13, "+"))), class = "ggmlvk_error_input")
})

test_that("`tol` meets LAPACK's estimate of the condition number, at any scale", {
  need_devices()
  withr::local_seed(4)
  matrices <- c(lapply(c(3, 8, 40, 300), conditioned_matrix, 1e9), list(cov(longley)))
  for (a in matrices) {
    for (scale in if (nrow(a) == 40) c(1e-290, 1e290) else 1) {
      resident <- as_gpu_matrix(a * scale)
      b <- a[, 1] * scale
      expect_error(solve(resident, b, tol = 1.001 * rcond(a)), class = "ggmlvk_error_input")
      expect_solves(a, solve(resident, b, tol = 0.999 * rcond(a)), a[, 1])
      expect_on_devices()
    }
  }
})

test_that("determinants are base R's", {
  need_devices()
  withr::local_seed(5)
  matrices <- list(
    matrix(-3), matrix(1:4, 2), matrix(c(1, 2, 2, 4), 2), cov(mtcars), volcano[1:61, ],
    random_matrix(33, 33), random_matrix(130, 130), 1e10 * random_matrix(70, 70)
  )
  for (a in matrices) {
    resident <- as_gpu_matrix(a)
    expect_equal(determinant(resident), determinant(a))
    expect_equal(determinant(resident, logarithm = FALSE), determinant(a, logarithm = FALSE))
    expect_equal(det(resident), det(a))
    expect_on_devices()
  }
})

test_that("missing values give base R's answers", {
  need_devices()
  a <- cov(mtcars)
  for (value in c(NA, NaN, Inf)) {
    expect_same_outcome(solve, replace(a, 25, value), "cpu")
    expect_same_outcome(determinant, replace(a, 25, value), "cpu")
    expect_match(ggml_vulkan_report()$reason, "missing")
  }
  b <- cbind(1:11, c(NA, 2:11))
  expect_identical(is.na(solve(as_gpu_matrix(a), b)), is.na(solve(a, b)))
  expect_on_devices()
})

test_that("irregular arguments get base R's answers and errors", {
  need_devices()
  for (a in list(matrix(1, 2, 3), matrix(0, 0, 0))) {
    expect_base_error(solve(as_gpu_matrix(a)), solve(a))
    expect_same_outcome(determinant, a, "cpu")
  }
  a <- matrix(c(2, 1, 1, 3), 2)
  for (b in list(1:3, matrix(1, 3, 2), matrix(0, 2, 0), c(1i, 2))) {
    expect_same_outcome(function(a) solve(a, b), a, "cpu")
  }
  expect_same_outcome(function(a) determinant(a, NA), a, "cpu")
  expect_error(solve(as_gpu_matrix(a), NULL), "`b`", class = "ggmlvk_error_input")
  expect_equal(solve(qr(a), as_gpu_matrix(a)), diag(2))
})

test_that("a matrix whose pivots grow gets base R's solution, and says where from", {
  need_devices()
  for (n in c(30L, 66L)) {
    a <- diag(n) - lower.tri(diag(n))
    a[, n] <- 1
    expect_message(inverse <- solve(as_gpu_matrix(a, 0)), "pivots grow", class = "ggmlvk_message")
    expect_identical(ggml_vulkan_report()$route, "cpu")
    expect_identical(as.matrix(inverse), solve(a))
    expect_message(solve(as_gpu_matrix(a, 0, "f32"), a[, 1L] / 3), "pivots grow")
  }
})
