# A logistic regression with many predictors.
set.seed(1)
n <- 20000
p <- 800
X <- matrix(rnorm(n * p), n)
y <- rbinom(n, 1, plogis(X %*% rnorm(p, sd = 0.05)))

fit <- glm(y ~ X, family = binomial)
result <- list(coef(summary(fit))[, 1:2], deviance(fit), fitted(fit))
