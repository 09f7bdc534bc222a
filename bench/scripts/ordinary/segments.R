# Customer segments: k-means for an elbow plot, then silhouettes of a sample.
library(cluster)
set.seed(1)
m <- 24000
sampled <- 5000
x <- scale(matrix(rnorm(8 * 40), 8)[sample(8, m, TRUE), ] + rnorm(m * 40, sd = 2))

fits <- lapply(2:10, function(k) kmeans(x, k, iter.max = 50, nstart = 4))
some <- sample(m, sampled)
d <- dist(x[some, ])
widths <- sapply(fits, function(fit) mean(silhouette(fit$cluster[some], d)[, 3]))
result <- list(sapply(fits, `[[`, "tot.withinss"), widths)
