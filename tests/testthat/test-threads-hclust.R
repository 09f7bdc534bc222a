clusterings <- function(...) {
  with_each(quote(hclust()), d = lapply(c(...), as.name), method = linkages)
}

test_that("every linkage gives R's tree, with ties and with hubs", {
  local_threaded()
  set.seed(1)
  for (n in c(24, 65, 130, 400)) {
    x <- matrix(rnorm(n * 30), n) * runif(n, 0.2, 3)
    grid <- stats::dist(matrix(sample(3, n * 3, TRUE), n), "manhattan")
    env <- script_env(
      smooth = stats::dist(`rownames<-`(x[, 1:2], paste0("r", 1:n))), hubs = stats::dist(x),
      tied = grid, whole = `storage.mode<-`(grid, "integer"), equal = grid * 0 + 0.1,
      signed = stats::as.dist(x[, rep_len(1:30, n)])
    )
    expect_same_bits(clusterings("smooth", "hubs", "tied", "whole", "equal", "signed"), env)
  }
  expect_same_bits(env = env, alist(
    hclust(hubs), hclust(method = "ave", tied), hclust(tied, members = NULL),
    (function(...) hclust(...))(smooth, "ward.D2")
  ))
})

test_that("any other call has R's value and conditions", {
  local_threaded()
  set.seed(2)
  env <- script_env(d = stats::dist(matrix(rnorm(60), 30)))
  expect_same_bits(env = env, route = "cpu", alist(
    hclust(d, members = 30:1), hclust(replace(d, 5, NA)), hclust(replace(d, 5, Inf)),
    hclust(d * 1e200), hclust(replace(d, 5:6, c(0, -0)), "single")
  ))
  expect_same_bits(env = env, route = NULL, alist(
    hclust(d, "ward"), hclust(stop("never"), "none"), hclust(d, "m"), hclust(c(d)), hclust(),
    hclust(structure(d, Size = 29L)), hclust(structure(d, Size = 31L)), hclust(base::diag(30)),
    (function(how) hclust(d, how))()
  ))
})
