#' Start Vulkan with chosen settings
#'
#' The first of two optional stages; [ggml_vulkan_make_context()] is the second. It creates the
#' Vulkan instance and opens no device. Without it, the first operation does the same with defaults.
#'
#' Questions such as [ggml_vulkan_available()] fix no settings, so they may come first. Once devices
#' are open, a call with the same settings does nothing, and one with others is an error until
#' [ggml_vulkan_shutdown()]. The settings outlive a shutdown. Calling this after one starts over:
#' it also forgets the devices of an earlier [ggml_vulkan_make_context()].
#'
#' @param debug_mode Whether to run under Vulkan's validation layer, log what it finds, and let
#'   kernels print. This is slow. If the layer is not installed, a warning says how to get it. The
#'   environment variable `GGML_VK_DEBUG=1` turns it on too.
#' @param log_level The least severe kind of log line to show, as an R message: `"verbose"`,
#'   `"info"`, `"warning"` or `"error"`. `"info"` tells what each operation did. If it is not given,
#'   the environment variable `GGML_VK_LOG_LEVEL` sets it.
#' @param loader_debug_logs Whether the Vulkan loader tells, on the standard error stream, how it
#'   finds drivers and layers. This sets `VK_LOADER_DEBUG=all`, which the loader reads once, so it
#'   has to come before any other use of Vulkan and lasts until R ends. If it is too late, a warning
#'   says to restart R.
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

log_levels <- c("verbose", "info", "warning", "error")

# `settings` with what the environment adds to them.
in_force <- function(settings) {
  settings$debug_mode <- settings$debug_mode || switch_is_on("GGML_VK_DEBUG")
  settings$use_cpu <- settings$use_cpu || switch_is_on("GGML_VK_USE_CPU")
  if (is.null(settings$log_level)) {
    settings$log_level <- c(intersect(log_level_variable(), log_levels), "warning")[1L]
  }
  settings
}

log_level_variable <- function() tolower(trimws(Sys.getenv("GGML_VK_LOG_LEVEL")))

# Returns a failure in place of raising it.
apply_settings <- function(settings) {
  reply <- .Call(
    wrap__configure, settings$debug_mode, settings$use_cpu, as.integer(settings$ids),
    as.list(settings$families)
  )
  if (!failed(reply)) {
    state$settings <- settings
    .Call(wrap__set_log_level, in_force(settings)$log_level)
  }
  reply
}

require_unchanged <- function(settings, fields) {
  live <- if (is.null(state$live)) in_force(state$settings) else state$live
  settings <- in_force(settings)
  for (field in fields) {
    if (!identical(settings[[field]], live[[field]])) {
      refuse_change(paste0("`", field, "`"))
    }
  }
}

refuse_change <- function(what) {
  abort(
    "input", what, " cannot change while devices are open.\n",
    "Shut down first, with ggml_vulkan_shutdown(). Resident matrices survive that."
  )
}

# Whether the loader will log.
start_loader_logs <- function() {
  if (!.Call(wrap__loader_is_mapped)) {
    Sys.setenv(VK_LOADER_DEBUG = "all")
  }
  Sys.getenv("VK_LOADER_DEBUG") == "all"
}

# Warns, once, if debug mode is wanted and cannot be had.
check_debug_mode <- function() {
  if (is.null(state$debug_checked) && in_force(state$settings)$debug_mode) {
    state$debug_checked <- TRUE
    status <- vulkan_status()
    if (!failed(status) && status$has_driver && !status$validating) {
      warn(
        "Debug mode needs Vulkan's validation layer, which is not installed. Until it is, nothing ",
        "is validated and kernels cannot print.\n",
        "Install vulkan-validationlayers (Debian, Ubuntu), ",
        "vulkan-validation-layers (Fedora, Arch) or the Vulkan SDK (Windows, macOS)."
      )
    }
  }
}
