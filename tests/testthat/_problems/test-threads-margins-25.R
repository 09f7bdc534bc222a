# Extracted from test-threads-margins.R:25

# setup ------------------------------------------------------------------------
library(testthat)
test_env <- simulate_test_env(package = "ggmlvk", path = "..")
attach(test_env, warn.conflicts = FALSE)

# prequel ----------------------------------------------------------------------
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

# test -------------------------------------------------------------------------
local_threaded()
set.seed(1)
for (shape in list(c(21, 18), c(700, 131))) {
    env <- margin_data(shape[1], shape[2])
    operands <- c("smooth", "whole", if (shape[1] < 100) c("named", "titled", "half"))
    expect_same_bits(applied(operands, c(summaries, alist(sort, order, rank, quantile))), env)
  }
