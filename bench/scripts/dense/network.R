# A co-expression network: soft thresholding, topological overlap, and its hubs.
set.seed(1)
samples <- 600
genes <- 7000
module <- sample(12, genes, replace = TRUE)
X <- matrix(rnorm(samples * 12), samples)[, module] + matrix(rnorm(samples * genes), samples)

similarity <- abs(cor(X))
connectivity <- sapply(c(2, 4, 6), function(power) mean(rowSums(similarity^power)))
A <- similarity^6
diag(A) <- 0
k <- rowSums(A)
overlap <- (A %*% A + A) / (outer(k, k, pmin) + 1 - A)
result <- list(connectivity, rowMeans(overlap), order(k, decreasing = TRUE)[1:20])
