emulated <- function(A, B, ...) product_on("^emulated f64", A, B, ...)

test_that("emulated doubles beat the native kernel's error on normal data", {
  need_devices()
  withr::local_seed(1)
  A <- random_matrix(70, 300)
  B <- random_matrix(300, 33)
  exact <- exact_product(A, B)
  errors <- roundoffs(emulated(A, B), A, B, exact)
  expect_equal(moduli_used(), 15L)
  native <- roundoffs(product_on("^gemm", A, B, emulate = FALSE), A, B, exact)
  expect_lt(max(errors), max(native))
  expect_lt(mean(errors), mean(native))
})

test_that("the emulation runs on matrix units where there are any", {
  need_matrix_units()
  A <- random_matrix(17, 40)
  expect_within_bound(product_on("cooperative matrices$", A, t(A)), A, t(A))
})

test_that("every orientation and ragged edge is right", {
  skip_on_cran()
  need_devices()
  withr::local_seed(2)
  for (shape in list(c(2, 2, 7), c(129, 17, 31), c(31, 65, 129), c(7, 257, 33))) {
    A <- random_matrix(shape[1], shape[3])
    B <- random_matrix(shape[3], shape[2])
    found <- emulated(A, B)
    expect_within_bound(found, A, B)
    expect_identical(emulated(t(A), B, multiply = ggml_crossprod), found)
    expect_identical(emulated(A, t(B), multiply = ggml_tcrossprod), found)
  }
  gram <- emulated(t(B), NULL, multiply = ggml_tcrossprod)
  expect_identical(gram, t(gram))
  expect_within_bound(gram, t(B), B)
})

test_that("the scales of rows and columns cost no digit and no modulus", {
  need_devices()
  withr::local_seed(3)
  A <- random_matrix(20, 90)
  B <- random_matrix(90, 19)
  rows <- 2^round(seq(-900, 900, length.out = 20))
  cols <- rep(2^round(seq(-100, 100, length.out = 19)), each = 20)
  expect_identical(
    emulated(A * rows, t(t(B) * unique(cols))), emulated(A, B) * rows * cols
  )
})

test_that("denormals, underflow and overflow round as they should", {
  need_devices()
  A <- diag(c(5e-324, 3 * 2^-1060, 1e200, -1e300, .Machine$double.xmax))
  B <- outer(rep(1, 5), c(1, 0.5, 1.5, 1e-200, 2^60, -1e300))
  expect_identical(emulated(A, B), diag(A) * B)
})

test_that("a wide range inside a line takes more moduli, and then the native kernel", {
  need_devices()
  withr::local_seed(4)
  A <- random_matrix(20, 60)
  B <- random_matrix(60, 19)
  scale <- rep(c(1, 2^-24), 30)
  wide <- list(t(t(A) * scale), B / scale)
  expect_within_bound(emulated(wide[[1]], wide[[2]]), wide[[1]], wide[[2]])
  expect_gt(moduli_used(), 15L)
  expect_equal(product_on("^gemm", t(t(A) * scale^8), B / scale^8), A %*% B, tolerance = 1e-14)
  B[1, ] <- B[1, ] * 2^-26
  expect_identical(emulated(diag(60), B), B)
})

test_that("the bound holds for any spread and sparsity", {
  need_devices()
  withr::local_seed(5)
  withr::local_options(ggmlvk.emulate = TRUE)
  kernels <- character()
  for (spread in c(0, 1, 2, 3, 4, 6)) {
    for (density in c(1, 0.1)) {
      draw <- function(rows, cols) {
        cells <- rows * cols
        random_matrix(rows, cols) * 2^(spread * rnorm(cells)) * (runif(cells) < density)
      }
      A <- draw(12, 100)
      B <- draw(100, 13)
      expect_within_bound(ggml_matmul(A, B, device = 0L), A, B)
      kernels <- c(kernels, ggml_vulkan_report()$kernel)
    }
  }
  expect_match(kernels, "^emulated")
  expect_gt(length(unique(kernels)), 2L)
})

test_that("terms that cancel leave the exact remainder", {
  need_devices()
  withr::local_seed(6)
  X <- matrix(runif(20 * 30, 1, 2), 20) / 3
  Y <- matrix(runif(30 * 18, 1, 2), 30) / 3
  found <- emulated(cbind(X, 2^-30, -X), rbind(Y, 2^-40, Y))
  expect_identical(found, matrix(2^-70, 20, 18))
})

test_that("integers are exact with few moduli, at depths that would overflow 32 bits", {
  need_devices()
  A <- matrix(0:2, 20, 50 * 3)
  expect_identical(emulated(A, t(A)), tcrossprod(A))
  expect_lt(moduli_used(), 15L)
  skip_on_cran()
  A <- matrix(129, 2, 140000)
  B <- matrix(c(1, -1), 140000, 2, byrow = TRUE) * 129
  expect_identical(emulated(A, B), 140000 * A[, 1:2] * B[1:2, ])
})

test_that("non-finite cells keep base R's pattern", {
  need_devices()
  withr::local_seed(7)
  x <- non_finite_factors()
  expect_same_pattern(emulated(x$A, x$B), x$A %*% x$B, 1e-14)
  A <- random_matrix(18, 33)
  expect_within_bound(emulated(A, t(A)), A, t(A))
})

test_that("blocks, slabs and triangles under a memory limit are right", {
  skip_on_cran()
  need_devices()
  withr::local_seed(8)
  X <- random_matrix(270, 70)
  resident <- as_gpu_matrix(X, device = 0L)
  withr::local_options(ggmlvk.emulate = TRUE, ggmlvk.memory_limit = 2e6)
  gram <- crossprod(resident)
  expect_match(ggml_vulkan_report()$kernel, "^emulated f64")
  expect_equal(as.matrix(gram), crossprod(X), tolerance = 1e-14)
})

test_that("the option is checked, and holds for work that is still queued", {
  need_devices()
  x <- as_gpu_matrix(matrix(c(1, 2^-54, -1), 3, 3), device = 0L)
  ones <- as_gpu_matrix(matrix(1, 3, 3), device = 0L)
  queued <- withr::with_options(list(ggmlvk.emulate = TRUE), crossprod(x, ones))
  native <- crossprod(x, ones)
  expect_match(ggml_vulkan_report()$kernel, "^gemm")
  expect_identical(as.matrix(queued), matrix(2^-54, 3, 3))
  for (bad in list("yes", NA, 1, c(TRUE, TRUE))) {
    withr::with_options(list(ggmlvk.emulate = bad), {
      expect_error(crossprod(x), "ggmlvk.emulate", class = "ggmlvk_error_input")
    })
  }
})

test_that("factorisations gain through the shared product", {
  need_devices()
  withr::local_seed(9)
  withr::local_options(ggmlvk.emulate = TRUE)
  S <- crossprod(random_matrix(170, 150))
  resident <- as_gpu_matrix(S, device = 0L)
  factor <- chol(resident)
  expect_match(ggml_vulkan_report()$kernel, "^emulated f64")
  expect_equal(as.matrix(factor), chol(S), tolerance = 1e-12)
  B <- random_matrix(150, 20)
  expect_equal(as.matrix(solve(resident, B)), solve(S, B), tolerance = 1e-10)
})

test_that("a card with slow doubles emulates the large updates of each factorisation", {
  need_hardware()
  skip_on_cran()
  # A card is timed once in a process.
  kernels <- callr::r(env = c(GGMLVK_TEST_SLOW_DOUBLES = "1"), function() {
    library(ggmlvk)
    x <- as_gpu_matrix(matrix(stats::runif(4096^2, -1, 1), 4096), 0)
    s <- crossprod(x)
    calls <- alist(chol(s), chol2inv(s), solve(x, 1:4096), backsolve(s, x), qr(x), eigen(s), svd(x))
    vapply(calls, function(call) {
      eval(call)
      ggml_vulkan_report()$kernel
    }, "")
  })
  expect_match(kernels, "^emulated f64")
})
