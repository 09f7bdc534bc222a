# Classical multidimensional scaling, and a hierarchical clustering of the same distances.
set.seed(1)
n <- 4000
p <- 400
X <- matrix(rnorm(n * 3), n) %*% matrix(rnorm(3 * p), 3) + matrix(rnorm(n * p), n)

d <- dist(scale(X))
map <- cmdscale(d, k = 3, eig = TRUE)
groups <- cutree(hclust(d, "ward.D2"), 8)
result <- list(abs(map$points), map$GOF, groups)
