test_that("the places of extremes are base R's, with the same random numbers for ties", {
  withr::local_seed(1)
  x <- random_matrix(70, 9)
  data <- list(
    x = x, ties = whole_matrix(70, 9), near = 1 + x * 1e-5, m = x > 1,
    k = matrix(c(NA, 3:1, 3L, 1L), 2),
    odd = replace(x, c(3, 75, 80, 151, 300), c(NA, NaN, Inf, -Inf, Inf)),
    none = matrix(NA_real_, 2, 2)
  )
  calls <- unlist(lapply(lapply(names(data), as.name), function(x) {
    as.list(eval(bquote(expression(
      which.max(.(x)), which.min(.(x)), max.col(.(x), "first"), max.col(.(x), "last"),
      withr::with_seed(1, list(max.col(.(x)), stats::runif(1)))
    ))))
  }))
  for_each_placement(function(resident) {
    expect_like_base(c(calls, quote(max.col(x, "middle"))), data, resident)
  })
})
