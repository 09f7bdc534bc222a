# A driver that computes a / b as a * (1 / b).

reciprocal <- list(miscompile = "divisions")

# Multiplied by their rounded reciprocals, these do not give 1: 49 in doubles, 41 in singles.
awkward <- c(49, 98, 103, 107, 41, 47, 55, 61)

expect_exact <- function(cases, data, prec = "f64") {
  seen <- observe_cases(reciprocal, cases, data, prec = prec)
  testthat::expect_gt(seen$counts$rewritten, 0)
  rounded <- if (prec == "f32") as_single else identity
  for (case in seen$cases) expect_right(case, expected = rounded(case$expected))
}

divided_by_kernel <- function(code, prec) {
  bquote(ggml_vulkan_kernel(.(code), c(x = "matrix", y = "matrix"), .(prec))(x, y) ~ x / y)
}

kernel_cases <- function(prec) {
  pair <- if (prec == "f64") "dvec2" else "vec2"
  code <- c(
    "return x(i, j) / y(i, j);",
    "real q = x(i, j); q /= y(i, j); return q;",
    sprintf("return (%s(1, x(i, j)) / %s(3, y(i, j))).y;", pair, pair),
    sprintf("return (%s(x(i, j), 1) / y(i, j)).x;", pair)
  )
  lapply(code, divided_by_kernel, prec)
}

test_that("arithmetic and users' kernels divide exactly in double precision", {
  need_stand_in()
  withr::local_seed(1)
  extremes <- c(5e-324, 3e-320, 1e-310, 2^-1022, 1e-300, 3, 1e300, 2^1023, 1.7e308, 0, Inf, NaN)
  data <- list(
    n = matrix(as.double(1:10000), 100),
    x = matrix(c(rep(extremes, each = 12), rnorm(856)), 100),
    y = matrix(c(rep(extremes, times = 12), rnorm(856)), 100)
  )
  cases <- alist(
    n / n, n / 49, x / y, n %% n, n %% 49, n %/% n, n %/% 49, round(n / 7, 2), sqrt(n * n), sqrt(n)
  )
  expect_exact(c(cases, kernel_cases("f64")), data)
})

test_that("a quotient in single precision is correctly rounded", {
  need_stand_in()
  withr::local_seed(2)
  # The reciprocals of the largest are denormal. No quotient is, since a device may flush those.
  large <- c(2^100, 3e37, 2^127, 3.3e38)
  data <- lapply(list(
    n = matrix(as.double(1:10000), 100),
    x = matrix(c(rep(large, each = 4), rnorm(984)), 100),
    y = matrix(c(rep(large, times = 4), rnorm(984)), 100)
  ), as_single)
  cases <- alist(n / n, n / 41, x / y, n %% n, n %/% n, sqrt(n))
  expect_exact(c(cases, kernel_cases("f32")), data, "f32")
})

test_that("means, distances, correlations and solvers divide exactly", {
  need_stand_in()
  # Each pair of rows shares 49 of 98 columns, so its distance is scaled up by exactly 2.
  gaps <- matrix(as.double(1:4), 4, 98)
  gaps[, 50:98] <- NA
  # Every mean is 0 and every variance 49, or its square, so no step has to round.
  signs <- outer(c(rep(c(-7, 7), 49), 0), c(1, -1, 1))
  few <- outer(c(-49, 49, -49, 49, 0), c(1, -1, 1))
  data <- list(ones = matrix(1, 49, 98), gaps = gaps, signs = signs, few = few)
  cases <- alist(
    colMeans(ones), rowMeans(ones), mean(ones), colMeans(ones, na.rm = TRUE), cor(few),
    c(dist(gaps, "manhattan")), c(dist(gaps)), cov(signs)
  )
  expect_exact(cases, data)

  pivots <- rep(awkward, 9)
  # This factor has a cell off its diagonal, which is 49^2 / 49.
  coupled <- diag(pivots^2)
  coupled[1:2, 1:2] <- crossprod(rbind(c(49, 49), c(0, 98)))
  data <- list(
    d = diag(pivots), b = outer(pivots, 1:3), squares = diag(pivots^2), coupled = coupled
  )
  # Some BLAS multiply by reciprocals themselves, so the answers are written out.
  cases <- alist(
    backsolve(d, b) ~ col(b) + 0, forwardsolve(d, b) ~ col(b) + 0, solve(d, b) ~ col(b) + 0,
    chol(squares) ~ d, chol(coupled) ~ replace(d, cbind(1, 2), 49)
  )
  expect_exact(cases, data)
  expect_exact(cases, data, "f32")
})
