# Sparse counts in a few clusters, from R's data to R's result: products, and irlba().

source("bench/common.R")
show_machine()
invisible(loadNamespace("Matrix"))

# A column has one entry at a random place in each run of twenty rows. The mean
# of a count depends on its row and on its column's cluster.
clustered_counts <- function(rows, cols, clusters = 8L) {
  each <- as.integer(rows %/% 20)
  entries <- each * cols
  recycled <- function(draw) rep_len(draw(min(entries, 2000003)), entries)
  i <- 20L * (seq_len(each) - 1L) + recycled(function(n) sample.int(20L, n, TRUE) - 1L)
  means <- matrix(stats::rgamma(rows * clusters, 0.5, 0.25), rows)
  offsets <- as.integer(rows) * (sample.int(clusters, cols, TRUE) - 1L) + 1L
  x <- 1 + floor(means[i + rep(offsets, each = each)] * recycled(stats::rexp))
  methods::new("dgCMatrix", i = i, p = each * (0:cols), x = x, Dim = as.integer(c(rows, cols)))
}

set.seed(1)
x <- clustered_counts(scaled(10000), scaled(50000))
right <- normal_matrix(ncol(x), 50)
left <- normal_matrix(nrow(x), 50)

# CuPy gets the same matrix, in the host's memory.
stem <- tempfile()
for (slot in c("x", "i", "p")) writeBin(attr(x, slot), paste0(stem, slot))
setup <- paste0(
  "import cupyx.scipy.sparse as sp; ",
  sprintf("m, n, stem = %d, %d, '%s'; ", nrow(x), ncol(x), stem),
  "parts = [np.fromfile(stem + s, t) for s, t in zip('xip', ('f8', 'i4', 'i4'))]; ",
  "right, left = (np.asfortranarray(normal(k, 50)) for k in (n, m))"
)
uploaded <- "sp.csc_matrix(tuple(map(cp.asarray, parts)), shape=(m, n))"
peers <- time_peers(list(
  right = c(setup, sprintf("(%s @ cp.asarray(right)).get()", uploaded)),
  left = c("pass", sprintf("(%s.T @ cp.asarray(left)).get()", uploaded))
))
unlink(paste0(stem, c("x", "i", "p")))

size <- sprintf("%d x %d", nrow(x), ncol(x))
compare <- function(work, f, y, expected, peer) {
  seconds <- time_it(f(x, y))
  error <- relative_error(f(x, y)[, 1:2], as.matrix(expected))
  show_row(paste(work, size), seconds, "CuPy", peer, error, ggml_vulkan_report()$route)
  show_profile(f(x, y, "gpu"))
  on_threads <- time_it(f(x, y, "cpu"), runs = 3L, on_host = TRUE)
  show_row("  the same on the threads", on_threads, "CuPy", peer)
}
compare("Sparse by 50 columns,", ggml_matmul, right, x %*% right[, 1:2], peers[["right"]])
compare("Its transpose by 50,", ggml_crossprod, left, Matrix::crossprod(x, left[, 1:2]),
        peers[["left"]])

# irlba itself runs once.
centres <- Matrix::colMeans(x)
decompose <- function(f) {
  set.seed(2)
  f(x, nv = 50, center = centres)
}
library(irlba)
ggml_accelerate()
seconds <- time_it(found <- decompose(irlba), runs = 3L)
note <- sprintf("%d products, %s", found$mprod, ggml_vulkan_report()$route)
show_row(paste("irlba(nv = 50), centred,", size), seconds, note = note)
started <- now()
expected <- decompose(asNamespace("irlba")$irlba)
in_irlba <- now() - started
signs <- sign(colSums(found$v * expected$v))
error <- relative_error(found$v * rep(signs, each = ncol(x)), expected$v)
note <- sprintf("%d products, %d signs agree", expected$mprod, sum(signs > 0))
show_row("  against irlba", seconds, "irlba", in_irlba, error, note)
