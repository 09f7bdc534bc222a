#' Run an unchanged script on the GPU and on all cores
#'
#' Put `ggmlvk::ggml_accelerate()` at the top of a script. Its calls on large data then run on the
#' GPU, or on all the cores of the CPU, wherever that is expected to be faster. Everything else runs
#' as before. With no GPU, one message says so, and the cores still help. On Linux, `gpu-Rscript`
#' needs no edit at all.
#'
#' @section What runs on the GPU:
#' `r listed_functions(function(op) length(op$args) && !is_adapter(op) && !op$on_threads)`.
#'
#' So does each function of base R and stats that leads to one of those, such as [lm()], [glm()],
#' [aov()], [predict()], [prcomp()], [cmdscale()], [factanal()], [det()] and [kappa()], and each S4
#' generic that has one as its default. [eigen()] must be given a symmetric matrix.
#'
#' Results are base R's objects, with its signs, ties, errors and warnings. They differ by rounding,
#' as they do with another BLAS. Rounding also decides between tied pivots, and for about one
#' eigenvector in twenty of a large matrix it decides the sign, in base R as here.
#'
#' The GPU starts in the background when the script first has large data.
#' `options(ggmlvk.device = "gpu")` sends every such call to the GPU, whatever its size, and with
#' `options(ggmlvk.strict = TRUE)` a call that cannot go there is an error. [ggml_profile()] shows
#' where each call ran, and what would help the rest.
#'
#' @section What runs on the CPU's threads:
#' `r listed_functions(function(op) op$on_threads)`.
#'
#' These give R's very bits, and leave R's `.Random.seed`, with any number of threads. Only the
#' Fourier transforms differ, by rounding. R's own code gets any call that is not listed here.
#'
#' * Draws need the default kinds of [RNGkind()]. The mean must be below 10 in `rpois()`, and below
#'   30 in `rbinom()`, for the rarer outcome. `sample()` needs `replace = TRUE` and no `prob`.
#' * Orders need plain numbers or logicals. Partial sorting, random ties and Hommel's method are
#'   R's.
#' * `apply()` needs one margin of a matrix. Its function must be one of those that order numbers,
#'   or `sum`, `mean`, `sd`, `var`, `min`, `max` or `range`, as in `apply(x, 2, quantile, 0.9)`.
#' * Fourier transforms need finite values.
#'
#' @section Other packages' functions:
#' These have *adapters*, which return the package's own object, with its ties, signs, warnings and
#' use of random numbers: `r listed_functions(is_adapter)`.
#'
#' An adapter serves the bare name, such as `vegdist()`, once its package is attached. If `packages`
#' names that package, it serves `vegan::vegdist()` too. A package that `packages` names also
#' reaches the adapters of the functions that it has or imports. Arguments and versions that an
#' adapter does not know go to the package's own code, and [ggml_vulkan_report()] gives the reason.
#'
#' @section How it works, and what it misses:
#' An environment at the front of the search path holds *masks*: copies of those functions that ask
#' whether the GPU would be faster, and otherwise go on with R's own code. They stay in front when
#' [library()] attaches another package. If that package gives a name another meaning, as proxy does
#' with `dist()`, its function is used, and only an adapter accelerates that. A copy is
#' [identical()] to its original, and follows it when that is traced or replaced. Only the masks of
#' primitives, such as `%*%`, print as something else.
#'
#' The masks do not reach:
#' * `pkg::f()`, including `base::solve()` and `stats::lm()`, but for those adapters.
#' * Other packages' functions, unless `packages` names them. Even then they miss compiled code, and
#'   the methods of `print()`, `summary()` and `plot()`.
#' * `%*%` in a function that R compiled before this call. R compiles a function when it is called
#'   for the second time, and a loop at the top level as it starts.
#'
#' `gpu-Rscript` reaches the products and decompositions in all of these.
#'
#' @section Resident results:
#' With `resident = TRUE`, a large matrix that a mask returns to the script stays on the GPU as a
#' [resident matrix][as_gpu_matrix], and so do the vectors of [eigen()] and [svd()] and a large
#' `diag(n)`. The arithmetic that follows then runs there too, as do
#' `r listed_functions(function(op) !length(op$args) || op$name == "apply")`.
#'
#' Such a result behaves as the plain matrix, and becomes one when other code reads it. Only
#' `class()` shows the difference, with the functions that read or set the class, such as
#' `inherits()` and `isS4()`.
#'
#' * A small result, a single row or column, the result of [t()] on an ordinary matrix, a QR
#'   decomposition and a fitted model are ordinary R objects. So is a matrix that a long loop has
#'   indexed, since that takes tens of microseconds on a GPU. With `options(ggmlvk.device = "gpu")`,
#'   small and indexed matrices stay on the GPU as well.
#' * An ordinary matrix is copied to the GPU for each call, since C code may have changed it. Use
#'   [as_gpu_matrix()] on one that a loop uses on every turn.
#' * Before R forks, as [parallel::mclapply()] does, resident matrices are copied to main memory so
#'   that the children can read them. They may take up to half of the free memory, or on macOS a
#'   quarter of all memory.
#' * If the GPU is lost, say in a driver reset, so are the matrices that were on it alone. Using one
#'   then raises an error of class `ggmlvk_error_device_lost`.
#'
#' @section gpu-Rscript:
#' On Linux, the script at `system.file("bin", "gpu-Rscript", package = "ggmlvk")` takes the place
#' of `Rscript`. Link to it from a folder on your `PATH`.
#'
#' ```sh
#' gpu-Rscript [--resident] [--packages=MASS,vegan] script.R [arguments]
#' ```
#'
#' It calls `ggml_accelerate()` after your `.Rprofile`. It also preloads a BLAS and LAPACK, the
#' libraries that R and compiled packages call for matrix work. That serves `dgemm`, `dsyrk`,
#' `dtrsm`, `dpotrf`, `dpotri`, `dgetrf`, `dgesv`, `dsyev`, `dsyevd`, `dsyevr`, `dgesdd`, `dgeqrf`,
#' `dgeqp3` and R's `dqrdc2` and `dqrls`. [ggml_vulkan_report()] and [ggml_profile()] list such
#' calls by those names.
#'
#' Your own BLAS still gets small calls, calls from other threads and calls in forked children.
#' Programs that the script starts do not inherit the library. A call that it serves cannot be
#' interrupted. R's `cor()`, `cov()` and `dist()` use no BLAS, so inside a package they still need
#' `--packages`. Ubuntu's R calls its own `dqrdc2` directly, so `base::qr()` is not served there.
#' Under a `ulimit -v` of less than a few GiB, the script runs on the CPU.
#'
#' `gpu-Rscript` also asks the C library for huge pages, which speeds up R's own work on large
#' vectors. To refuse that, set `GLIBC_TUNABLES=glibc.malloc.hugetlb=0`.
#'
#' To work interactively in the same way, start R or RStudio with the library preloaded, and then
#' call `ggml_accelerate()`, which your `.Rprofile` may do:
#'
#' ```sh
#' blas=$(Rscript -e 'cat(system.file("lib", "libggmlvk_blas.so", package = "ggmlvk"))')
#' LD_PRELOAD=$blas R
#' LD_PRELOAD=$blas rstudio
#' ```
#'
#' @param enable `FALSE` puts everything back. Matrices that are resident stay so.
#' @param resident Whether large results stay on the GPU.
#' @param packages The names of packages whose functions are accelerated too, such as `"MASS"`. Each
#'   call replaces the settings of the one before.
#' @return Whether acceleration was on before the call, invisibly.
#' @examples
#' ggml_accelerate()
#' x <- matrix(rnorm(2000), 200)
#' fit <- prcomp(x)
#' solve(crossprod(x))[1:2, 1:2]
#' ggml_vulkan_report()$reason
#' ggml_accelerate(FALSE)
#' @export
ggml_accelerate <- function(enable = TRUE, resident = FALSE, packages = NULL) {
  enable <- check_flag(enable, "enable")
  mode <- if (check_flag(resident, "resident")) "resident" else "plain"
  packages <- if (enable) check_packages(packages)
  was_on <- !is.null(state$masks)
  if (was_on) {
    stop_accelerating()
  }
  if (enable) {
    start_accelerating(mode, packages)
  }
  invisible(was_on)
}

check_packages <- function(packages) {
  if (!is.null(packages) && (!is.character(packages) || anyNA(packages))) {
    abort("input", "`packages` must be NULL or the names of packages, such as \"MASS\".")
  }
  for (package in packages) {
    if (!nzchar(package) || !requireNamespace(package, quietly = TRUE)) {
      abort(
        "input", "`packages` names \"", package, "\", which cannot be loaded.\n",
        "Install it, or leave it out."
      )
    }
  }
  setdiff(packages, "ggmlvk")
}

start_accelerating <- function(mode, packages) {
  plain <- if (mode == "resident") Map(function(name, arguments) {
    list(package = sub("::.*", "", name), arguments = arguments)
  }, names(needs_plain), needs_plain)
  state$masks <- list2env(list(
    mode = mode, packages = union(c("base", "stats"), packages), names = masked_names(),
    plain = structure(as.list(plain), names = sub(".*::", "", names(plain))), twins = list()
  ))
  list2env(envir = shell_hooks(), list(
    .offer = C_offer$address, .serve = serve, .end = wrap__job_end, .behind = behind_masks,
    .holds_resident = wrap__holds_resident, .to_plain = plain_throughout,
    .make_plain = C_make_plain, .make_itself_plain = C_make_itself_plain,
    .with_plain_code = with_plain_code, .state = state, .glance = .External(C_glance_routine)
  ))
  # An argument may make the first resident matrix after a copy has looked.
  state$has_matrices <- if (mode == "resident") TRUE else state$has_matrices
  attach_masks()
  .Call(wrap__reset_start, FALSE)
  state$preloaded <- .Call(wrap__preload_switch, TRUE)
  .Call(wrap__fetch_before_forks, mode == "resident" && !is.null(state$live))
}

stop_accelerating <- function() {
  hooks <- shell_hooks()
  rm(list = setdiff(names(hooks), names(saved_as(.BaseNamespaceEnv))), envir = hooks)
  .Call(wrap__preload_switch, FALSE)
  .Call(wrap__fetch_before_forks, FALSE)
  state$preloaded <- FALSE
  unwatch_packages()
  detach_masks()
  state$masks <- NULL
}
