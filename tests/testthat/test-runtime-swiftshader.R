# A second, independent driver, which really has no doubles. GGMLVK_TEST_SWIFTSHADER=1 asks for it.

skip_if(Sys.getenv("GGMLVK_TEST_SWIFTSHADER") != "1", "needs SwiftShader")

in_singles <- function(x) as_gpu_matrix(x, 0:1, "f32")

test_that("every device is SwiftShader's", {
  need_devices(2L)
  for (device in ggml_vulkan_list_devices()) {
    expect_match(device$name, "SwiftShader")
    expect_false(ggml_vulkan_device_caps(device$index)$fp64)
  }
})

test_that("resident doubles are refused on a named device, and otherwise stay on the host", {
  x <- matrix(c(0.1, pi, 1e300, -3), 2)
  expect_error(as_gpu_matrix(x, 0L), "f64", class = "ggmlvk_error_device")
  expect_error(as_gpu_matrix(x, 0L, "f16"), "f16", class = "ggmlvk_error_device")
  sums <- suppressMessages(as_gpu_matrix(x) + 1)
  expect_identical(ggml_vulkan_report()$route, "cpu")
  expect_identical(as.matrix(sums), x + 1)
})

test_that("work on whole numbers is exact in single precision", {
  withr::local_seed(1)
  data <- list(x = whole_matrix(131, 67), y = whole_matrix(131, 67), z = whole_matrix(67, 33))
  calls <- alist(
    x + y * 2, x > y, ifelse(x > 0, x, y), pmax(x, y), abs(x), x %% 7, x %/% 7, t(x), x %*% z,
    crossprod(x), tcrossprod(x, y), x %*% z[, 1], sum(x), range(x), rowSums(x), colSums(x),
    which(x > 8), x[131:2, c(1, 67)], `[<-`(x, 2:3, 4, value = 0.5), cbind(x, y), rbind(x, y),
    diag(x), c(dist(x, "manhattan")), c(dist(x, "maximum"))
  )
  expect_like_base(calls, data, in_singles, tolerance = 0)
})

test_that("arithmetic is correctly rounded, and keeps NA and infinities", {
  withr::local_seed(2)
  x <- as_single(matrix(c(rep(edge_values, each = 16), rnorm(744)), 100))
  y <- as_single(matrix(c(rep(edge_values, times = 16), rnorm(744)), 100))
  for (name in c("+", "-", "*", "/")) {
    found <- get(name)(in_singles(x), in_singles(y))
    expect_on_devices(0:1)
    expect_cells(as.matrix(found), as_single(get(name)(x, y)), label = name)
  }
  for (name in c("sqrt", "floor", "ceiling", "trunc", "round", "sign")) {
    found <- suppressWarnings(get(name)(in_singles(x)))
    expect_on_devices(0:1)
    expect_cells(as.matrix(found), as_single(suppressWarnings(get(name)(x))), label = name)
  }
})

test_that("elementary functions are within a few ulp", {
  withr::local_seed(3)
  x <- c(2^runif(300, -100, 100), 1 + runif(92, -1, 1) * 2^-runif(92, 0, 24), runif(600, 0, 3))
  x <- as_single(matrix(c(edge_values, x, -x), 100))
  functions <- c(
    "exp", "expm1", "log", "log2", "log10", "log1p", "sin", "cos", "tan", "asin", "acos", "atan",
    "sinh", "cosh", "tanh", "asinh", "acosh", "atanh"
  )
  for (name in functions) {
    overflows <- name %in% c("exp", "expm1", "sinh", "cosh")
    said <- capture_warnings(found <- as.matrix(get(name)(in_singles(x))))
    expect_on_devices(0:1)
    in_base_r <- capture_warnings(expected <- as_single(get(name)(x)))
    is_overflow <- grepl("too large", said)
    expect_identical(any(is_overflow), overflows, label = name)
    expect_identical(said[!is_overflow], in_base_r, label = name)
    expect_cells(found, expected, 4 * 2^-23, name, floor = 2^-100)
  }
})

test_that("statistics and solvers are right to single precision", {
  withr::local_seed(4)
  x <- as_single(random_matrix(150, 70))
  data <- list(x = x, spd = as_single(crossprod(x)), b = x[1:70, 1:3])
  calls <- alist(
    colMeans(x), rowMeans(x), cov(x), cor(x), c(dist(x)), chol(spd), solve(spd, b),
    backsolve(chol(spd), b), chol2inv(chol(spd))
  )
  expect_like_base(calls, data, function(x) as_gpu_matrix(x, 0L, "f32"), tolerance = 1e-5)
})

test_that("products of plain matrices are right in single and emulated double precision", {
  withr::local_seed(5)
  x <- non_finite_factors()
  for (prec in c("f32", "f64")) {
    for (n in c(1, 7, 129)) {
      A <- random_matrix(131, 67)
      B <- random_matrix(67, n)
      expect_product(ggml_matmul(A, B, 0:1, prec), A, B, prec)
      expect_on_devices()
    }
    expect_product(ggml_matmul(x$A, x$B, 0L, prec), x$A, x$B, prec)
    expect_on_devices(0L)
  }
  expect_match(ggml_vulkan_report()$kernel, "^emulated f64")
})

test_that("a user's kernel runs in single precision", {
  x <- matrix(as.double(1:155), 31)
  flip <- ggml_vulkan_kernel("return x(x_nrow - 1 - i, j) / 41;", c(x = "matrix"), "f32")
  found <- flip(in_singles(x))
  expect_on_devices(0:1)
  expect_cells(as.matrix(found), as_single(x[31:1, ] / 41))
})

test_that("decompositions run in single precision, and a rank is decided on the host", {
  withr::local_seed(9)
  x <- whole_matrix(70, 53)
  expect_equal(svd(in_singles(x))$d, svd(x)$d, tolerance = 1e-5)
  expect_op_on_device("svd")
  expect_equal(eigen(crossprod(in_singles(x)))$values, svd(x)$d^2, tolerance = 1e-5)
  expect_op_on_device("eigen")
  expect_equal(qr.X(qr(in_singles(x), LAPACK = TRUE)), x, tolerance = 1e-5)
  expect_op_on_device("qr")
  for (f in c(qr, function(x) lm.fit(x, 1:70), function(x) prcomp(x, tol = 1e-9))) {
    expect_identical(f(in_singles(x)), f(x))
    expect_on_host_because("needs double precision")
  }
})
