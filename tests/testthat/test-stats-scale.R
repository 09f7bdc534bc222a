test_that("scale() gives base R's values and attributes", {
  withr::local_seed(1)
  x <- with_labels(random_matrix(40, 4) + 100)
  data <- list(x = x, gaps = unname(replace(x, c(3, 41:80, 82:120), NA)), whole = matrix(1:6, 3))
  calls <- expression(
    scale(x), scale(gaps), scale(whole), scale(x, FALSE), scale(x, scale = FALSE),
    scale(x, 1:4, c(2, 2, 4, 4)), attr(scale(x), "scaled:scale"), crossprod(scale(x)),
    scale(x)[1:2, ], replace(scale(x), 1, 0), scale(scale(x), FALSE, 1:4), scale(x, 1:3),
    scale(x, TRUE, 1)
  )
  for_each_placement(function(resident) expect_like_base(calls, data, resident, 1e-12))
})

test_that("squares do not overflow a low precision", {
  for_each_placement(prec = "f16", function(resident) {
    x <- matrix(c(-1000, 0, 1000))
    expect_equal(as.matrix(scale(resident(x))), scale(x), tolerance = 1e-3)
  })
})

test_that("the attributes of scale() last as in base R, on a first call and on later ones", {
  x <- matrix(c(1, 2, 4, 8, 3, 9), 3)
  calls <- expression(
    scale(x) * 2, x - scale(x), scale(x, scale = FALSE) + scale(x + 1), -scale(x), abs(scale(x)),
    scale(x) > 0, is.na(scale(x)), round(scale(x), 1), t(scale(x)), x * scale(matrix(1:6, 3)),
    ifelse(x > 2, scale(x), 0), pmax(scale(x), 0), sweep(scale(x), 2, 1:2)
  )
  for_each_placement(function(resident) {
    expect_like_base(rep(calls, each = 2), list(x = x), resident, 1e-12)
  })
})
