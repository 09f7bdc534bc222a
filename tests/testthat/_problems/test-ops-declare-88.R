# Extracted from test-ops-declare.R:88

# setup ------------------------------------------------------------------------
library(testthat)
test_env <- simulate_test_env(package = "ggmlvk", path = "..")
attach(test_env, warn.conflicts = FALSE)

# prequel ----------------------------------------------------------------------
operands <- function() {
  set.seed(1)
  X <- random_matrix(37, 9)
  dimnames(X) <- list(paste0("r", 1:37), letters[1:9])
  S <- structure(crossprod(X), note = "kept")
  N <- structure(unname(S), names = 1:81)
  holed <- replace(X, c(3, 50, 51), c(NA, NaN, Inf))
  script_env(
    X = X, S = S, N = N, R = chol(S),
    y = rnorm(37), v = c(a = 1, b = 2, rnorm(7)), holed = holed,
    I = matrix(1:36, 4), L = X > 0, frame = as.data.frame(X), A = random_matrix(9, 9)
  )
}

# test -------------------------------------------------------------------------
local_accelerated()
draws <- quote({
    set.seed(1)
    x <- function() matrix(rnorm(20), 10)
    list(cor(x(), exp(x())), var(x(), exp(x())), crossprod(x(), exp(x())), runif(1))
  })
expect_as_base_r(list(draws), script_env())
