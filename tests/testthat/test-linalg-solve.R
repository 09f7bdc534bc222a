# Each operation that gives a matrix, of a positive definite `a` and right-hand sides `b`.
solvers <- list(
  function(a, b) chol(a), function(a, b) chol2inv(a), function(a, b) backsolve(a, b, k = 100),
  function(a, b) solve(a, b), function(a, b) solve(a)
)

test_that("a matrix on several devices is factorised on the first and spread again", {
  need_devices(3)
  withr::local_seed(1)
  a <- conditioned_matrix(150, 10, symmetric = TRUE)
  b <- random_matrix(150, 4)
  spread <- as_gpu_matrix(a, device = c(1, 0, 2), weights = c(0, 1, 2))
  for (solver in solvers) {
    x <- solver(spread, as_gpu_matrix(b, device = 2))
    expect_on_devices(0)
    expect_equal(as.matrix(x), solver(a, b), tolerance = 1e-13)
    expect_identical(devices_of(x), devices_of(spread))
  }
  expect_equal(solve(spread, b), solve(a, b))
  expect_equal(determinant(spread), determinant(a))
})

test_that("lower precisions are factorised in f32 and stored in their own", {
  need_devices()
  withr::local_seed(2)
  for (prec in c("f32", "f16")) {
    a <- as_gpu_matrix(conditioned_matrix(140, 10, symmetric = TRUE), prec = prec)
    b <- as_gpu_matrix(random_matrix(140, 4), prec = prec)
    for (solver in solvers) {
      x <- solver(a, b)
      expect_identical(ggml_vulkan_report()[c("route", "prec")], list(route = "gpu", prec = "f32"))
      expect_identical(prec_of(x), prec)
      tolerance <- c(f32 = 1e-5, f16 = 1e-3)[[prec]]
      expect_equal(as.matrix(x), solver(as.matrix(a), as.matrix(b)), tolerance = tolerance)
    }
    expect_solves(as.matrix(a), solve(a, 1:140), 1:140, eps = 2^-23)
  }
  nearly_singular <- as_gpu_matrix(diag(c(1, 1e-9)), prec = "f32")
  expect_error(solve(nearly_singular), class = "ggmlvk_error_input")
  expect_equal(prec_of(solve(nearly_singular, as_gpu_matrix(diag(2)))), "f64")
})

test_that("a matrix on the host gets the same answers", {
  a <- cor(volcano[, 1:5 * 12])[rep(1:5, 20), rep(1:5, 20)] + diag(100)
  for (solver in solvers) {
    x <- solver(as_gpu_matrix(a, device = "cpu"), as_gpu_matrix(a[, 1:2], device = "cpu"))
    expect_identical(ggml_vulkan_report()$route, "cpu")
    expect_s4_class(x, "ggmlvk_matrix")
    expect_equal(as.matrix(x), solver(a, a[, 1:2]))
  }
})

test_that("plain arguments behave as they do in base R", {
  r <- chol(cor(longley))
  calls <- alist(
    solve(r), solve(qr(r), 1:7), solve(2, 4), chol2inv(r, 3), chol2inv(2), backsolve(r, 1:7, 3),
    backsolve(2, 4), forwardsolve(2, 4), forwardsolve(r, 1:7, upper.tri = TRUE)
  )
  for (call in calls) {
    expect_identical(eval(call), eval(call, list(r = r), baseenv()))
  }
})

test_that("code that sees only base R's generics reaches the device", {
  need_devices()
  a <- cor(longley)
  for (f in list(base::solve, base::chol, base::det)) {
    expect_equal(as.matrix(f(as_gpu_matrix(a))), as.matrix(f(a)))
    expect_false(ggml_vulkan_report()$op == "as_gpu_matrix")
    expect_on_devices()
  }
})

test_that("a large system is solved stably", {
  need_hardware()
  withr::local_seed(3)
  a <- random_matrix(2503, 2503)
  b <- random_matrix(2503, 300)
  expect_solves(a, solve(as_gpu_matrix(a), b), b, eps = 10 * .Machine$double.eps)
  expect_on_devices()
  gram <- crossprod(a) + diag(2503)
  expect_equal(as.matrix(chol(as_gpu_matrix(gram))), chol(gram), tolerance = 1e-12)
})
