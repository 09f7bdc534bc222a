# The speed and error of every precision and engine on resident matrices, beside cuBLAS.
# Errors are root mean squares over a corner of the result, relative to that of its cells, against
# the exact product of the factors as they are stored.

source("bench/common.R")
source("tests/testthat/helper-tensor.R")

n <- scaled(8192)
corner <- seq_len(min(n, 24))
A <- normal_matrix(n, n)
B <- normal_matrix(n, n)

torch_case <- function(type) {
  setup <- paste(
    "torch.backends.cuda.matmul.allow_tf32 = False;",
    "a, b = torch.randn(2, %d, %d, dtype=torch.%s, device='cuda')"
  )
  c(sprintf(setup, n, n, type), "a @ b")
}
cublas <- time_peers(lapply(c(f16 = "float16", f32 = "float32", f64 = "float64"), torch_case))

# The capability to hide, so that this card does what a lesser one would, and the emulate option.
runs <- list(
  list(mask = "", precs = names(cublas),
       wishes = list(ordinary = FALSE, forced = TRUE, chosen = NULL)),
  list(mask = "coopmat2", precs = c("f16", "f64"), wishes = list("without coopmat2" = TRUE)),
  list(mask = "coopmat", precs = "f64", wishes = list("without coopmat" = TRUE))
)

show_machine()
for (run in runs) {
  ggml_vulkan_shutdown()
  Sys.setenv(GGMLVK_TEST_MASK = run$mask)
  for (prec in run$precs) {
    stored <- lapply(list(A, B, A[corner, ], B[, corner]), as_gpu_matrix, device = 0L, prec = prec)
    a <- stored[[1]]
    b <- stored[[2]]
    exact <- exact_product(as.matrix(stored[[3]]), as.matrix(stored[[4]]))
    for (engine in names(run$wishes)) {
      options(ggmlvk.emulate = run$wishes[[engine]])
      seconds <- time_queued(a %*% b)
      result <- a %*% b
      kernel <- ggml_vulkan_report()$kernel
      found <- as.matrix(result[corner, corner])
      error <- sqrt(mean(((found - exact$high) - exact$low)^2) / mean(exact$high^2))
      rates <- 2e-12 * n^3 / c(seconds, cublas[[prec]])
      note <- sprintf("%.1f TFLOP/s, cuBLAS %.1f; %s", rates[1], rates[2], kernel)
      show_row(paste0(prec, " at ", n, ", ", engine), seconds, "cuBLAS", cublas[[prec]], error,
               note)
      if (engine == "chosen") {
        show_profile(a %*% b)
      }
    }
  }
}
