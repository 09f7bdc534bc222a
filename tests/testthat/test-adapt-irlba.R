# The value `found` with a positive sum for each column of its part `right`, and `left` to match.
unsigned <- function(found, right, left) {
  signs <- sign(colSums(found[[right]]))
  for (name in intersect(c(right, left), names(found))) {
    found[[name]] <- found[[name]] * rep(signs, each = nrow(found[[name]]))
  }
  found
}

test_that("irlba() gives irlba's values, signs, counts and seed", {
  local_adapter("irlba::irlba")
  withr::local_seed(1)
  x <- random_matrix(90, 60)
  counts <- random_sparse(110, 160, 0.3, function(n) stats::rpois(n, 2) + 1)
  centres <- Matrix::colMeans(counts)
  scales <- stats::runif(160, 1, 2)
  whole <- matrix(sample(9L, 5000, TRUE), 50)
  expect_as_package(irlba(x, 2), tolerance = 1e-8)
  expect_as_package(irlba(t(x), 2, nu = 4, tol = 1e-3, reorth = TRUE), tolerance = 1e-8)
  expect_as_package(irlba(x, 2, nu = 0, work = 20, svtol = Inf, v = 1:60 + 0), tolerance = 1e-8)
  expect_as_package(irlba(counts, 4, center = centres), tolerance = 1e-8)
  expect_as_package(irlba(counts, 2, center = centres, scale = scales), tolerance = 1e-8)
  # The first value converges at once, and rounding then decides irlba's own signs.
  same <- function(found) unsigned(found, "v", "u")
  expect_as_package(irlba(whole, 4), tolerance = 1e-8, same = same)
})

test_that("prcomp_irlba() gives irlba's object for each way to centre and scale", {
  local_adapter("irlba::prcomp_irlba")
  withr::local_seed(2)
  x <- random_sparse(130, 50, 0.7) %*% Matrix::Diagonal(x = 0.8^(1:50))
  x[, 1:9] <- x[, 1:9] + x[, 1] * 3
  dimnames(x) <- list(NULL, paste0("c", 1:50))
  dense <- as.matrix(x)
  given <- 1 + (1:50) / 50
  same <- function(found) unsigned(found, "rotation", "x")
  for (x in list(dense, x)) {
    expect_as_package(prcomp_irlba(x, 2), same = same)
    expect_as_package(prcomp_irlba(x, 1, retx = FALSE, scale. = TRUE), same = same)
    expect_as_package(prcomp_irlba(x, 1, center = FALSE, scale. = TRUE), same = same)
    expect_as_package(prcomp_irlba(x, 2, center = given, scale. = given), same = same)
  }
  expect_as_package(prcomp_irlba(as.data.frame(dense), 2, center = FALSE, work = 6), same = same)
  flat <- random_matrix(90, 60)
  expect_as_package(prcomp_irlba(flat, 1), tolerance = 1e-8)
})

test_that("irlba's own code gets what the adapter cannot promise", {
  local_adapter("irlba::irlba")
  withr::local_seed(3)
  x <- random_matrix(90, 60)
  flat <- tcrossprod(x[, 1:2])
  expect_left_to_package(irlba(x, 2, right_only = TRUE), "`right_only`")
  expect_left_to_package(irlba(x, 30), "so many vectors")
  expect_left_to_package(irlba(x, 2, maxit = 1), "did not converge")
  expect_as_package(irlba(flat, 2), route = "cpu")
  expect_left_to_package(irlba(x, 2, center = 1:3), "these arguments")
  expect_left_to_package(prcomp_irlba(x, 2, tol = 0.1), "these arguments")
  withr::local_options(ggmlvk.strict = TRUE)
  env <- script_env(flat = flat, gaps = replace(x, 7, NA))
  expect_error(eval(quote(irlba(flat, 2)), env), "too few distinct")
  expect_error(eval(quote(irlba(gaps, 2)), env), "missing or infinite")
})
