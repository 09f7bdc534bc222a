test_that("norms and condition numbers are base R's, at any scale", {
  withr::local_seed(1)
  s <- random_matrix(37, 37)
  data <- list(
    x = random_matrix(67, 5), k = matrix(-3:8, 4), m = s > 0, s = s, huge = s * 1e170,
    tiny = s * 1e-170, zero = matrix(0, 3, 3), singular = matrix(c(1, 2, 2, 4), 2)
  )
  norms <- lapply(c("O", "1", "i", "F", "e", "M"), function(type) {
    lapply(names(data), function(name) call("norm", as.name(name), type))
  })
  calls <- c(unlist(norms), expression(
    norm(x), 1e170 * norm(tiny, "F"), rcond(s), rcond(s, "I"), rcond(huge), rcond(tiny, norm = "1"),
    rcond(zero), rcond(singular), norm(x, "X"), rcond(s, "F")
  ))
  on_host <- expression(
    norm(x, "2"), norm(x / 0), norm(x * NA, "F"), norm(x[0, ]), rcond(x),
    rcond(s, triangular = TRUE)
  )
  for_each_placement(function(resident) {
    expect_like_base(calls, data, resident, 1e-11)
    expect_like_base(on_host, data, resident, on_devices = FALSE)
  })
})

test_that("the generics leave plain matrices to base R", {
  x <- matrix(c(4, 1, 2, 3), 2)
  expect_identical(c(norm(x), rcond(x), rcond(x, "I")), c(5, base::rcond(x), base::rcond(x, "I")))
})
