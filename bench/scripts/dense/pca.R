# Principal components of expression data, and clusters of the samples' scores.
set.seed(1)
n <- 8000
p <- 2500
group <- sample(5, n, replace = TRUE)
X <- matrix(rnorm(5 * p), 5)[group, ] + matrix(rnorm(n * p), n)

pca <- prcomp(X, scale. = TRUE)
explained <- summary(pca)$importance[3, 1:20]
clusters <- kmeans(pca$x[, 1:4], pca$x[match(1:5, group), 1:4])$cluster
result <- list(pca$sdev, explained, abs(pca$x[, 1:4]), clusters)
