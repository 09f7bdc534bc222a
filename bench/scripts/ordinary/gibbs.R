# Bayesian regression with the horseshoe prior, by Gibbs sampling.
set.seed(1)
m <- 3000
p <- 1000
turns <- 400
X <- matrix(rnorm(m * p), m)
y <- X[, 1:10] %*% rep(1, 10) + rnorm(m)

gram <- t(X) %*% X
moments <- t(X) %*% y
l2 <- nu <- rep(1, p)
s2 <- 1
draws <- matrix(0, turns, p)
for (i in seq_len(turns)) {
  U <- chol(gram / s2 + diag(100 / l2))
  b <- backsolve(U, forwardsolve(t(U), moments / s2) + rnorm(p))
  s2 <- sum((y - X %*% b)^2) / rchisq(1, m)
  l2 <- drop(1 / nu + 50 * b^2) / rexp(p)
  nu <- (1 + 1 / l2) / rexp(p)
  draws[i, ] <- b
}
result <- list(colMeans(draws)[1:12], s2)
