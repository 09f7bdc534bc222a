# Opens devices as they are first needed, and starts the context with them.

# Comes before any native call that opens the devices `ids`.
use_devices <- function(ids) {
  if (!state$tuning_loaded) {
    load_tuning()
  }
  if (is.null(state$live)) {
    start_context(ids)
  }
  ids
}

# Evaluates `code`, which may or may not open devices to measure them.
perhaps_opening <- function(code) {
  if (!is.null(state$live) && state$tuning_loaded) {
    return(code)
  }
  if (!state$tuning_loaded) {
    load_tuning()
  }
  apply_settings(state$settings)
  force(code)
  if (devices_are_open()) {
    use_devices(integer())
  }
  code
}

start_context <- function(ids) {
  checked(apply_settings(state$settings))
  await(.Call(wrap__open_devices, as.integer(context_ids())))
  await(.Call(wrap__open_devices, ids))
  # The drivers have their own handlers for a fork by now, and this one must run before those.
  .Call(wrap__fetch_before_forks, identical(state$masks$mode, "resident"))
  go_live()
  check_debug_mode()
  if (!log_level_variable() %in% c("", log_levels)) {
    inform_once("log level", "GGML_VK_LOG_LEVEL is ignored: use one of ", toString(log_levels), ".")
  }
}

go_live <- function() {
  read_layers_variable()
  state$live <- in_force(state$settings)
  start_layers()
}

# The operation itself reports a device that cannot be opened, if it turns out to need one.
start_context_early <- function() {
  ids <- if (is.null(context_ids()) && ggml_vulkan_available()) 0L else context_ids()
  if (length(ids) && !failed(.Call(wrap__open_devices, ids))) use_devices(ids) else go_live()
}

tuning_file <- function() file.path(tools::R_user_dir("ggmlvk", "cache"), "tuning.dcf")

tuning_version <- function() getNamespaceVersion(topenv())[[1L]]

load_tuning <- function() {
  .Call(wrap__load_tuning, path.expand(tuning_file()), tuning_version())
  state$tuning_loaded <- TRUE
}
