margin_data <- function(rows, cols) {
  smooth <- matrix(rnorm(rows * cols) * 10^runif(rows * cols, -3, 3), rows)
  labels <- list(paste0("r", seq_len(rows)), paste0("c", seq_len(cols)))
  script_env(
    smooth = smooth, whole = matrix(sample(-99:99, rows * cols, TRUE), rows),
    holed = replace(smooth, sample(rows * cols, 12), c(NA, NaN, Inf, -Inf)),
    named = `dimnames<-`(smooth, labels), p = abs(sin(smooth)), flags = smooth > 0,
    titled = `dimnames<-`(smooth, setNames(labels, c("a", "b"))),
    half = `dimnames<-`(smooth, list(a = NULL, labels[[2L]]))
  )
}

applied <- function(operands, functions, ...) {
  with_each(quote(apply()), X = lapply(operands, as.name), MARGIN = 1:2, FUN = functions, ...)
}

summaries <- alist(sum, mean, var, sd, min, max, range, median, mad)

test_that("each of R's functions gives R's bits and names over either margin", {
  local_threaded()
  set.seed(1)
  for (shape in list(c(21, 18), c(700, 131))) {
    env <- margin_data(shape[1], shape[2])
    operands <- c("smooth", "whole", if (shape[1] < 100) c("named", "titled", "half"))
    expect_same_bits(applied(operands, c(summaries, alist(sort, order, rank, quantile))), env)
  }
  env <- margin_data(21, 18)
  expect_same_bits(applied("holed", summaries, na.rm = c(TRUE, FALSE)), env)
  expect_same_bits(applied("flags", alist(sum, mean, sd, max, range, sort, rank)), env)
  expect_same_bits(env = env, alist(
    apply(holed, 2, rank, ties.method = "first", na.last = "keep"), apply(smooth, 1, "median"),
    apply(holed, 1, sort, TRUE, na.last = TRUE), apply(titled, 2, quantile, 0.01),
    apply(holed, 1, quantile, c(0.1, 0.9), TRUE, type = 8),
    apply(whole, 2, quantile, 0.5, type = 1),
    apply(titled, 2, quantile, 1:21 / 21, names = FALSE), apply(p, 2, p.adjust, "BH"),
    apply(abs(titled), 1, p.adjust, method = "holm"), apply(smooth, 2, order, decreasing = TRUE),
    apply(smooth, 2, mad, constant = 1), apply(smooth, 2, stats::sd, simplify = TRUE)
  ))
})

test_that("a single line, lines of one cell and very long lines are R's too", {
  local_threaded()
  set.seed(2)
  env <- script_env(
    line = matrix(rnorm(300), 1, dimnames = list("a", 1:300)), long = matrix(rnorm(280002), 2)
  )
  expect_same_bits(applied("line", alist(sum, var, range, rank, order, quantile)), env)
  expect_same_bits(env = env, alist(
    apply(long, 1, rank), apply(long, 1, median), apply(base::t(long), 2, sort),
    apply(base::t(long), 2, mean)
  ))
})

test_that("any other function, argument or outcome is left to R", {
  local_threaded()
  set.seed(3)
  env <- margin_data(21, 18)
  env$mean <- function(x) "own"
  expect_same_bits(env = env, route = "cpu", alist(
    apply(smooth, 1, mean), apply(smooth, 1, "mean"), apply(smooth, 1, function(x) sum(x)),
    apply(smooth, 1, base::mean, trim = 0.1), apply(smooth, 1, sum, 5), apply(smooth, 1, max, TRUE),
    apply(holed, 2, sort), apply(holed, 2, quantile), apply(smooth + NA, 1, min, na.rm = TRUE),
    apply(whole * 20000000L, 1, sum), apply(smooth, 1:2, sum), apply(smooth, 3, sum),
    apply(titled, "a", sum), apply(smooth, 1, sum, simplify = FALSE), apply(smooth, 1, var, 1:18),
    apply(holed, 2, rank, na.last = NA), apply(as.data.frame(smooth), 1, sum), apply(smooth, 1),
    apply(row(named) + 0 * named, 2, sort), apply(smooth, 1, "absent"), apply(flags, 1, median),
    apply(smooth, 1, quantile, x = 1:3), apply(smooth, 1, order, 18:1), apply(smooth, -1, sum)
  ))
  own <- list2env(list(median.numeric = function(x, ...) -1), globalenv())
  withr::defer(rm("median.numeric", envir = own))
  expect_identical(script_outcome(quote(apply(smooth, 1, median)), env)$value, rep(-1, 21))
})

test_that("as.dist() gives R's object", {
  local_threaded()
  set.seed(4)
  env <- margin_data(600, 600)
  env$pass <- function(...) as.dist(...)
  environment(env$pass) <- env
  expect_same_bits(env = env, alist(
    as.dist(holed), as.dist(whole, TRUE), as.dist(upper = TRUE, 1 - named), as.dist(half),
    as.dist(flags[1:16, 1:16])
  ))
  expect_same_bits(alist(pass(smooth, TRUE)), env, route = NULL)
  expect_same_bits(alist(as.dist(smooth[, -1]), as.dist(as.data.frame(smooth))), env, route = "cpu")
})
