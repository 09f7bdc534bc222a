# Psychometrics: how many factors a questionnaire has, their loadings, and its reliability.
set.seed(1)
people <- 8000
items <- 240
loadings <- 0.6 * outer(rep_len(1:6, items), 1:6, "==") + 0.1
latent <- matrix(rnorm(people * 6), people) %*% t(loadings) + rnorm(people * items, sd = 0.8)
answers <- matrix(findInterval(latent, c(-1.2, -0.4, 0.4, 1.2)) + 1, people)

observed <- eigen(cor(answers), only.values = TRUE)$values
by_chance <- replicate(10, eigen(cor(matrix(rnorm(people * items), people)))$values)
factors <- sum(observed > apply(by_chance, 1, quantile, 0.95))
fit <- factanal(answers, factors, scores = "regression")
alpha <- function(x) ncol(x) / (ncol(x) - 1) * (1 - sum(apply(x, 2, var)) / var(rowSums(x)))
resampled <- replicate(50, alpha(answers[sample(people, replace = TRUE), ]))
result <- list(factors, fit$uniquenesses, quantile(resampled, c(0.025, 0.975)))
