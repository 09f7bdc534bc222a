# Genomic prediction: a relationship matrix from markers, REML by its eigenvectors, and BLUP.
set.seed(1)
n <- 5000
p <- 8000
frequency <- runif(p, 0.1, 0.5)
M <- matrix(rbinom(n * p, 2, rep(frequency, each = n)), n)
y <- drop(M[, 1:20] %*% rnorm(20)) + rnorm(n, sd = 3)

Z <- scale(M, scale = FALSE)
G <- tcrossprod(Z) / (2 * sum(frequency * (1 - frequency)))
e <- eigen(G, symmetric = TRUE)
rotated <- drop(crossprod(e$vectors, y - mean(y)))
deviance <- function(ratio) {
  variance <- e$values + ratio
  n * log(sum(rotated^2 / variance)) + sum(log(variance))
}
ratio <- round(optimize(deviance, c(0.01, 100))$minimum, 2)

train <- seq_len(0.8 * n)
V <- G[train, train] + ratio * diag(length(train))
predicted <- G[-train, train] %*% solve(V, y[train] - mean(y[train]))
result <- list(ratio, e$values[1:10], drop(predicted))
