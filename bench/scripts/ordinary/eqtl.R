# A scan of genotypes against expression, with covariates and a threshold by permutation.
set.seed(1)
m <- 800
snps <- 15000
genes <- 1000
G <- matrix(rbinom(m * snps, 2, rep(runif(snps, 0.25, 0.5), each = m)), m)
covariates <- cbind(1, matrix(rnorm(m * 8), m))
E <- 0.3 * G[, 1:genes] + rnorm(m * genes)

E <- apply(E, 2, function(e) qnorm(rank(e) / (m + 1)))
G <- scale(resid(lm(G ~ covariates - 1)))
E <- scale(resid(lm(E ~ covariates - 1)))
r <- crossprod(G, E) / (m - 1)
p <- 2 * pt(-abs(r * sqrt((m - 10) / (1 - r^2))), m - 10)
null <- replicate(10, apply(abs(crossprod(G, E[sample(m), ])), 2, max) / (m - 1))
result <- list(sum(p.adjust(p, "BH") < 0.05), mean(p), quantile(null, 0.95))
