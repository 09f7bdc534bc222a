exact_designs <- function(rows, cols) {
  x <- cbind(1, random_matrix(rows, cols - 1))
  groups <- outer(rep_len(seq_len(cols), rows), seq_len(cols), "==")
  list(
    normal = x, whole = round(10 * x), groups = cbind(1, groups[, -1]),
    units = in_units(x, 10^sample(-4:4, cols, TRUE)), aliased = x[, c(1, 2, 2:cols)]
  )
}

exact_responses <- function(x) x %*% cbind(seq_len(ncol(x)), random_matrix(ncol(x), 2))

expect_small_residuals <- function(found, case, label) {
  size <- function(x) sqrt(colSums(as.matrix(x)^2))
  expect_lte(max(size(found) / size(value_in_base_r(case))), 2, label = label)
}

test_that("the residuals of an exact fit are at most twice base R's", {
  withr::local_seed(1)
  designs <- c(small = exact_designs(100, 5), blocks = exact_designs(300, 40))
  cases <- lapply(designs, function(x) {
    numeric_case(lm.fit(x, y)$residuals, x, y = exact_responses(x))
  })
  for_each_path(cases, expect_small_residuals)
})

test_that("so are those from the factors alone", {
  withr::local_seed(2)
  cases <- lapply(exact_designs(1000, 12), function(design) {
    numeric_case(qr.resid(qr(design), x), exact_responses(design), design = design)
  })
  for_each_path(cases, expect_small_residuals, "resident")
})

test_that("an exact fit is called essentially perfect, and keeps its coefficients", {
  withr::local_seed(3)
  x <- random_matrix(100, 5)
  case <- numeric_case(lm(y ~ x), x, y = drop(2 + x %*% 1:5))
  for_each_path(list(lm = case), paths = c("mask", "preloaded"), function(found, case, label) {
    expect_warning(summary(found), "essentially perfect fit", label = label)
    expect_equal(unname(coef(found)), c(2, 1:5), tolerance = 1e-15)
  })
})

test_that("a close fit has residuals as accurate as base R's", {
  withr::local_seed(4)
  h <- hadamard_matrix(256)
  x <- h[, 1:6] %*% (diag(6) + upper.tri(diag(6)))
  cases <- lapply(c(near = 2^-12, nearer = 2^-40), function(size) {
    noise <- size * h[, 77]
    numeric_case(lm.fit(x, y)$residuals, x, y = drop(x %*% 1:6) + noise, exact = noise)
  })
  for_each_path(cases, expect_as_accurate, "resident")
})
