# A linear model with two crossed factors of many levels, and its table of coefficients.
set.seed(1)
n <- 40000
firms <- 900
months <- 240
data <- data.frame(
  firm = factor(sample(firms, n, replace = TRUE)),
  month = factor(sample(months, n, replace = TRUE)), age = runif(n, 20, 60), tenure = rexp(n)
)
data$wage <- with(data, rnorm(nlevels(firm))[firm] + 0.02 * age + 0.1 * tenure + rnorm(n))

fit <- lm(wage ~ age + I(age^2) + tenure + firm + month, data)
result <- list(coef(summary(fit))[, 1:2], anova(fit)[, "Sum Sq"], predict(fit, data[1:100, ]))
