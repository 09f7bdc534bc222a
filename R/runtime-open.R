# Opens devices as they are first needed, and starts the context with them.

# Comes before any native call that opens the devices `ids`.
use_devices <- function(ids) {
  use_user_cache()
  if (is.null(state$live)) {
    start_context(ids)
  }
  ids
}

# Evaluates `code`, which may or may not open devices to measure them.
perhaps_opening <- function(code) {
  if (!is.null(state$live) && state$knows_cache) {
    return(code)
  }
  use_user_cache()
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

# R warns here if the home folder is missing, which only leaves the package without a cache.
in_user_cache <- function(name) {
  path.expand(file.path(suppressWarnings(tools::R_user_dir("ggmlvk", "cache")), name))
}

tuning_file <- function() in_user_cache("tuning.dcf")

cache_version <- function() getNamespaceVersion(topenv())[[1L]]

# Finding the folder loads the package tools, so it waits until a kernel may be needed.
use_user_cache <- function() if (!state$knows_cache) read_user_cache()

read_user_cache <- function() {
  .Call(wrap__load_tuning, tuning_file(), cache_version())
  .Call(wrap__keep_shaders_in, in_user_cache("shaders"), cache_version())
  state$knows_cache <- TRUE
}
