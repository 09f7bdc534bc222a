# Extracted from test-threads-order.R:49

# setup ------------------------------------------------------------------------
library(testthat)
test_env <- simulate_test_env(package = "ggmlvk", path = "..")
attach(test_env, warn.conflicts = FALSE)

# prequel ----------------------------------------------------------------------
order_data <- function(n) {
  x <- awkward_values(n)
  whole <- sample(c(NA, -.Machine$integer.max, .Machine$integer.max, -3:40), n, TRUE)
  script_env(
    x = x, whole = whole, flags = x > 0, named = setNames(x, paste0("n", seq_len(n))),
    smooth = rnorm(n), few = round(runif(n) * 3), same = rep(2.5, n), rising = sort(rnorm(n)),
    wide = sample(1e9, n, TRUE), square = matrix(x[seq_len(n - n %% 4)], 4)
  )
}
for_operands <- function(name, operands, ...) {
  unlist(lapply(operands, function(x) with_each(call(name, as.name(x)), ...)))
}
places <- list(TRUE, FALSE, NA)
directions <- c(TRUE, FALSE)

# test -------------------------------------------------------------------------
local_threaded()
set.seed(2)
levels <- list(c(0, 1, 0.5, 0.07, 1 / 3), seq(0, 1, 0.01), runif(3), 1L)
for (n in c(300, 301, 1000, 70001)) {
    env <- order_data(n)
    env$x <- env$x + 0
    env$whole <- env$whole %/% 4L
    operands <- if (n < 1000) c("x", "whole", "few", "same", "wide") else "smooth"
    quantiles <- for_operands("quantile", operands, probs = levels, type = 1:9, na.rm = TRUE)
    expect_same_bits(quantiles, env)
    expect_same_bits(for_operands("median", operands, na.rm = c(TRUE, FALSE)), env)
    expect_same_bits(for_operands("mad", operands, na.rm = c(TRUE, FALSE)), env)
    expect_same_bits(env = env, alist(
      quantile(smooth), quantile(smooth, 1 / 3, digits = 3), quantile(wide, names = FALSE),
      quantile(smooth, c(a = 0.1)), mad(smooth, 0.25, 1), mad(wide, low = TRUE),
      mad(smooth, high = TRUE), median(-abs(few) * 0), median(setNames(smooth, wide))
    ))
  }
