# Splits one product over all devices, and prints the devices, the time and the error. Then
# profiles an unchanged analysis.

library(ggmlvk)

ids <- seq_len(ggml_vulkan_device_count()) - 1L
if (length(ids) == 0) {
  ggml_vulkan_status()
  quit(status = 1)
}
caps <- lapply(ids, ggml_vulkan_device_caps)
prec <- if (all(vapply(caps, `[[`, NA, "fp64"))) "f64" else "f32"
n <- if (all(vapply(caps, `[[`, "", "type") == "software")) 512 else 4096

set.seed(1)
W <- matrix(rnorm(n * n), n)
X <- matrix(rnorm(n * n), n)
multiply <- function() ggml_vulkan_split_mul_mat(W, X, device_ids = ids, prec = prec)
first <- system.time(multiply())[["elapsed"]]
second <- system.time(Y <- multiply())[["elapsed"]]
bands <- ggml_vulkan_report()$bands

# Every column and a sample of the rows: R's reference BLAS would take a minute over all of them.
rows <- sample(n, 256)
reference <- tcrossprod(X[rows, ], W)
error <- max(abs(Y[rows, ] - reference)) / max(abs(reference))

cat(sprintf("X %%*%% t(W) for two %d x %d matrices, in %s\n", n, n, prec))
cat(sprintf(
  "  device %d, %s: rows %d to %d of W\n",
  bands$device, vapply(bands$device, ggml_vulkan_device_description, ""),
  bands$row_low + 1, bands$row_high
), sep = "")
cat(sprintf("Time:  %.3f s (%.3f s for the first call, which compiles kernels)\n", second, first))
cat(sprintf("Error: %.1e of the largest entry, against base R\n", error))


is_software <- n == 512
n <- if (is_software) 200 else 4000
cat("\ntools/demo-analysis.R with", n, "rows, after ggml_accelerate(resident = TRUE)\n")
# The package would rightly never choose a software device.
if (is_software) options(ggmlvk.device = "gpu")
ggml_accelerate(resident = TRUE)
print(ggml_profile(source("tools/demo-analysis.R")))

ggml_vulkan_shutdown()
stopifnot(error < c(f64 = 1e-12, f32 = 1e-4)[[prec]])
