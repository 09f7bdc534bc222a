# Ridge regression, with its penalty chosen by five-fold cross-validation.
set.seed(1)
n <- 10000
p <- 3000
X <- scale(matrix(rnorm(n * p), n))
y <- drop(X %*% rnorm(p, sd = 0.03)) + rnorm(n)

lambdas <- 10^seq(1, 4, length.out = 6)
fold <- sample(rep_len(1:5, n))
errors <- matrix(0, 5, length(lambdas))
for (k in 1:5) {
  train <- X[fold != k, ]
  test <- X[fold == k, ]
  gram <- t(train) %*% train
  moment <- t(train) %*% y[fold != k]
  for (j in seq_along(lambdas)) {
    beta <- solve(gram + lambdas[j] * diag(p), moment)
    errors[k, j] <- mean((y[fold == k] - test %*% beta)^2)
  }
}
result <- list(errors, lambdas[which.min(colMeans(errors))])
