#' Shut Vulkan down
#'
#' Waits until all [devices][ggmlvk-package] (GPUs) have finished their work, then closes them and
#' stops Vulkan. A script does not have to call it, because it runs by itself when R exits or the
#' package is unloaded. It does nothing if Vulkan has not started, and the next operation starts
#' Vulkan afresh.
#'
#' Each layer's `deinit` function runs first (see [ggml_vulkan_add_layer()]). The layers, and the
#' settings of [ggml_vulkan_initialize()] and [ggml_vulkan_make_context()], are kept for the
#' restart.
#'
#' Resident matrices (see [as_gpu_matrix()]) are first moved to the computer's main memory, and go
#' back to their devices when next used. If they do not fit there, the call gives an error and
#' nothing is closed.
#'
#' If it is called in the middle of an operation, it returns at once, and the shutdown happens when
#' that operation ends. This applies to a call from a stage of [ggml_vulkan_pipeline()], from a
#' layer's `init`, or from anything else that a layer runs during an operation.
#'
#' @section Exit:
#' When R exits, all other finalizers (see [reg.finalizer()]) run first, so they can still use
#' resident matrices. Then work that is waiting for a device is dropped, and nothing is copied back.
#' The package cannot shut down cleanly in three cases: R is killed by a signal; [quit()] is called
#' from a finalizer; or the GPU's driver has stopped answering, in which case the shutdown waits a
#' minute at most.
#'
#' Two environment variables help to find a fault at exit. Each is on when set to `1`, `yes`, `true`
#' or `on`.
#' * `GGML_VK_DISABLE_DYNAMIC_LIBRARY_UNLOADING` keeps every driver loaded after a shutdown, so that
#'   a tool that looks for memory leaks can name the driver's functions. Without it, the drivers
#'   that are known to unload safely are unloaded, and the rest stay. Set it before Vulkan starts.
#' * `GGML_VK_FORCE_LEGACY_TERMINATION` skips all of the package's clean-up when R exits, including
#'   each layer's `deinit`, and turns on the variable above. If a device is still working, R may
#'   then crash as it exits.
#'
#' @section Hard exit:
#' `hard = TRUE` ends the R process without running the clean-up code of any compiled library. It is
#' for machines on which some other library crashes as R exits. It shuts Vulkan down, flushes the
#' console, closes sinks, connections and graphics devices, and removes [tempdir()]. It then ends
#' the process with the system's `_exit(status)`, or on Windows `TerminateProcess()`.
#'
#' That skips `.Last()`, pending [on.exit()] code, finalizers, and the saving of the workspace and
#' the history. Resident matrices are not copied back. Use it only as the last line of a standalone
#' script, and give a non-zero `status` after a failure.
#'
#' CRAN does not allow a package to end the process, so in a default installation `hard = TRUE` only
#' shuts down, warns and returns. To get a hard exit, install from source with
#' `R CMD INSTALL . --configure-args="--enable-hard-exit"`, or on Windows with the environment
#' variable `GGML_VK_HARD_EXIT=1`.
#'
#' @param hard Whether to end the R process too.
#' @param status The exit status, from 0 to 255. Ignored unless `hard` is `TRUE`.
#' @return `ggml_vulkan_shutdown()` returns `NULL`, invisibly.
#'   `ggml_vulkan_hard_exit_available()` says whether this installation can do a hard exit.
#' @examples
#' y <- ggml_vulkan_split_mul_mat(diag(4), matrix(1:8, 2))
#' ggml_vulkan_shutdown()
#' ggml_vulkan_hard_exit_available()
#' @export
ggml_vulkan_shutdown <- function(hard = FALSE, status = 0L) {
  if (check_flag(hard, "hard")) {
    if (length(status) != 1L || !is_count(status) || status > 255) {
      abort("input", "`status` must be one whole number from 0 to 255.")
    }
    if (ggml_vulkan_hard_exit_available()) {
      hard_exit(as.integer(status))
    }
  }
  # A layer's deinit() that calls this is already part of a shutdown.
  if (!state$stopping && state$holds > 0L) {
    state$deferred <- ggml_vulkan_shutdown
    # The next operation has to look for it, if this call comes from a layer's start outside one.
    state$bare <- FALSE
  } else if (!state$stopping) {
    state$deferred <- NULL
    evacuate()
    # Layers may make resident matrices as they end.
    checked(tear_down(for_good = FALSE, after_layers = evacuate))
  }
  if (hard) {
    warn(
      "This build cannot do a hard exit, so R keeps running. For one that can, install with\n",
      "R CMD INSTALL . --configure-args=\"--enable-hard-exit\" (on Windows, GGML_VK_HARD_EXIT=1)."
    )
  }
  invisible()
}

#' @rdname ggml_vulkan_shutdown
#' @export
ggml_vulkan_hard_exit_available <- function() .Call(wrap__hard_exit_available)

# The one way down. Returns a failure in place of raising it.
tear_down <- function(for_good, after_layers = function() NULL) {
  state$exiting <- state$exiting || for_good
  if (for_good) {
    # Not even an interrupt in a layer may leave the drivers running as the process ends.
    on.exit(.Call(wrap__shutdown, TRUE))
  }
  complaints <- stop_layers()
  # These come last, since a handler or options(warn = 2) can turn a warning into a jump.
  on.exit(for (complaint in complaints) warn(complaint), add = TRUE)
  after_layers()
  reply <- .Call(wrap__shutdown, for_good)
  print_log()
  reply
}

hard_exit <- function(status) {
  # R prints deferred warnings at the prompt, which never comes.
  options(warn = 1L)
  # No step may keep the process alive by failing.
  try(tear_down(for_good = TRUE))
  try(grDevices::graphics.off())
  # This ends sinks too. A compressed file that is only flushed loses its data.
  try(closeAllConnections())
  try(flush(stdout()))
  try(flush(stderr()))
  # A forked child shares the folder with its parent.
  if (!is_child_process()) {
    unlink(tempdir(), recursive = TRUE)
  }
  .Call(wrap__hard_exit, status)
}

# The native code knows only of forks made after Vulkan started. parallel knows of all its own.
is_child_process <- function() {
  is_child <- if (isNamespaceLoaded("parallel")) get0("isChild", asNamespace("parallel"))
  .Call(wrap__is_forked) || (is.function(is_child) && is_child())
}

# Layers may have started where no device could be opened. New settings end that context.
end_deviceless_context <- function() {
  if (!is.null(state$live)) {
    ggml_vulkan_shutdown()
  }
}
