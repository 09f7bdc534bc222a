#' Run an unchanged script on the GPU and on all cores
#'
#' Put `ggmlvk::ggml_accelerate()` at the top of a script. Its calls on large data then run on the
#' GPU, or on all the cores of the CPU, wherever that is expected to be faster. They give base R's
#' objects, with its signs, ties, random numbers, errors and warnings. With no GPU, one message says
#' so, and the cores still help.
#'
#' The function changes no loaded code. It puts *masks* at the front of the search path: copies of
#' R's functions that go on with R's own code when that is the better choice. The GPU starts in the
#' background when the script first has large data.
#'
#' On Linux it also lets R reuse the memory of large vectors that are no longer needed, which speeds
#' up R's own arithmetic. That holds back at most a sixteenth of the free memory, and at most 4 GiB.
#' A call of `gc()` gives it back to the system.
#'
#' @section Calls that it misses:
#' * A call by a full name is not accelerated, so write `lm(y ~ x)` and not `stats::lm(y ~ x)`.
#' * Another package's function gains only if it has an [adapter][ggmlvk-functions] or you name the
#'   package, as `lda()` does with `packages = "MASS"`.
#' * Even in a package that you name, compiled code and the methods of `print()`, `summary()` and
#'   `plot()` run as before. A call of LAPACK from C++ is an example.
#' * If a package gives a name another meaning, as proxy does with `dist()`, its function is used.
#' * `%*%` is missed in code that R has already compiled, such as `f <- function(x) x %*% x` once it
#'   has run twice, or a loop at the top level that has started. So put this call first.
#' * A large call may be missed straight after thousands of small ones to the same function, as in
#'   `{ for (i in 1:1e4) rnorm(1); rnorm(1e7) }`. A mask steps aside during such a loop so as not to
#'   slow it, and is back after the next garbage collection or statement at the top level.
#'
#' On Linux, [gpu-Rscript] reaches the products and decompositions in most of these.
#'
#' @section Answers that can differ:
#' * The last digits differ, as they do with another BLAS. So compare two results of `solve(a)` with
#'   [all.equal()], and not with [identical()].
#' * Where rounding decides a choice in base R, it may go the other way. About one vector in twenty
#'   from `eigen()` of a large matrix has the other sign, and `qr(x, LAPACK = TRUE)` may put columns
#'   that tie in another order.
#' * The mask of a primitive, such as `%*%`, prints differently from R's own. Any other mask is
#'   [identical()] to R's function, and follows it when that is traced or replaced.
#' * With `resident = TRUE`, `class(x %*% y)` shows that a large result is on the GPU.
#'
#' @param enable `FALSE` puts everything back. Matrices that are resident stay so.
#' @param resident Whether [large results stay on the GPU][ggmlvk-resident], so that the arithmetic
#'   between the heavy calls runs there too.
#' @param packages The names of packages whose functions are accelerated too, such as `"MASS"`. Each
#'   call replaces the settings of the one before.
#' @return Whether acceleration was on before the call, invisibly.
#' @seealso [ggmlvk-functions] for what is accelerated, [ggml_profile()] for where each call ran and
#'   what would help the rest, and [ggmlvk-options] to insist on the GPU.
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
  reuses <- enable &&
    check_flag(getOption("ggmlvk.reuse_memory", TRUE), "options(ggmlvk.reuse_memory)")
  was_on <- !is.null(state$masks)
  if (was_on) {
    stop_accelerating()
  }
  if (enable) {
    start_accelerating(mode, packages)
    .Call(wrap__reuse_memory, reuses)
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
    .with_plain_code = with_plain_code, .state = state, .glance = .External(C_glance_routine),
    .release = wrap__release_memory
  ))
  # An argument may make the first resident matrix after a copy has looked.
  state$has_matrices <- if (mode == "resident") TRUE else state$has_matrices
  attach_masks()
  make_room_later()
  .Call(wrap__reset_start, FALSE)
  state$preloaded <- .Call(wrap__preload_switch, TRUE)
  # The preloaded library reaches a device with no R code in between.
  if (state$preloaded) {
    use_user_cache()
  }
  .Call(wrap__fetch_before_forks, mode == "resident" && !is.null(state$live))
}

stop_accelerating <- function() {
  hooks <- shell_hooks()
  rm(list = setdiff(names(hooks), names(saved_as(.BaseNamespaceEnv))), envir = hooks)
  .Call(wrap__preload_switch, FALSE)
  .Call(wrap__fetch_before_forks, FALSE)
  .Call(wrap__reuse_memory, FALSE)
  state$preloaded <- FALSE
  unwatch_packages()
  removeTaskCallback(waking_callback)
  detach_masks()
  state$masks <- NULL
}
