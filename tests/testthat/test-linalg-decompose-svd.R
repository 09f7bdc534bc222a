expect_svd <- function(x, placement, prec = "f64", label = NULL) {
  x <- held_in(x, prec)
  found <- svd(placed(x, placement, prec))
  expect_op_on_device("svd")
  expected <- base::svd(x, 0, 0)$d
  expect_rounding_only(found$d - expected, expected[1L], prec, label)
  expect_rounding_only(found$u %*% (found$d * t(found$v)) - x, expected[1L], prec, label)
  expect_orthonormal(found$u, prec, label)
  expect_orthonormal(found$v, prec, label)
}

test_that("hard matrices of any shape are rebuilt from orthonormal factors", {
  need_devices(4L)
  withr::local_seed(1)
  x <- random_matrix(131, 67)
  cases <- list(
    tall = x, wide = t(x), square = x[1:67, ], nearly_square = x[1:70, ], column = x[, 1:1],
    row = t(x[, 1]), zero = matrix(0, 60, 55), identity = diag(60), zero_column = cbind(x, 0),
    graded = x * rep(0.6^(1:67), each = 131), deficient = x[, rep(1:5, 12)],
    kahan = kahan_matrix(90), lauchli = lauchli_matrix(60), longley = as.matrix(longley)
  )
  for (name in names(cases)) {
    expect_svd(cases[[name]], placements$one, "f64", name)
    expect_svd(cases[[name]], placements$several, "f32", name)
  }
  for (scale in c(1e-170, 1e170)) {
    expect_svd(x * scale, placements$several)
    expect_svd(cases$zero_column[1:68, ] * scale, placements$one)
  }
})

test_that("a card decomposes matrices of many panels and levels", {
  need_hardware()
  withr::local_seed(1)
  expect_svd(random_matrix(1531, 1290), placements$one)
  expect_svd(random_matrix(700, 20011), placements$one)
  expect_svd(random_matrix(1031, 1031), placements$one, "f32")
})

test_that("singular values down to 1e-14 are right to a small multiple of 1e-16", {
  need_devices()
  withr::local_seed(2)
  d <- 10^seq(0, -14, length.out = 80)
  x <- random_orthogonal(150)[, 1:80] %*% (d * random_orthogonal(80))
  for (scale in c(1, 1e-170, 1e170)) {
    found <- svd(as_gpu_matrix(x * scale, 0L), 0, 0)$d / scale
    expect_op_on_device("svd")
    expect_lt(max(abs(found - d)[d < 0.1]), 3e-16)
    expect_lt(max(abs(found - d)), 2e-15)
  }
})

test_that("any number of vectors comes in base R's shapes, and pairs with the values", {
  need_devices()
  withr::local_seed(3)
  for (x in list(random_matrix(11, 5), random_matrix(5, 6))) {
    resident <- as_gpu_matrix(x, 0L)
    whole <- svd(resident, nrow(x), ncol(x))
    lapply(whole[c("u", "v")], expect_orthonormal)
    for (nu in c(0, 2, 6, 20)) {
      for (nv in c(0, 3, 20)) {
        found <- svd(resident, nu, nv)
        expect_op_on_device("svd")
        expect_identical(lapply(found, dim), lapply(base::svd(x, nu, nv), dim))
        leading <- lapply(stats::setNames(nm = names(found)[-1L]), function(side) {
          whole[[side]][, seq_len(ncol(found[[side]]))]
        })
        expect_equal(found, c(whole["d"], leading), tolerance = 1e-13)
      }
    }
    expect_equal(La.svd(resident, 0, 3), list(d = whole$d, vt = t(whole$v[, 1:3])))
    expect_op_on_device("La.svd")
  }
})

test_that("svd() and La.svd() return base R's lists, and have its errors", {
  withr::local_seed(4)
  data <- list(x = with_labels(random_matrix(9, 4)), k = matrix(c(1:5, 9L), 2))
  calls <- alist(
    svd(x), La.svd(x), svd(k), svd(x > 0, nv = 0, nu = 0),
    svd(x / 0), La.svd(x * NA), svd(x[0, ]), svd(x, -1), svd(x, NA), svd(x, LINPACK = TRUE)
  )
  for_each_placement(function(resident) {
    expect_like_base(calls, data, resident, 1e-12)
    expect_like_base(alist(svd(x, 2.5, TRUE)), data, resident, on_devices = FALSE)
  })
})
