# The share of the vectors that point as base R's do.
agreement <- function(found, expected) mean(colSums(found * expected) > 0.99)

test_that("the examples of R's manual have base R's signs", {
  distances <- as.matrix(eurodist)^2
  centring <- diag(21) - 1 / 21
  cases <- list(
    arrests = numeric_case(prcomp(x, scale. = TRUE), as.matrix(USArrests)),
    iris = numeric_case(prcomp(x), as.matrix(iris[1:4])),
    cars = numeric_case(eigen(x), cor(mtcars)),
    cities = numeric_case(eigen(x, TRUE), -centring %*% distances %*% centring / 2),
    wide = numeric_case(La.svd(x), t(as.matrix(longley))),
    deficient = numeric_case(svd(x, 11), as.matrix(anscombe)),
    column = numeric_case(svd(x), cbind(1:5 + 0))
  )
  for_each_path(cases, expect_base_r_value)
  scaling <- list(cmdscale = numeric_case(cmdscale(x), eurodist))
  for_each_path(scaling, expect_base_r_value, "mask")
})

test_that("svd() has base R's signs for every shape, and any number of vectors", {
  withr::local_seed(1)
  # LAPACK changes its path where one side is 11/6 of the other, and halves at 26, 52 and 104.
  shapes <- list(c(104, 104), c(187, 103), c(188, 103), c(103, 187), c(103, 188), c(2000, 25))
  cases <- lapply(shapes, function(shape) numeric_case(svd(x), random_matrix(shape[1], shape[2])))
  names(cases) <- vapply(shapes, toString, "")
  # Leading vectors of a falling spectrum take their signs from deep in the tree.
  falling <- random_orthogonal(130) %*% (0.9^(1:130) * random_orthogonal(130))
  cases <- c(cases, list(
    falling = numeric_case(svd(x), falling),
    left = numeric_case(svd(x, 5, 0), random_matrix(105, 120)),
    right = numeric_case(svd(x, 0, 200), random_matrix(80, 200)),
    column = numeric_case(svd(x), random_matrix(1000003, 1))
  ))
  check <- function(found, case, label) {
    expected <- value_in_base_r(case)
    for (side in names(expected)[-1L]) {
      expect_gte(agreement(found[[side]], expected[[side]]), 0.99, label = label)
    }
  }
  for_each_path(cases, check, "resident")
  for_each_path(cases[c("103, 187", "falling")], check, "mask")
})

test_that("eigen() has base R's signs: all for a small matrix, and most for a large one", {
  withr::local_seed(2)
  covariances <- function(orders) {
    cases <- lapply(orders, function(n) numeric_case(eigen(x), crossprod(random_matrix(2 * n, n))))
    stats::setNames(cases, orders)
  }
  for_each_path(covariances(c(2, 3, 7, 26, 50, 100)), expect_base_r_value, "resident")
  cases <- covariances(c(150, 160, 170))
  shares <- Map(
    function(found, case) agreement(found$vectors, value_in_base_r(case)$vectors),
    values_by("resident", cases), cases
  )
  # The last bits of LAPACK's arithmetic decide about one sign in twenty.
  expect_gt(mean(unlist(shares)), 0.9)
})

test_that("equal values come in base R's order", {
  matrices <- list(
    two = diag(2), five = diag(5), large = diag(130), levels = diag(rep(c(2, 1, 3), 40)),
    signed = diag(rep(c(2, -2, 1), 40)), exchangeable = diag(6) + 1
  )
  cases <- c(
    lapply(matrices, function(x) numeric_case(eigen(x), x)),
    svd = lapply(matrices, function(x) numeric_case(svd(x), x))
  )
  for_each_path(cases, expect_base_r_value, c("resident", "mask"))
})
