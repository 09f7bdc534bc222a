# The settings that have to be chosen before devices open.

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
