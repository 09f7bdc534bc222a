# Products from R matrices to an R result, and the kernels alone.

source("bench/common.R")

n <- scaled(8192)
half <- scaled(4096)
deep <- list(c(scaled(1e5), scaled(1000)), c(scaled(2e6), 50))

square_peer <- function(n) {
  c(sprintf("a = normal(%d, %d); b = normal(%d, %d)", n, n, n, n),
    "(cp.asarray(a) @ cp.asarray(b).T).get()")
}
deep_peer <- function(shape) {
  c(sprintf("a = normal(%d, %d)", shape[1], shape[2]), "(lambda g: g.T @ g)(cp.asarray(a)).get()")
}
cublas <- function(type) {
  c(paste0("torch.backends.cuda.matmul.allow_tf32 = False; ",
           sprintf("g = torch.randn(%d, %d, device='cuda', dtype=torch.%s)", n, n, type)),
    "g @ g.T")
}
pipelined <- function(edge) {
  check <- "assert np.allclose(f(a, b)[-9:], a[-9:] @ b.T)"
  c(sprintf("f = pipelined.Product(%d, %d); %s", n, edge, check), "f(a, b)")
}
host_to_host <- c("large", "coarse", "fine", "medium", "ragged", "deep1", "deep2")
peers <- time_peers(paused = host_to_host, list(
  large = square_peer(n), coarse = pipelined(n %/% 4), fine = pipelined(n %/% 8),
  medium = square_peer(half),
  ragged = c(
    sprintf("a = normal(%d, %d); b = normal(%d, %d)", half + 1, half - 3, half - 3, half + 3),
    "(cp.asarray(a) @ cp.asarray(b)).get()"
  ),
  deep1 = deep_peer(deep[[1]]), deep2 = deep_peer(deep[[2]]),
  f64 = cublas("float64"), f32 = cublas("float32")
))

# The error of some rows of X %*% t(W).
sampled_error <- function(Y, X, W) {
  rows <- unique(round(seq(1, nrow(X), length.out = 32)))
  relative_error(Y[rows, ], tcrossprod(X[rows, , drop = FALSE], W))
}

show_machine()
W <- normal_matrix(n, n)
X <- normal_matrix(n, n)
if (file.exists("/proc/self/clear_refs")) {
  invisible(ggml_matmul(1, 1, device = 0))
  invisible(gc())
  cat("5", file = "/proc/self/clear_refs")
  before <- resident_mib("VmRSS")
  Y <- ggml_vulkan_split_mul_mat(W, X, device_ids = 0)
  cat(sprintf(
    "Host memory beyond inputs, result and an open device: %.0f MiB\n",
    resident_mib("VmHWM") - before - 8 * n^2 / 2^20
  ))
}
product <- function(prec = "f64") ggml_vulkan_split_mul_mat(W, X, device_ids = 0, prec = prec)
double <- time_paused(Y <- product())
show_row(paste0(n, "^2"), double, "CuPy", peers[["large"]], sampled_error(Y, X, W))
show_row(paste0(n, "^2"), double, "pipelined", min(peers[c("coarse", "fine")]))
seconds <- time_paused(Y <- product("f32"))
show_row(paste0(n, "^2, f32"), seconds, "f64", double, sampled_error(Y, X, W))
Y <- NULL
warm <- time_it(product())
seconds <- time_paused(product(), idle = 2 * pause)
show_row(paste0(n, "^2 after twice the pause"), seconds, "warm", warm)
withr::with_options(list(ggmlvk.hold_clocks = FALSE), {
  seconds <- time_paused(product(), 1L, 2 * pause)
  show_row("The same with ggmlvk.hold_clocks = FALSE", seconds, "warm", warm)
})
part <- W[, seq_len(n %/% 8)]
seconds <- time_paused(product(), 5L, 0, function() crossprod(part))
show_row(paste0(n, "^2 straight after the BLAS"), seconds, "warm", warm)
show_profile(ggml_vulkan_split_mul_mat(W, X, device_ids = 0))

ggml_vulkan_shutdown()
invisible(ggml_vulkan_make_context(0L))
show_row(paste0(n, "^2, in a context with one queue"), time_paused(product()), "pipelined",
         min(peers[c("coarse", "fine")]))
ggml_vulkan_shutdown()
ggml_vulkan_initialize()

withr::with_options(list(ggmlvk.emulate = FALSE), for (prec in c("f64", "f32")) {
  w <- as_gpu_matrix(W, 0, prec)
  x <- as_gpu_matrix(X, 0, prec)
  seconds <- time_queued(tcrossprod(x, w))
  note <- sprintf("%.1f TFLOP/s, %s", 2e-12 * n^3 / seconds, ggml_vulkan_report()$kernel)
  show_row(paste("kernel alone,", prec), seconds, "cuBLAS", peers[[prec]],
           sampled_error(as.matrix(tcrossprod(x, w)), X, W), note)
})
rm(w, x)

W <- normal_matrix(half, half)
X <- normal_matrix(half, half)
even <- time_paused(Y <- ggml_vulkan_split_mul_mat(W, X, device_ids = 0))
show_row(paste0(half, "^2"), even, "CuPy", peers[["medium"]], sampled_error(Y, X, W))
show_row(paste0(half, "^2"), even, "base R", time_paused(tcrossprod(X, W)))

A <- normal_matrix(half + 1, half - 3)
B <- normal_matrix(half - 3, half + 3)
seconds <- time_paused(Y <- ggml_matmul(A, B, device = 0))
show_row(paste(half + 1, "x", half - 3, "x", half + 3), seconds, "CuPy", peers[["ragged"]],
         sampled_error(Y, A, t(B)), sprintf("%.2f of the even time", seconds / even))

for (i in 1:2) {
  A <- normal_matrix(deep[[i]][1], deep[[i]][2])
  seconds <- time_paused(Y <- ggml_crossprod(A, device = 0))
  show_row(paste("crossprod of", nrow(A), "x", ncol(A)), seconds, "CuPy",
           peers[[paste0("deep", i)]], relative_error(Y, crossprod(A)))
}

W <- normal_matrix(2048, 64)
X <- normal_matrix(4, 64)
seconds <- time_it(Y <- ggml_vulkan_split_mul_mat(W, X, device_ids = 0), 201L, collect = FALSE)
show_row("W 2048 x 64, X 4 x 64", seconds, "base R",
         time_it(tcrossprod(X, W), 201L, collect = FALSE, on_host = TRUE), sampled_error(Y, X, W))

A <- normal_matrix(2 * n, 2 * n)
free <- time_it(ggml_tcrossprod(A, A, device = 0), runs = 3L)
options(ggmlvk.memory_limit = 16 * n^2)
seconds <- time_it(Y <- ggml_tcrossprod(A, A, device = 0), runs = 3L)
show_row(sprintf("%d^2 within %.0f MiB", 2 * n, 16 * n^2 / 2^20), seconds, "no limit", free,
         sampled_error(Y, A, A))

# The variables say where the package, NVIDIA's driver and Mesa keep compiled shaders.
first_product <- function(call, is_cold) {
  code <- paste0(
    "library(ggmlvk); A <- matrix(0.5, ", half, ", ", half, "); ",
    "cat(system.time(", call, ")[[3]])"
  )
  run <- function(i) {
    folder <- withr::local_tempdir()
    variables <- c("R_USER_CACHE_DIR", "__GL_SHADER_DISK_CACHE_PATH", "MESA_SHADER_CACHE_DIR")
    caches <- paste0(variables, "=", folder)
    as.numeric(system2("Rscript", c("-e", shQuote(code)), stdout = TRUE, env = caches[is_cold]))
  }
  stats::median(vapply(1:3, run, 0))
}
title <- paste0("first product in a process, ", half, "^2, ")
show_row(paste0(title, "warm"), first_product("ggml_matmul(A, A, 0)", FALSE))
show_row(paste0(title, "cold"), first_product("ggml_matmul(A, A, 0)", TRUE))
show_row(paste0(title, "auto"), first_product("ggml_matmul(A, A)", FALSE))
