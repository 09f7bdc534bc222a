# Linear discriminant analysis of many measurements, by the package MASS.
library(MASS)
set.seed(1)
n <- 10000
p <- 1500
class <- factor(sample(8, n, replace = TRUE))
X <- matrix(rnorm(8 * p, sd = 0.1), 8)[class, ] + matrix(rnorm(n * p), n)

fit <- lda(X, class)
predicted <- predict(fit, X[1:100, ])
result <- list(fit$svd, abs(fit$scaling), predicted$posterior)
