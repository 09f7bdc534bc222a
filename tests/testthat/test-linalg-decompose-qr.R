expect_qr <- function(x, placement, prec = "f64", label = NULL, ...) {
  x <- held_in(x, prec)
  found <- qr(placed(x, placement, prec), ...)
  expect_op_on_device("qr")
  expected <- qr(x, ...)
  expect_identical(found$rank, expected$rank, label = label)
  if (!list(...)$LAPACK) {
    expect_identical(found$pivot, expected$pivot, label = label)
    prec <- "f64"
  }
  # Base R's own code must take the factors. It would stop at the rank.
  found$rank <- min(dim(x))
  q <- base::qr.Q(found)
  expect_orthonormal(q, prec, label)
  expect_rounding_only(q %*% qr.R(found) - x[, found$pivot], norm(x, "2"), prec, label)
}

test_that("hard matrices have base R's rank and pivots, and orthonormal factors", {
  need_devices(4L)
  withr::local_seed(1)
  x <- random_matrix(131, 67)
  cases <- list(
    tall = x, wide = t(x), zero = matrix(0, 9, 5), identity = diag(40), one = matrix(2),
    zero_column = cbind(x[, 1:9], 0, x[, 10:12]), graded = x * rep(0.6^(1:67), each = 131),
    deficient = x[, rep(1:5, 8)], kahan = kahan_matrix(60), lauchli = lauchli_matrix(40),
    longley = cbind(1, as.matrix(longley))
  )
  for (name in names(cases)) {
    for (lapack in c(FALSE, TRUE)) {
      expect_qr(cases[[name]], placements$one, "f64", name, LAPACK = lapack)
      expect_qr(cases[[name]], placements$several, "f32", name, LAPACK = lapack)
    }
  }
  for (scale in c(1e-170, 1e170)) {
    expect_qr(cases$zero_column * scale, placements$several, LAPACK = FALSE)
    expect_qr(x * scale, placements$one, LAPACK = TRUE)
  }
})

test_that("a card factors matrices of many panels", {
  need_hardware()
  withr::local_seed(1)
  x <- random_matrix(5003, 300)
  expect_qr(cbind(x[, 1:100], x[, 1] - x[, 2], x[, -(1:100)]), placements$one, LAPACK = FALSE)
  expect_qr(t(x), placements$one, LAPACK = TRUE)
})

test_that("random designs with dependent columns have the rank and pivots of qr()", {
  need_devices()
  withr::local_seed(2)
  ranks <- replicate(60, {
    rows <- sample(2:25, 1)
    x <- random_matrix(rows, sample(2:12, 1))
    for (j in sample(ncol(x), sample(0:ncol(x), 1))) {
      mixture <- x[, -j, drop = FALSE] %*% sample(-1:1, ncol(x) - 1, TRUE)
      x[, j] <- mixture + sample(c(0, 0, 1e-11, 1e-4), 1) * stats::rnorm(rows)
    }
    x <- x * rep(10^sample(-3:3, ncol(x), TRUE), each = rows)
    tol <- sample(c(1e-7, 1e-7, 1e-2), 1)
    found <- qr(as_gpu_matrix(x, 0L), tol = tol)
    expect_op_on_device("qr")
    expect_identical(found[c("rank", "pivot")], qr(x, tol = tol)[c("rank", "pivot")])
    found$rank / min(dim(x))
  })
  expect_true(sum(ranks < 1) > 15 && sum(ranks == 1) > 10)
})

test_that("qr() and qr.solve() return base R's objects, and have its errors", {
  withr::local_seed(3)
  x <- structure(with_labels(random_matrix(9, 4)), assign = 0:3)
  data <- list(x = x, k = structure(matrix(c(1:5, 9L), 2), note = 1), s = random_matrix(5, 5))
  calls <- alist(
    qr(x), qr(t(x)), qr(k), qr(s), qr(x, LAPACK = TRUE), qr(t(x), LAPACK = TRUE), qr(x, 0.9),
    qr(k, LAPACK = TRUE), qr(cbind(none = 0, x)), qr.solve(s), qr.solve(x, 1:9), qr.solve(s, s),
    qr.solve(cbind(x, x), 1:9), qr.solve(x), qr(x / 0), qr(x, NA), qr(x, LAPACK = NA)
  )
  on_host <- alist(qr(x[0, ]), qr(x * NA, LAPACK = TRUE)$rank)
  for_each_placement(function(resident) {
    expect_like_base(calls, data, resident, 1e-12)
    expect_like_base(on_host, data, resident, on_devices = FALSE)
  })
})
