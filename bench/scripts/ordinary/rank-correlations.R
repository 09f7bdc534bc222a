# Metabolomics: Spearman's correlations with missing values, and Kendall's for a few.
set.seed(1)
m <- 1000
p <- 1200
chosen <- 150
x <- exp(matrix(rnorm(m * 5), m) %*% matrix(rnorm(5 * p, sd = 0.4), 5) + rnorm(m * p))

tau <- cor(x[, 1:20], method = "kendall")
rho <- cor(x, method = "spearman")
x[sample(m * p, m * p / 20)] <- NA
r <- cor(log(x), use = "pairwise.complete.obs")
few <- cor(x[, 1:chosen], method = "spearman", use = "pairwise.complete.obs")
tree <- hclust(as.dist(1 - r), "ward.D2")
result <- list(mean(abs(tau)), mean(abs(rho)), mean(abs(r)), mean(abs(few)), max(tree$height))
