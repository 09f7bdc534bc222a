unit_patterns <- function(n) {
  list(
    first = c(1e7, rep(1, n - 1)), last = c(rep(1, n - 1), 1e5), rising = 10^seq(0, 6, length = n),
    mixed = 10^stats::runif(n, -3, 3), two_kinds = sample(c(1, 1e5), n, TRUE),
    mild = c(rep(1, n - 1), 25), steep = 10^seq(0, -40, length = n)
  )
}

# The four ways to the values of `x`, whose singular values are `d`.
spectral_cases <- function(x, d = jacobi_values(x)) {
  list(
    eigen = numeric_case(eigen(x)$values, crossprod(x), exact = d^2),
    eigen_alone = numeric_case(eigen(x, only.values = TRUE)$values, crossprod(x), exact = d^2),
    svd = numeric_case(svd(x)$d, x, exact = d),
    wide_svd_alone = numeric_case(svd(x, 0, 0)$d, t(x), exact = d)
  )
}

test_that("small values keep their digits beside a large one", {
  withr::local_seed(1)
  with_large <- function(m, n, by) in_units(random_matrix(m, n), c(by, rep(1, n - 1)))
  cases <- list(
    eigen = spectral_cases(with_large(200, 50, 1e7))$eigen,
    eigen_alone = spectral_cases(with_large(120, 105, 1e8))$eigen_alone,
    svd_alone = spectral_cases(with_large(210, 105, 1e12))$wide_svd_alone
  )
  cases$svd_alone$data$x <- t(cases$svd_alone$data$x)
  for_each_path(cases, function(found, case, label) {
    expect_lt(max(abs(found / case$exact - 1)), 1e-12, label = label)
  })
})

test_that("the eigenvectors of small values keep their digits too", {
  withr::local_seed(2)
  x <- crossprod(in_units(random_matrix(260, 130), c(1e7, rep(1, 129))))
  found <- values_by("resident", list(numeric_case(eigen(x), x)))[[1L]]
  # The other variables, with the first one taken out of them.
  rest <- x[-1, -1] - tcrossprod(x[-1, 1]) / x[1, 1]
  cosines <- colSums(found$vectors[-1, -1] * base::eigen(rest, TRUE)$vectors)
  expect_equal(abs(cosines), rep(1, 129), tolerance = 1e-12)
})

test_that("columns in mixed units, in any order, give values as accurate as base R's", {
  withr::local_seed(3)
  cases <- lapply(unit_patterns(52), function(units) {
    spectral_cases(in_units(random_matrix(90, 52), units))
  })
  for_each_path(unlist(cases, FALSE), expect_as_accurate, "resident")
  for_each_path(cases$mixed, expect_as_accurate, "mask")
})

test_that("clusters, companion matrices and bidiagonal ones give values as accurate as base R's", {
  withr::local_seed(4)
  h <- hadamard_matrix(64)
  d <- sort(rep(c(1, 3), 32) + sample(64) * 2^-36, TRUE)
  clustered <- h %*% (d * t(h)) / 64
  top <- c(round(10^stats::runif(39, 0, 6)), 21)
  companion <- rbind(top, diag(1, 39, 40), deparse.level = 0)
  # All singular values but two are 1.
  total <- 1 + sum(top^2)
  largest <- sqrt((total + sqrt(total^2 - 4 * top[40]^2)) / 2)
  ends <- c(largest, rep(1, 38), top[40] / largest)
  # The values of this matrix multiply to 1, and only the last is small.
  bidiagonal <- diag(60) + 2 * (col(diag(60)) == row(diag(60)) + 1)
  others <- jacobi_values(bidiagonal)[-60]
  cases <- list(
    clustered_eigen = numeric_case(eigen(x)$values, clustered, exact = d),
    clustered_svd = numeric_case(svd(x)$d, clustered, exact = d),
    clustered_alone = numeric_case(eigen(x, only.values = TRUE)$values, clustered, exact = d),
    companion = numeric_case(svd(x)$d, companion, exact = ends),
    companion_alone = numeric_case(svd(x, 0, 0)$d, companion, exact = ends),
    transposed = numeric_case(svd(x, 0, 0)$d, t(companion), exact = ends),
    bidiagonal = numeric_case(svd(x, 0, 0)$d, bidiagonal, exact = c(others, 1 / prod(others)))
  )
  for_each_path(cases, expect_as_accurate, "resident")
})

test_that("the values of a diagonal matrix are its entries", {
  d <- c(3, 1e10, 0, 0.1, 2, 2)
  cases <- list(
    eigen = numeric_case(eigen(x)$values, diag(d)), svd = numeric_case(svd(x)$d, diag(d)),
    eigen_alone = numeric_case(eigen(x, only.values = TRUE)$values, diag(d)),
    svd_alone = numeric_case(svd(x, 0, 0)$d, diag(d))
  )
  for_each_path(paths = "resident", cases, function(found, case, label) {
    expect_identical(found, sort(d, TRUE), label = label)
  })
})

# Whole numbers in units that are powers of two, so that each product here is exact.
solver_cases <- function(units, n = length(units)) {
  whole <- function(rows, cols) matrix(sample(c(-9:-1, 1:9), rows * cols, TRUE), rows)
  r <- in_units(whole(n, n) * upper.tri(diag(n)) + diag(40, n), units)
  kept <- upper.tri(r, diag = TRUE)
  h <- hadamard_matrix(256)[, sample(256)] / 16
  tall <- h[, 1:n] %*% r
  square <- in_units(whole(n, n), units)
  b <- whole(n, 2) / units
  companion <- rbind(whole(1, n) * units / min(units), diag(1, n - 1, n))
  z <- whole(n, 2)
  # Each case binds these for its own call.
  x <- y <- NULL
  list(
    chol = numeric_case(chol(x), crossprod(r), exact = r),
    qr = numeric_case(abs(qr(x)$qr[1:n, ][kept]), tall, kept = kept, n = n, exact = abs(r[kept])),
    solve = numeric_case(solve(x, y, tol = 0), square, y = square %*% b, exact = b),
    rows = numeric_case(solve(x, y, tol = 0), t(square), y = t(square) %*% z, exact = z),
    companion = numeric_case(solve(x, y, tol = 0), companion, y = companion %*% z, exact = z),
    backsolve = numeric_case(backsolve(x, y), r, y = r %*% b, exact = b),
    lm = numeric_case(lm.fit(x, y)$coefficients, tall, y = tall %*% b + h[, n + 1:2], exact = b)
  )
}

test_that("factors and solutions in mixed units are as accurate as base R's", {
  withr::local_seed(5)
  powers <- list(rising = round(seq(0, 30, length = 70)), mixed = sample(-15:15, 140, TRUE))
  cases <- unlist(lapply(powers, function(power) solver_cases(2^power)), FALSE)
  for_each_path(cases, expect_as_accurate, c("resident", "mask"))
  # R may have been linked so that its own calls of dqrdc2 cannot be preloaded.
  spectral <- spectral_cases(in_units(random_matrix(90, 52), unit_patterns(52)$mixed))
  for_each_path(c(cases[!endsWith(names(cases), "qr")], spectral), expect_as_accurate, "preloaded")
})
