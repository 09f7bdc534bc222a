# A graphical Gaussian model: shrunk partial correlations, by the package corpcor.
library(corpcor)
set.seed(1)
n <- 3000
p <- 2500
X <- matrix(rnorm(n * 10), n) %*% matrix(rnorm(10 * p), 10) + matrix(rnorm(n * p, sd = 2), n)

partial <- pcor.shrink(X, verbose = FALSE)
result <- list(attr(partial, "lambda"), partial[1:50, 1:50], sum(partial^2))
