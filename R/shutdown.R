#' Shut Vulkan down
#'
#' Waits until all devices are idle, then destroys them and the Vulkan instance. It does nothing if
#' Vulkan has not started, and the next operation starts Vulkan afresh. It also runs by itself when
#' R exits or the package is unloaded, so a script does not have to call it. Layers (see
#' [ggml_vulkan_add_layer()]) are deinitialised first. They and the settings of
#' [ggml_vulkan_initialize()] and [ggml_vulkan_make_context()] are kept for the restart.
#'
#' Resident matrices are moved to the host first, and go back to their devices when next used. If
#' the host lacks the room for them, the call fails and nothing is destroyed.
#'
#' A call from a pipeline's stage, from a layer's `init`, or from anything else that a layer runs in
#' the middle of an operation, returns at once. The shutdown follows when that operation ends.
#'
#' @section Exit:
#' When R exits, queued work is dropped and nothing is downloaded. Three things are beyond the
#' package's reach: a fatal signal, [quit()] called from another finalizer, and a driver that has
#' stopped answering, for which the shutdown waits a minute at most.
#'
#' Two environment variables help to find a fault at exit. Each is on when set to `1`, `yes`, `true`
#' or `on`.
#' * `GGML_VK_DISABLE_DYNAMIC_LIBRARY_UNLOADING` keeps every driver mapped after a shutdown, so that
#'   a leak checker can name its functions. Otherwise the drivers that are known to unload safely
#'   are let go, and only the rest stay. Set it before Vulkan starts.
#' * `GGML_VK_FORCE_LEGACY_TERMINATION` turns off all teardown at R's exit, layers' `deinit`
#'   included, and implies the former. A process with work in flight may then crash as it ends.
#'
#' @section Hard exit:
#' `hard = TRUE` ends the R process without running the destructors of any library, for machines on
#' which some other library crashes at exit. It shuts down, flushes the console, closes sinks,
#' connections and graphics devices, removes [tempdir()], and calls `_exit(status)`, or on Windows
#' `TerminateProcess()`.
#'
#' That skips `.Last()`, pending [on.exit()] code, finalizers, and the saving of the workspace and
#' the history. Resident matrices are not downloaded. Use it only as the last line of a standalone
#' script, and give a non-zero `status` after a failure.
#'
#' CRAN does not allow a package to end the process, so the default build lacks this: it shuts
#' down, warns and returns. To get it, install from source with
#' `R CMD INSTALL . --configure-args="--enable-hard-exit"`, or on Windows with the environment
#' variable `GGML_VK_HARD_EXIT=1`.
#'
#' @param hard Whether to end the R process too.
#' @param status The exit status, from 0 to 255. Ignored unless `hard` is `TRUE`.
#' @return `ggml_vulkan_shutdown()` returns `NULL`, invisibly.
#'   `ggml_vulkan_hard_exit_available()` says whether this build can do a hard exit.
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
    state$shutdown_due <- TRUE
    # The next operation has to look for it, if this call comes from a layer's start outside one.
    state$bare <- FALSE
  } else if (!state$stopping) {
    state$shutdown_due <- FALSE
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

# Evaluates `code`, which needs the devices to stay open. A shutdown that a callback asks for
# meanwhile follows the outermost such code, unless that is not an operation's `last` step.
holding_devices <- function(code, last = TRUE) {
  before <- state$holds
  on.exit({
    state$holds <- before
    if (last && before == 0L && state$shutdown_due) ggml_vulkan_shutdown()
  })
  state$holds <- before + 1L
  code
}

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
  forget_device_rates()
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
