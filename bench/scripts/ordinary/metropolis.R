# Pharmacology: a dose-response curve by Metropolis's method, one number at a time.
set.seed(1)
turns <- 400000
dose <- log(c(0.5, 1, 2, 4, 8, 16))
cured <- c(2, 5, 9, 14, 17, 19)
log_posterior <- function(a, b) {
  sum(dbinom(cured, 20, pnorm(a + b * dose), log = TRUE)) + sum(dnorm(c(a, b), 0, 10, log = TRUE))
}

a <- b <- 0
current <- log_posterior(a, b)
median_dose <- numeric(turns)
for (i in seq_len(turns)) {
  new_a <- rnorm(1, a, 0.2)
  new_b <- rnorm(1, b, 0.15)
  proposed <- log_posterior(new_a, new_b)
  if (log(runif(1)) < proposed - current) {
    a <- new_a
    b <- new_b
    current <- proposed
  }
  median_dose[i] <- exp(-a / b)
}
result <- list(quantile(median_dose[-(1:(turns / 10))], c(0.025, 0.5, 0.975)))
