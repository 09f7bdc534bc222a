# Extracted from test-threads-order.R:108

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
local_accelerated(resident = TRUE)
set.seed(6)
env <- script_env(A = matrix(sample(-5:5, 300, TRUE), 10))
expect_same_bits(env = env, alist(
    sort(crossprod(A)), order(crossprod(A)), rank(crossprod(A)), quantile(crossprod(A) + 0.5),
    apply(crossprod(A), 2, rank), apply(crossprod(A) + 0.5, 1, quantile, 0.1), as.dist(crossprod(A))
  ))
