# Nearest neighbours, from R's data to R's result.

source("bench/common.R")
show_machine()
set.seed(1)

# Rows that are all different, which normal_matrix() does not promise.
points <- function(rows, cols) matrix(stats::rnorm(rows * cols), rows)

# The largest error in the distances of a few rows, or Inf if they have other neighbours.
sample_error <- function(found, x) {
  by_column <- t(x)
  max(vapply(sample(nrow(x), 5L), function(row) {
    distances <- replace(sqrt(colSums((by_column - x[row, ])^2)), row, Inf)
    nearest <- order(distances)[seq_len(ncol(found$idx))]
    is_wrong <- any(nearest != found$idx[row, ])
    if (is_wrong) Inf else relative_error(found$dist[row, ], distances[nearest])
  }, 0))
}

describe <- function(x, what = "") sprintf("ggml_knn, %d x %d, k = 20%s", nrow(x), ncol(x), what)

x <- points(scaled(1e5), 50)
peer <- time_peers(list(torch = c(
  sprintf("x = np.random.default_rng(1).standard_normal((%d, 50))", nrow(x)),
  paste(
    "(lambda g: [torch.cat(part).cpu() for part in zip(*(",
    "torch.cdist(rows, g).topk(21, largest=False) for rows in g.split(8192)))])",
    "(torch.from_numpy(x).cuda())"
  )
)))
seconds <- time_it(found <- ggml_knn(x, 20), runs = 5L)
show_row(describe(x), seconds, "PyTorch", peer, sample_error(found, x), ggml_vulkan_report()$route)
show_profile(ggml_knn(x, 20))
for (method in c("cosine", "manhattan")) {
  show_row(describe(x, paste0(", ", method)), time_it(ggml_knn(x, 20, method = method), runs = 1L))
}
tied <- (x[, 1:10] > 0) + 0
show_row(describe(tied, ", 0 or 1"), time_it(ggml_knn(tied, 20), runs = 1L))

x <- x[seq_len(scaled(1e4)), ]
seconds <- time_it(found <- ggml_knn(x, 20), runs = 3L)
on_host <- time_it(ggml_knn(x, 20, device = "cpu"), runs = 1L, on_host = TRUE)
show_row(describe(x), seconds, "threads", on_host)
if (requireNamespace("FNN", quietly = TRUE)) {
  in_fnn <- system.time(expected <- FNN::get.knn(x, 20))[["elapsed"]]
  show_row(describe(x), seconds, "FNN", in_fnn, relative_error(found$dist, expected$nn.dist))
}

x <- points(scaled(1e6), 50)
options(ggmlvk.memory_limit = 4 * 2^30)
invisible(.Call(ggmlvk:::wrap__device_usage, TRUE))
seconds <- system.time(found <- ggml_knn(x, 20, device = "gpu"))[["elapsed"]]
peak <- max(.Call(ggmlvk:::wrap__device_usage, FALSE)$peak)
note <- sprintf("%.0f MiB of the device", peak / 2^20)
show_row(describe(x), seconds, error = sample_error(found, x), note = note)
