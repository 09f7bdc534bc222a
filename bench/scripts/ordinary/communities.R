# Ecology: species' counts along a gradient, their ordination, clusters and a Mantel test.
library(vegan)
set.seed(1)
sites <- 2000
species <- 400
gradient <- runif(sites)
expected <- exp(1.5 - outer(gradient, runif(species), "-")^2 / 0.05 + rnorm(sites, sd = 0.3))
counts <- matrix(rnbinom(sites * species, size = 2, mu = expected), sites)

bray <- vegdist(decostand(counts, "hellinger"))
axes <- cmdscale(bray, k = 4, eig = TRUE)
groups <- cutree(hclust(bray, "average"), 4)
test <- mantel(bray, dist(gradient), permutations = 19)
result <- list(
  axes$eig[1:4], table(groups), test$statistic, test$perm, tapply(diversity(counts), groups, mean)
)
