# A methylation array, by apply(): quantile normalisation, a filter, and a test for each probe.
set.seed(1)
p <- 50000
m <- 300
case <- gl(2, 1, m) == 1
beta <- matrix(rbeta(p * m, 2, 5), p)

x <- log2(beta / (1 - beta))
target <- rowMeans(apply(x, 2, sort))
x <- apply(x, 2, function(a) target[rank(a, ties.method = "first")])
x <- sweep(x, 1, apply(x, 1, median))
spread <- apply(x, 1, sd)
x <- x[spread > median(spread), ]
pv <- apply(x, 1, function(a) t.test(a[case], a[!case])$p.value)
result <- list(mean(pv), min(p.adjust(pv, "BH")), mean(spread))
