# Epidemiology: a treatment's effect in a registry, by propensity weights and the bootstrap.
set.seed(1)
patients <- 60000
registry <- data.frame(
  age = rnorm(patients, 60, 12), sex = rbinom(patients, 1, 0.5), visits = rpois(patients, 3),
  hospital = factor(sample(60, patients, TRUE)), history = matrix(runif(patients * 20), patients)
)
risk <- with(registry, 0.03 * (age - 60) + 0.3 * sex + 0.1 * visits + rnorm(60, sd = 0.4)[hospital])
registry$treated <- rbinom(patients, 1, plogis(risk - 1))
died <- rbinom(patients, 1, plogis(risk - 2 - 0.4 * registry$treated))

effect <- function(rows) {
  data <- registry[rows, ]
  score <- fitted(glm(treated ~ ., binomial, data))
  weights <- ifelse(data$treated == 1, 1 / score, 1 / (1 - score))
  weights <- pmin(weights, quantile(weights, 0.99))
  coef(lm(died[rows] ~ data$treated, weights = weights))[[2]]
}
resampled <- replicate(5, effect(sample(patients, replace = TRUE)))
result <- list(effect(seq_len(patients)), sd(resampled))
