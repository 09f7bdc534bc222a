# Crossed random effects, as in psycholinguistics. The time is all in lme4's compiled code.
library(Matrix)
library(lme4)
set.seed(1)
m <- 60000
s <- 1500
i <- 700
d <- data.frame(subject = sample(s, m, TRUE), item = sample(i, m, TRUE), x = rnorm(m))
d$y <- with(
  d, rnorm(s)[subject] + rnorm(i)[item] + (0.5 + rnorm(s, sd = 0.5)[subject]) * x + rnorm(m)
)

fit <- lmer(y ~ x + (x | subject) + (1 | item), d)
result <- list(fixef(fit), sigma(fit), logLik(fit))
