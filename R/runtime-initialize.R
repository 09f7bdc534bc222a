#' Start Vulkan with chosen settings
#'
#' Starts [Vulkan][ggmlvk-package], the interface through which the package uses GPUs, with settings
#' for logging and debugging. It opens no device (GPU). This is the first of two optional set-up
#' steps; [ggml_vulkan_make_context()] is the second. Without it, the first operation starts Vulkan
#' with the default settings.
#'
#' Queries such as [ggml_vulkan_available()] do not lock the settings, so you may call them first.
#' Once devices are open, calling this with the same settings does nothing. To change the settings,
#' call [ggml_vulkan_shutdown()] first, or you get an error. A shutdown keeps the settings. Calling
#' this function after a shutdown replaces them, and also forgets the devices chosen by an earlier
#' [ggml_vulkan_make_context()].
#'
#' @param debug_mode Whether to turn on Vulkan's validation layer, a debugging tool that looks for
#'   incorrect use of Vulkan. What it finds is logged, and code written for [ggml_vulkan_kernel()]
#'   can print. This is slow. If the layer is not installed, a warning says how to get it. The
#'   environment variable `GGML_VK_DEBUG=1` turns it on too.
#' @param log_level How much to log, as R messages. From most to least: `"verbose"`, `"info"`,
#'   `"warning"` or `"error"`. `"info"` tells what each operation did. If it is not given, the
#'   environment variable `GGML_VK_LOG_LEVEL` sets it.
#' @param loader_debug_logs Whether the Vulkan loader, the system library that finds GPU drivers and
#'   Vulkan's layers, describes its search on the standard error stream. This sets
#'   `VK_LOADER_DEBUG=all`, which the loader reads only once. So the call has to come before any
#'   other use of Vulkan, and its effect lasts until R ends. If it is too late, a warning says to
#'   restart R.
#' @return `NULL`, invisibly.
#' @seealso `vignette("lifecycle", package = "ggmlvk")`
#' @examples
#' ggml_vulkan_shutdown()
#' ggml_vulkan_initialize(log_level = "info")
#' y <- ggml_vulkan_split_mul_mat(diag(4), matrix(1:8, 2))
#'
#' # Back to the defaults
#' ggml_vulkan_shutdown()
#' ggml_vulkan_initialize()
#' @export
ggml_vulkan_initialize <- function(debug_mode = FALSE, log_level = "warning",
                                   loader_debug_logs = FALSE) {
  settings <- list(
    debug_mode = check_flag(debug_mode, "debug_mode"),
    log_level = if (!missing(log_level)) check_choice(log_level, "log_level", log_levels),
    loader_debug_logs = check_flag(loader_debug_logs, "loader_debug_logs"),
    use_cpu = FALSE
  )
  if (devices_are_open()) {
    require_unchanged(settings, c("debug_mode", "log_level", "loader_debug_logs"))
    return(invisible())
  }
  repeated <- identical(settings, state$settings)
  if (!repeated) {
    end_deviceless_context()
  }
  late <- settings$loader_debug_logs && !start_loader_logs()
  checked(apply_settings(settings))
  checked(vulkan_status())
  print_log()
  if (!repeated) {
    state$debug_checked <- NULL
  }
  check_debug_mode()
  if (late && !repeated) {
    warn(
      "`loader_debug_logs` comes too late: the Vulkan loader has read its settings.\n",
      "Restart R, and call ggml_vulkan_initialize() before anything else that uses Vulkan."
    )
  }
  invisible()
}

# Whether the loader will log.
start_loader_logs <- function() {
  if (!.Call(wrap__loader_is_mapped)) {
    Sys.setenv(VK_LOADER_DEBUG = "all")
  }
  Sys.getenv("VK_LOADER_DEBUG") == "all"
}
