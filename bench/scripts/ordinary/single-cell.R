# Single cells: sparse counts, their variable genes, components, neighbours and clusters.
library(Matrix)
library(irlba)
library(FNN)
set.seed(1)
cells <- 12000
genes <- 4000
variable <- 2000
type <- sample(12, cells, TRUE)
mu <- rgamma(genes, 0.4, 2) * matrix(exp(rnorm(genes * 12, sd = 0.7)), genes) + 0.02
counts <- Matrix(matrix(rpois(genes * cells, mu[, type]), genes), sparse = TRUE)

x <- log1p(counts %*% Diagonal(x = 1e4 / colSums(counts)))
top <- order(rowMeans(x^2) - rowMeans(x)^2, decreasing = TRUE)[1:variable]
z <- scale(t(as.matrix(x[top, ])))
z[z > 10] <- 10
pca <- irlba(z, nv = 20)
pcs <- pca$u %*% diag(pca$d)
nn <- get.knn(pcs, k = 20)
A <- sparseMatrix(rep(1:cells, 20), c(nn$nn.index), x = 1, dims = c(cells, cells))
result <- list(
  pca$d[1:10], mean(nn$nn.dist), mean(tcrossprod(A)@x), kmeans(pcs, 12, 50, 5)$tot.withinss
)
