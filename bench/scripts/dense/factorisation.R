# Non-negative matrix factorisation of counts, by multiplicative updates of the divergence.
set.seed(1)
n <- 5000
p <- 3000
rank <- 40
V <- matrix(rpois(n * p, matrix(rexp(n * rank), n) %*% matrix(rexp(rank * p), rank) / 10), n)

W <- matrix(runif(n * rank), n)
H <- matrix(runif(rank * p), rank)
for (step in 1:40) {
  H <- H * crossprod(W, V / (W %*% H)) / colSums(W)
  W <- sweep(W * tcrossprod(V / (W %*% H), H), 2, rowSums(H), "/")
}
result <- list(sum((V - W %*% H)^2), colSums(W), rowSums(H))
