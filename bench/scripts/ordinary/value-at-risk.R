# A portfolio's risk: a t copula by Monte Carlo.
set.seed(1)
k <- 400
paths <- 60000
B <- matrix(rnorm(k * 5, 0.3, 0.3), k)
R <- cov2cor(tcrossprod(B) + diag(k))

z <- matrix(rnorm(paths * k), paths) %*% chol(R) / sqrt(rchisq(paths, 5) / 5)
returns <- exp(qnorm(pt(z, 5), 0, 0.02)) - 1
loss <- -drop(returns %*% rep(1 / k, k))
limit <- quantile(loss, c(0.95, 0.99))
result <- list(limit, mean(loss[loss > limit[2]]), mean(apply(returns, 2, quantile, 0.01)))
