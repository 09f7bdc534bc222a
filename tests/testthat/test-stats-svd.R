with_spectrum <- function(rows, cols, d) {
  basis <- function(size) qr.Q(qr(random_matrix(size, length(d))))
  basis(rows) %*% (d * t(basis(cols)))
}

expect_triplets <- function(x, k, route, tol = 1e-10, ...) {
  found <- ggml_svd(x, k, ...)
  testthat::expect_identical(ggml_vulkan_report()[1:2], list(op = "ggml_svd", route = route))
  testthat::expect_named(found, c("d", "u", "v"))
  testthat::expect_identical(c(isS4(found$u), isS4(found$v)), rep(isS4(x), 2))
  x <- as.matrix(x)
  u <- as.matrix(found$u)
  v <- as.matrix(found$v)
  expected <- svd(x, 0, 0)$d[seq_len(k)]
  errors <- c(
    found$d - expected, x %*% v - u %*% diag(found$d, k), crossprod(x, u) - v %*% diag(found$d, k)
  )
  testthat::expect_lte(max(abs(errors)), tol * expected[1])
  testthat::expect_lte(max(abs(c(crossprod(u) - diag(k), crossprod(v) - diag(k)))), tol)
}

for (route in c("gpu", "cpu")) {
  on_route <- function(name) paste(name, "on the", route)
  local_route <- function(env = parent.frame()) {
    if (route == "gpu") need_devices()
    withr::local_options(ggmlvk.device = route, .local_envir = env)
    withr::local_seed(1, .local_envir = env)
  }

  test_that(on_route("R's data sets and tiny matrices give svd()'s triplets"), {
    local_route()
    for (x in list(longley, mtcars, na.omit(airquality), volcano, t(volcano))) {
      expect_triplets(x, 5, route)
    }
    for (x in list(matrix(-3), matrix(1:7), matrix(1:7, 1), matrix(TRUE, 2, 2), matrix(0, 3, 2))) {
      expect_triplets(x, min(dim(x)), route)
    }
  })

  test_that(on_route("tall and wide matrices are iterated to the tolerance"), {
    local_route()
    expect_triplets(random_matrix(257, 131), 3, route)
    expect_triplets(with_spectrum(127, 257, 0.9^(1:127)), 7, route)
    expect_triplets(as_gpu_matrix(with_spectrum(200, 170, 1 / (1:170))), 20, route)
  })

  test_that(on_route("ill-conditioned, repeated and deficient spectra are found"), {
    local_route()
    expect_triplets(with_spectrum(131, 129, 10^-(0:12)), 12, route, 1e-13, 1e-13)
    expect_triplets(with_spectrum(131, 129, c(rep(2, 9), rep(1, 99))), 10, route)
    expect_triplets(with_spectrum(131, 129, 3:1), 6, route)
    expect_triplets(diag(rep(1:0, c(2, 127))), 4, route)
    expect_triplets(matrix(0, 131, 129), 2, route)
  })

  test_that(on_route("the scale of the matrix does not matter"), {
    local_route()
    expect_triplets(volcano * 1e200, 2, route)
    expect_triplets(volcano * 1e-200, 2, route)
  })

  test_that(on_route("random numbers are neither used nor disturbed"), {
    local_route()
    x <- with_spectrum(131, 129, 0.5^(1:20))
    seed <- .Random.seed
    first <- ggml_svd(x, 2)
    expect_identical(.Random.seed, seed)
    set.seed(2)
    expect_identical(ggml_svd(x, 2), first)
    expect_true(all(apply(first$v, 2, function(v) v[which.max(abs(v))]) > 0))
  })

  test_that(on_route("a tolerance that is not reached gives a warning"), {
    local_route()
    x <- random_matrix(131, 129)
    expect_warning(found <- ggml_svd(x, 2, maxit = 2), "`maxit`", class = "ggmlvk_warning")
    expect_equal(found$d, svd(x)$d[1:2], tolerance = 0.2)
  })

  test_that(on_route("bad arguments are input errors"), {
    local_route()
    for (value in c(NA, NaN, Inf, -Inf)) {
      expect_error(ggml_svd(replace(volcano, 9, value), 1), "missing", class = "ggmlvk_error_input")
    }
    expect_error(ggml_svd(volcano, 62), "only 61", class = "ggmlvk_error_input")
    expect_error(ggml_svd(volcano[0, ], 1), "only 0", class = "ggmlvk_error_input")
    expect_error(ggml_svd(volcano, 1.5), "`k`", class = "ggmlvk_error_input")
    expect_error(ggml_svd(volcano, 1, tol = 0), "`tol`", class = "ggmlvk_error_input")
    expect_error(ggml_svd(volcano, 1, maxit = 0), "`maxit`", class = "ggmlvk_error_input")
  })
}

test_that("several devices and lower precisions work", {
  need_devices(2)
  withr::local_seed(2)
  x <- with_spectrum(257, 129, 0.7^(1:40))
  expect_triplets(as_gpu_matrix(x, 0:1), 4, "gpu")
  expect_on_devices(0:1)
  expect_triplets(as_gpu_matrix(t(x), 0:1), 4, "gpu")
  expect_triplets(as_gpu_matrix(1e30 * x, 0, "f32"), 4, "gpu", 1e-5)
  expect_triplets(as_gpu_matrix(x, 0, "f16"), 4, "gpu", 1e-3)
})
