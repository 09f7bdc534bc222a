test_that("apply() of the usual summaries runs on the devices", {
  withr::local_seed(1)
  x <- with_labels(random_matrix(67, 5))
  data <- list(
    x = x, far = x + 1e6, g = replace(x, c(2, 70, 71), NA), k = matrix(c(1:11, NA), 4), m = x > 0
  )
  cases <- expand.grid(x = names(data), side = 1:2, f = c("sum", "mean", "min", "max", "var", "sd"))
  calls <- unlist(Map(function(x, side, f) {
    list(
      call("apply", as.name(x), side, as.name(f)), call("apply", as.name(x), side, f, na.rm = TRUE)
    )
  }, as.character(cases$x), cases$side, as.character(cases$f)))
  for_each_placement(function(resident) expect_like_base(calls, data, resident, 1e-9))
})

test_that("apply() leaves the rest to base R", {
  data <- list(
    x = with_labels(matrix(c(1, Inf, NA, NA, 2, 3), 2)), k = matrix(.Machine$integer.max, 2, 2),
    one = matrix(1:3, 1)
  )
  calls <- expression(
    apply(x, 2, var, na.rm = TRUE), apply(x, 2, max, na.rm = TRUE), apply(k, 1, sum),
    apply(one, 2, sd), apply(x, 1, range), apply(x, 1:2, sum), apply(x, "down", sum),
    apply(x, 3, sum), apply(x[0, ], 2, sum), apply(x, 1, sum, 5), apply(x, 1, mean, trim = 0.2),
    apply(x, 1, sum, simplify = FALSE)
  )
  for_each_placement(function(resident) expect_like_base(calls, data, resident, on_devices = FALSE))
})
