with_gaps <- function(x) replace(x, sample(length(x), length(x) %/% 15), NA)

distinct <- function(x) length(unique(c(x)))

test_that("correlations and covariances that tie in base R tie here, with either product", {
  withr::local_seed(1)
  x <- matrix(stats::rbinom(3000, 1, 0.5) + 0, 20)
  cases <- list(
    cor = numeric_case(cor(x), x), cov = numeric_case(cov(x), x),
    tenths = numeric_case(cor(x), x / 10 + 0.3), scaled = numeric_case(cov(x), scale(x)[, ]),
    two = numeric_case(cor(x, y), x / 10, y = x[, 1:60] / 3),
    ranks = numeric_case(cor(x, method = "spearman"), x + x[20:1, ]),
    pairwise = numeric_case(cor(x, use = "pairwise"), with_gaps(x / 10)),
    complete = numeric_case(cor(x, use = "complete"), rbind(x, NA))
  )
  check <- function(found, case, label) {
    expected <- value_in_base_r(case)
    expect_lte(distinct(found), distinct(expected), label = label)
    expect_lt(max(abs(found - expected)), 1e-15, label = label)
  }
  for_each_path(cases, check, c("resident", "mask"))
  withr::local_options(ggmlvk.emulate = TRUE)
  for_each_path(cases[c("cor", "tenths", "pairwise")], check, "resident")
})

test_that("zeros and ones fall into base R's clusters", {
  skip_if(.Machine$sizeof.longdouble <= 8L, "base R has no extended precision")
  withr::local_seed(2)
  case <- numeric_case(cor(x), matrix(stats::rbinom(3000, 1, 0.5) + 0, 20))
  clusters <- function(r) stats::cutree(stats::hclust(stats::as.dist(1 - r)), 8)
  expect_identical(clusters(values_by("mask", list(case))[[1L]]), clusters(value_in_base_r(case)))
})

test_that("equal and rescaled columns have a correlation of exactly 1", {
  withr::local_seed(3)
  copies <- function(x) cbind(x, x, 3 * x + 1, -x / 7)
  x <- random_matrix(200, 15)
  # Two equal columns, but for rows that pull one's mean far from that of the rows that they share.
  far <- rbind(x[, c(1, 1)], c(NA, 1e6))
  cases <- list(
    whole = numeric_case(cor(x), copies(x)), two = numeric_case(cor(x, y), x, y = copies(x)),
    pairwise = numeric_case(cor(x, use = "pairwise"), copies(with_gaps(x))),
    ranks = numeric_case(cor(x, method = "spearman"), copies(x)),
    far = numeric_case(cor(x, use = "pairwise"), copies(far))
  )
  for_each_path(paths = c("resident", "mask"), cases, function(found, case, label) {
    expected <- value_in_base_r(case)
    expect_identical(abs(found) == 1, abs(expected) > 0.999, label = label)
    expect_equal(found, expected, tolerance = 1e-13, label = label)
  })
})

test_that("a large matrix shows its levels in a sample, and its copies in a first result", {
  withr::local_seed(4)
  # Just over 2^30 terms.
  x <- random_matrix(1025, 1024)
  x[, 1:40] <- 3 * x[, 41:80] + 1
  levels <- replicate(1024, sample(rep(c(0.1, 0.7), c(1000, 25))))
  found <- values_by("resident", list(numeric_case(cor(x), x), numeric_case(cor(x), levels)))
  expect_identical(found[[1L]][cbind(1:40, 41:80)], rep(1, 40))
  # Each correlation follows from how many rows have the high level in both columns.
  shared <- crossprod(levels[, 1:200] > 0.5)
  expect_identical(distinct(found[[2L]][1:200, 1:200]), distinct(shared))
})
