# The help pages of the two ways to go further than ggml_accelerate() does by default.

#' Keep a script's large results on the GPU
#'
#' With `ggml_accelerate(resident = TRUE)`, a large matrix that an accelerated function returns to
#' the script stays on the GPU. So do the vectors of [eigen()] and [svd()], and a large `diag(n)`.
#' The [arithmetic, indexing and summaries][ggmlvk_matrix-methods] that follow then run there too,
#' and their results stay in the same way.
#'
#' Such a result behaves as the plain matrix. It prints and is saved as one, and becomes one as soon
#' as other code reads its cells. Only `class()` shows the difference, with the functions that read
#' or set the class, such as `inherits()`, `isS4()` and `class<-`.
#'
#' @section What does not stay:
#' * A small result, a single row or column, the result of [t()] on an ordinary matrix, a QR
#'   decomposition and a fitted model are ordinary R objects.
#' * A matrix that a long loop indexes, as with `x[i, j]`, becomes ordinary, since each such call
#'   takes tens of microseconds on a GPU.
#' * An ordinary matrix is copied to the GPU for each call, since C code may have changed it. If a
#'   loop uses `x` on every turn, write `x <- as_gpu_matrix(x)` before it.
#'
#' With `options(ggmlvk.device = "gpu")`, small and indexed matrices stay on the GPU as well.
#'
#' @section Forks and lost GPUs:
#' Before R forks, as [parallel::mclapply()] does, resident matrices are copied to main memory so
#' that the children can read them. They may take up to half of the free memory, or on macOS a
#' quarter of all memory.
#'
#' If the GPU is lost, say in a driver reset, so are the matrices that were on it alone. Using one
#' then raises an error of class `ggmlvk_error_device_lost`.
#'
#' @seealso [ggml_accelerate()], and [as_gpu_matrix()] to place a matrix yourself.
#' @examples
#' ggml_accelerate(resident = TRUE)
#' x <- matrix(rnorm(2000), 100)
#' strength <- abs(cor(x))^6
#' head(rowSums(strength))
#' ggml_accelerate(FALSE)
#' @name ggmlvk-resident
NULL

#' Run a script on the GPU with no edit
#'
#' On Linux, `gpu-Rscript` takes the place of `Rscript`. It calls [ggml_accelerate()] after your
#' `.Rprofile`, and also reaches the matrix work of compiled code. It is installed at
#' `system.file("bin", "gpu-Rscript", package = "ggmlvk")`, so link to that from a folder on your
#' `PATH`.
#'
#' ```sh
#' gpu-Rscript [--resident] [--packages=MASS,vegan] script.R [arguments]
#' ```
#'
#' The two options are the arguments of `ggml_accelerate()`.
#'
#' @section What it adds:
#' It preloads a BLAS and LAPACK, the libraries that R and compiled packages call for matrix work.
#' That serves `dgemm`, `dsyrk`, `dtrsm`, `dpotrf`, `dpotri`, `dgetrf`, `dgesv`, `dsyev`, `dsyevd`,
#' `dsyevr`, `dgesdd`, `dgeqrf`, `dgeqp3` and R's `dqrdc2` and `dqrls`. [ggml_vulkan_report()] and
#' [ggml_profile()] list such calls by those names.
#'
#' R also starts with room for a million small objects, so it collects garbage less often. Your own
#' `R_NSIZE` overrides that.
#'
#' @section Limits:
#' * Your own BLAS still gets small calls, calls from other threads and calls in forked children.
#'   It also gets back a routine's calls of a size at which the GPU keeps being the slower.
#' * Programs that the script starts do not inherit the library.
#' * A call that the library serves cannot be interrupted.
#' * R's `cor()`, `cov()` and `dist()` use no BLAS, so inside a package they still need
#'   `--packages`.
#' * Ubuntu's R calls its own `dqrdc2` directly, so `base::qr()` is not served there.
#' * Under a `ulimit -v` of less than a few GiB, the script runs on the CPU.
#'
#' @section In an interactive session:
#' Start R or RStudio with the library preloaded. Then call `ggml_accelerate()`, which your
#' `.Rprofile` may do.
#'
#' ```sh
#' blas=$(Rscript -e 'cat(system.file("lib", "libggmlvk_blas.so", package = "ggmlvk"))')
#' LD_PRELOAD=$blas R
#' LD_PRELOAD=$blas rstudio
#' ```
#'
#' @name gpu-Rscript
NULL
