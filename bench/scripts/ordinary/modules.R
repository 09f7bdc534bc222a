# Gene modules: a soft threshold, the topological overlap, a tree, and each module's eigengene.
set.seed(1)
m <- 300
genes <- 5000
hub <- matrix(rnorm(m * 15), m)
x <- hub[, sample(15, genes, TRUE)] * rep(runif(genes, 0.3, 1.5), each = m) + rnorm(m * genes)

S <- abs(cor(x))
k <- sapply(c(2, 4, 6, 8), function(power) mean(colSums(S^power) - 1))
A <- S^6
diag(A) <- 0
degree <- rowSums(A)
tom <- (A %*% A + A) / (outer(degree, degree, pmin) + 1 - A)
diag(tom) <- 1
tree <- hclust(as.dist(1 - tom), "average")
module <- cutree(tree, 15)
me <- sapply(1:15, function(j) svd(scale(x[, module == j, drop = FALSE]), 1, 0)$u)
result <- list(k, mean(tree$height), mean(abs(cor(x, me))))
