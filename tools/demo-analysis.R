# An analysis in plain R, for tools/demo to run unchanged.
set.seed(1)
X <- matrix(rnorm(n * n / 2), n)
y <- drop(X %*% rnorm(n / 2)) + rnorm(n)
fit <- lm(y ~ X)
pca <- prcomp(X, rank. = 2)
K <- exp(-as.matrix(dist(X))^2 / n)
alpha <- solve(K + diag(n), y)
middle <- median(K)
