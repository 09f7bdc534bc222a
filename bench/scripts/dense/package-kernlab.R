# Kernel principal components of two noisy shells, by the package kernlab.
library(kernlab)
set.seed(1)
n <- 4500
X <- matrix(rnorm(n * 10), n)
X <- X / sqrt(rowSums(X^2)) * sample(c(1, 3), n, replace = TRUE) + rnorm(n * 10, sd = 0.1)

fit <- kpca(X, kernel = "rbfdot", kpar = list(sigma = 0.2), features = 5)
result <- list(eig(fit), abs(rotated(fit)))
