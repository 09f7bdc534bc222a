# Kriging: the likelihood of a few ranges, then predictions on a grid with their variances.
set.seed(1)
n <- 6000
sites <- cbind(runif(n), runif(n))
z <- sin(6 * sites[, 1]) * cos(4 * sites[, 2]) + rnorm(n, sd = 0.2)
D <- as.matrix(dist(sites))

factor_for <- function(range) {
  K <- exp(-D / range)
  diag(K) <- diag(K) + 0.04
  chol(K)
}
loglik <- function(range) {
  R <- factor_for(range)
  -sum(log(diag(R))) - sum(backsolve(R, z, transpose = TRUE)^2) / 2
}
ranges <- c(0.1, 0.3, 1, 3, 10)
fits <- sapply(ranges, loglik)
best <- ranges[which.max(fits)]

steps <- 60
side <- seq(0, 1, length.out = steps)
grid <- expand.grid(x = side, y = side)
cross <- exp(-sqrt(outer(sites[, 1], grid$x, "-")^2 + outer(sites[, 2], grid$y, "-")^2) / best)
R <- factor_for(best)
A <- backsolve(R, cross, transpose = TRUE)
mean <- crossprod(A, backsolve(R, z, transpose = TRUE))
variance <- 1 - colSums(A^2)
result <- list(fits, drop(mean), variance)
