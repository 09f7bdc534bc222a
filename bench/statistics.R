# Correlations, distances and a truncated SVD, from an R matrix to an R result.

source("bench/common.R")
show_machine()

# Base R's slow routines run once, and their result checks ours.
timed <- function(code) {
  started <- now()
  value <- code
  list(value = value, seconds = now() - started)
}

label <- function(work, x) sprintf("%s %d x %d", work, nrow(x), ncol(x))

rows <- scaled(1e5)
cols <- scaled(1000)
points <- scaled(5000)
k <- 20L
from_numpy <- function(rows, cols, code) c(sprintf("x = normal(%d, %d)", rows, cols), code)
cupy <- time_peers(paused = c("cor", "dist", "svd"), list(
  cor = from_numpy(rows, cols, "cp.corrcoef(cp.asarray(x), rowvar=False).get()"),
  # CuPy's own pdist needs another library. Products are quick, but cancel for near rows.
  dist = from_numpy(points, 200, paste(
    "(lambda x: (lambda s: cp.sqrt(cp.maximum(s[:, None] + s - 2 * x @ x.T, 0))",
    "[cp.triu_indices(len(x), 1)])((x * x).sum(1)))(cp.asarray(x)).get()"
  )),
  svd = c(
    sprintf(
      "x = normal(%d, %d); x /= 1 + np.arange(len(x.T)); import cupyx.scipy.sparse.linalg as s",
      rows, 2 * cols
    ),
    sprintf("[part.get() for part in s.svds(cp.asarray(x), %d)]", k)
  )
))

x <- normal_matrix(rows, cols)
gpu_cor <- function(x, ...) as.matrix(cor(as_gpu_matrix(x), ...))
some <- seq_len(min(cols, 20))
error <- relative_error(gpu_cor(x)[some, some], cor(x[, some]))
show_row(label("cor", x), time_paused(gpu_cor(x)), "CuPy", cupy[["cor"]], error)

x <- x[seq_len(rows %/% 10), ]
seconds <- time_paused(gpu_cor(x))
base <- timed(cor(x))
show_row(label("cor", x), seconds, "base R", base$seconds, relative_error(gpu_cor(x), base$value))

x <- normal_matrix(points, 200)
seconds <- time_paused(dist(as_gpu_matrix(x)))
found <- dist(as_gpu_matrix(x))
base <- timed(dist(x))
show_row(label("dist", x), seconds, "base R", base$seconds, relative_error(found, base$value))
show_row(label("dist", x), seconds, "CuPy", cupy[["dist"]], note = "CuPy by products")
show_profile(dist(as_gpu_matrix(x)))

# An unchanged script's `call` on `x`, against base R's. If base R gets only `some` of the columns
# for a correlation, its time is scaled by the number of pairs, over each of which it takes as long.
show_masked <- function(work, call, x, some = ncol(x)) {
  base <- timed(eval(call, list(x = x[, seq_len(some)]), asNamespace("stats")))
  ggml_accelerate()
  on.exit(ggml_accelerate(FALSE))
  seconds <- time_paused(found <- eval(call, list(x = x), globalenv()))
  note <- ggml_vulkan_report()$route
  if (some < ncol(x)) {
    found <- found[seq_len(some), seq_len(some)]
    note <- sprintf("%s; base R scaled from %d columns", note, some)
  }
  in_base_r <- base$seconds * choose(ncol(x) + 1, 2) / choose(some + 1, 2)
  show_row(label(work, x), seconds, "base R", in_base_r, relative_error(found, base$value), note)
}

x <- normal_matrix(scaled(2000), 50)
show_masked("Kendall", quote(cor(x, method = "kendall")), x, some = 16L)
x <- normal_matrix(scaled(1000), 150)
x[sample(length(x), length(x) %/% 20)] <- NA
show_masked("pairwise Spearman", quote(cor(x, use = "pairwise", method = "spearman")), x)
x <- pmax(normal_matrix(scaled(2000), 200), 0)
show_masked("dist, canberra", quote(dist(x, "canberra")), x)
show_masked("dist, binary", quote(dist(x, "binary")), x > 0)

# Singular value j is close to 1 / j of the first.
x <- normal_matrix(rows, 2 * cols)
for (j in seq_len(ncol(x))) {
  x[, j] <- x[, j] / j
}
# Both stop when the residuals are below `tol` times the first value. These are their defaults.
for (tol in c(1e-5, 1e-10)) {
  work <- label(sprintf("ggml_svd, k 20, tol %g,", tol), x)
  seconds <- time_paused(found <- ggml_svd(x, k, tol))
  if (requireNamespace("irlba", quietly = TRUE)) {
    base <- timed(irlba::irlba(x, k, tol = tol))
    show_row(work, seconds, "irlba", base$seconds, relative_error(found$d, base$value$d))
  }
}
show_row(work, seconds, "CuPy", cupy[["svd"]], note = "svds")
show_profile(ggml_svd(x, k))
