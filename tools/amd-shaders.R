# Runs the products for which an AMD card gets other tiles than a software device does, so that the
# stand-in loader saves their shaders in the folder GGMLVK_TEST_SHADERS.

Sys.setenv(GGMLVK_TEST_AMD = "1")
dyn.load(Sys.getenv("GGMLVK_TEST_STAND_IN"))
library(ggmlvk)
stopifnot(ggml_vulkan_device_caps(0)$vendor == "AMD")

whole <- function(rows, cols) matrix(as.double(sample(9, rows * cols, TRUE)), rows)

# The shapes of a large result, a middling one, and those with few columns or few rows.
shapes <- list(c(640, 640), c(64, 64), c(640, 16), c(640, 32), c(32, 640))
for (prec in c("f64", "f32", "f16")) {
  for (shape in shapes) {
    A <- whole(shape[1], 16)
    B <- whole(16, shape[2])
    found <- as_gpu_matrix(A, 0L, prec) %*% as_gpu_matrix(B, 0L, prec)
    stopifnot(ggml_vulkan_report()$route == "gpu")
    cat(prec, ggml_vulkan_report()$kernel, "\n")
    stopifnot(identical(as.matrix(found), A %*% B))
  }
  A <- whole(640, 16)
  x <- as_gpu_matrix(A, 0L, prec)
  stopifnot(
    identical(as.matrix(tcrossprod(x)), tcrossprod(A)),
    identical(as.matrix(crossprod(t(x))), tcrossprod(A))
  )
}

# Emulated doubles have their own tiles on a discrete card.
options(ggmlvk.emulate = TRUE)
stopifnot(identical(ggml_tcrossprod(A, device = 0L), tcrossprod(A)))
cat(ggml_vulkan_report()$kernel, "\n")
