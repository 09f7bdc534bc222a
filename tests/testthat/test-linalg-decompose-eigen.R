symmetric_matrix <- function(n, x = random_matrix(n, n)) x + t(x)

with_spectrum <- function(values, q = random_orthogonal(length(values))) {
  symmetric_matrix(x = q %*% (values / 2 * t(q)))
}

# Copies of Wilkinson's matrix of order 21, joined by tiny entries.
glued_wilkinson <- function(copies) {
  x <- diag(rep(abs(-10:10), copies) / 2)
  x[row(x) == col(x) + 1] <- utils::head(rep(c(rep(1, 20), 1e-10), copies), -1)
  x + t(x)
}

expect_eigen <- function(x, placement, prec = "f64", label = NULL) {
  x <- held_in(x, prec)
  found <- eigen(placed(x, placement, prec))
  expect_op_on_device("eigen")
  expected <- base::eigen(x, TRUE, only.values = TRUE)$values
  size <- max(abs(expected))
  scaled <- found$vectors * rep(found$values, each = nrow(x))
  expect_rounding_only(found$values - expected, size, prec, label)
  expect_rounding_only(x %*% found$vectors - scaled, size, prec, label)
  expect_orthonormal(found$vectors, prec, label)
}

test_that("hard spectra have small residuals and orthonormal vectors", {
  need_devices(4L)
  withr::local_seed(1)
  x <- symmetric_matrix(131)
  cases <- list(
    random = x, one = matrix(-3), two = symmetric_matrix(2), glued = glued_wilkinson(6),
    clustered = with_spectrum(rep(1:2, 50) + 1e-13 * 1:100), zero = matrix(0, 70, 70),
    repeated = with_spectrum(rep(c(-1, 0, 5), 33)), graded = x * tcrossprod(0.8^(1:131)),
    rank_one = tcrossprod(stats::rnorm(100)), deficient = tcrossprod(random_matrix(100, 7))
  )
  for (name in names(cases)) {
    expect_eigen(cases[[name]], placements$one, "f64", name)
    expect_eigen(cases[[name]], placements$several, "f32", name)
  }
  expect_eigen(diag(replace(numeric(500), c(3, 77, 250, 251, 400, 500), 1:6)), placements$one)
  for (scale in c(1e-170, 1e170)) {
    expect_eigen(x * scale, placements$several)
    expect_eigen(cases$rank_one * scale, placements$one)
  }
})

test_that("a card decomposes a matrix of many panels and levels", {
  need_hardware()
  withr::local_seed(1)
  expect_eigen(symmetric_matrix(2311), placements$one)
  expect_eigen(symmetric_matrix(1031), placements$one, "f32")
  expect_eigen(glued_wilkinson(50), placements$one)
})

test_that("eigen() returns base R's object, and has its errors", {
  withr::local_seed(2)
  s <- symmetric_matrix(9)
  data <- list(s = with_labels(s), k = matrix(c(2L, 1L, 1L, 5L), 2), x = random_matrix(9, 9))
  calls <- alist(
    eigen(s), eigen(k), eigen(s, only.values = TRUE), eigen(k > 1)$values,
    eigen(x, symmetric = TRUE), eigen(x[, 1:2]), eigen(x[0, 0]), eigen(s, NA),
    eigen(s / 0), eigen(s * NA, TRUE), eigen(`[<-`(s, 1, 2, value = NaN), TRUE)
  )
  on_host <- alist(eigen(x), eigen(s, symmetric = FALSE), eigen(s, only.values = 1))
  for_each_placement(function(resident) {
    expect_like_base(calls, data, resident, 1e-12)
    expect_like_base(on_host, data, resident, on_devices = FALSE)
  })
})

test_that("a matrix is symmetric when base R says so", {
  need_devices()
  withr::local_seed(3)
  s <- symmetric_matrix(12)
  noise <- random_matrix(12, 12)
  nudged <- function(i, j, by) replace(s, cbind(i, j), s[i, j] * (1 + by))
  cases <- list(
    s + 1e-15 * noise, s + 1e-12 * noise, nudged(5, 7, 1e-14), nudged(5, 7, 1e-12), 1e-15 * noise,
    1e-10 * noise, replace(s + 1e-15 * noise, 2, s[2] * (1 + 4e-12)),
    matrix(c(1L, .Machine$integer.max, -5L, 1L), 2), matrix(c(TRUE, FALSE, TRUE, TRUE), 2)
  )
  routes <- vapply(cases, function(x) {
    expect_equal(eigen(as_gpu_matrix(x, 0L))$values, base::eigen(x)$values)
    ggml_vulkan_report()$route
  }, "")
  expect_identical(routes == "gpu", vapply(cases, isSymmetric, NA))
  expect_setequal(routes, c("cpu", "gpu"))
  expect_on_host_because("not symmetric")
  eigen(as_gpu_matrix(s + 1e-7 * noise, 0L, "f32"))
  expect_op_on_device("eigen")
  eigen(as_gpu_matrix(1e-7 * noise, 0L, "f32"))
  expect_on_host_because("not symmetric")
})
