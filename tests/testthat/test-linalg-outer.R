test_that("outer() and kronecker() give base R's plain arrays", {
  withr::local_seed(1)
  data <- list(x = with_labels(whole_matrix(5, 3)), k = matrix(c(1:5, NA), 2), m = diag(2) > 0)
  calls <- expression(
    outer(x, k), outer(k, k), outer(k, k, `*`), outer(k, c(a = 1L, b = 2L), "+"),
    outer(1:3, x, "-"), outer(x, array(1:8, c(2, 2, 2)), "/"), outer(x, m, pmin),
    outer(m, m, "pmax"), outer(k, 2, "^"), outer(x, 2:3, "%%"), kronecker(x, k), kronecker(k, k),
    kronecker(k, m, "+"), x %x% 1:2, diag(2) %x% x, kronecker(1:2, k, base::pmax),
    kronecker(x, x, "%/%")
  )
  on_host <- expression(
    outer(k, k, function(a, b) a + b), outer(k, k, pmin, na.rm = TRUE), outer(k, "a", paste),
    outer(x, numeric()), outer(k, 1i), kronecker(x, k, make.dimnames = TRUE), outer(k, "a", "+"),
    kronecker(k, array(1:8, c(2, 2, 2)))
  )
  for_each_placement(function(resident) {
    expect_like_base(calls, data, resident)
    expect_like_base(on_host, data, resident, on_devices = FALSE)
    expect_false(isS4(outer(resident(data$k), 1:2)) || isS4(resident(data$k) %x% resident(data$k)))
  })
})
