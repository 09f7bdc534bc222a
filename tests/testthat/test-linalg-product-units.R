halves <- function(A, B, ...) product_on("^f16 on .*cooperative matrices", A, B, "f16", ...)
singles <- function(A, B, ...) product_on("^split f32 on .*cooperative matrices", A, B, "f32", ...)

# Whole numbers whose sums are exact in every precision.
whole_matrix <- function(rows, cols) matrix(sample(c(-8:-1, 1:8) + 0, rows * cols, TRUE), rows)

test_that("matrix units are exact on whole numbers, in every orientation and at ragged edges", {
  need_matrix_units()
  withr::local_seed(1)
  for (run in list(halves, singles)) {
    for (shape in list(c(2, 2, 1), c(10, 31, 7), c(129, 17, 64), c(31, 257, 129))) {
      A <- whole_matrix(shape[1], shape[3])
      B <- whole_matrix(shape[3], shape[2])
      expect_identical(run(A, B), A %*% B)
      expect_identical(run(t(A), B, multiply = ggml_crossprod), A %*% B)
      expect_identical(run(A, t(B), multiply = ggml_tcrossprod), A %*% B)
    }
    expect_identical(run(B, NULL, multiply = ggml_crossprod), crossprod(B))
  }
})

test_that("halves keep their range and base R's non-finite pattern", {
  need_matrix_units()
  withr::local_seed(2)
  x <- non_finite_factors()
  expect_same_pattern(halves(x$A * 1e5, x$B), (x$A * 1e5) %*% x$B, 2e-3)
  A <- whole_matrix(18, 33)
  expect_identical(halves(A, t(A)), tcrossprod(A))
})

test_that("resident halves add their slabs in single precision", {
  need_matrix_units()
  # The running sum passes the largest half, and comes back.
  A <- matrix(rep(c(16, -16, 1), c(4400, 4400, 3)), 2, 8803, byrow = TRUE)
  B <- matrix(4, 8803, 3)
  resident <- lapply(list(A, B), as_gpu_matrix, device = 0L, prec = "f16")
  expect_identical(halves(resident[[1]], resident[[2]]), matrix(12, 2, 3))
})

test_that("blocks and slabs under a memory limit are right", {
  need_matrix_units()
  withr::local_seed(3)
  X <- whole_matrix(270, 200)
  withr::local_options(ggmlvk.memory_limit = 1e6)
  for (run in list(halves, singles)) {
    expect_identical(run(X, X, multiply = ggml_crossprod), crossprod(X))
    expect_identical(run(X, NULL, multiply = ggml_crossprod), crossprod(X))
  }
})

test_that("split singles stay within twice the ordinary kernel's error", {
  need_matrix_units()
  withr::local_seed(4)
  for (draw in list(rnorm, runif)) {
    single <- function(x) as_gpu_matrix(x, device = 0L, prec = "f32")
    A <- single(matrix(draw(40 * 500), 40) * 10^seq(-12, 12, length.out = 40))
    B <- single(matrix(draw(500 * 30), 500))
    exact <- as.matrix(A) %*% as.matrix(B)
    sizes <- abs(as.matrix(A)) %*% abs(as.matrix(B))
    split <- abs(singles(A, B) - exact) / sizes
    ordinary <- abs(product_on("^gemm", A, B, "f32", emulate = FALSE) - exact) / sizes
    expect_lt(max(split), 2 * max(ordinary))
    expect_lt(mean(split), 2 * mean(ordinary))
  }
})

test_that("lines that are sparse, uneven or not finite go to the ordinary kernel", {
  need_matrix_units()
  withr::local_seed(5)
  B <- random_matrix(40, 21)
  x <- non_finite_factors()
  for (A in list(diag(40), cbind(1e9, random_matrix(20, 39)), x$A)) {
    expect_same_pattern(product_on("^gemm", A, B, "f32"), A %*% B, 1e-6)
  }
})

test_that("without matrix units, or unasked for small work, the ordinary kernel runs", {
  need_devices()
  A <- whole_matrix(20, 20)
  expect_identical(product_on("^gemm", A, A, "f16", emulate = NULL), A %*% A)
  local_restart(GGMLVK_TEST_MASK = "coopmat")
  for (prec in c("f16", "f32")) {
    expect_identical(product_on("^gemm", A, A, prec), A %*% A)
  }
})

test_that("split singles update a factorisation's windows", {
  need_matrix_units()
  withr::local_seed(6)
  withr::local_options(ggmlvk.emulate = TRUE)
  R <- matrix(runif(200^2, 1, 2), 200) * upper.tri(diag(200)) + diag(40, 200)
  factor <- chol(as_gpu_matrix(crossprod(R), device = 0L, prec = "f32"))
  expect_match(ggml_vulkan_report()$kernel, "^split f32")
  expect_equal(as.matrix(factor), R, tolerance = 1e-5)
})
