# Whether the host's memory levels off in a long loop of small products on two devices.

source("bench/common.R")
show_machine()

ids <- if (ggml_vulkan_device_count() > 1L) 0:1 else c(0L, 0L)
W <- normal_matrix(64, 8)
X <- normal_matrix(4, 8)
w <- as_gpu_matrix(W, ids)
x <- as_gpu_matrix(X, 0)
steps <- scaled(50000)
for (round in 1:8) {
  for (step in seq_len(steps)) {
    if (step %% 2L) ggml_vulkan_split_mul_mat(W, X, device_ids = ids) else tcrossprod(w, x)
  }
  cat(sprintf("After %7.0f products: %5.0f MiB\n", round * steps, resident_mib("VmRSS")))
}
