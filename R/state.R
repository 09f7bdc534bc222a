# What the package remembers between calls, and the hooks that start and end it.

state <- new.env(parent = emptyenv())

# The topics of messages that are given once.
state$said <- character()
# Rates by device id and precision, and the host's.
state$rates <- list()
# Seconds that products have taken on the host while the devices were unmeasured.
state$host_seconds <- 0

# What the two stages were last told. A shutdown keeps it.
state$settings <- list(debug_mode = FALSE, loader_debug_logs = FALSE, use_cpu = FALSE)
# The settings in force, from a context's start to its end, and otherwise NULL.
state$live <- NULL

# The layers by name, oldest first.
state$layers <- list()
state$layers_added <- 0
# Operations pass through the layers whose serial number is below this.
state$ceiling <- Inf
# Whether operations are known to have no layer to pass through.
state$bare <- FALSE
# Why an operation is being run again on the host, while it is.
state$host_reason <- NULL
# How many running operations need the devices, and whether a shutdown waits for them to end.
state$holds <- 0L
state$shutdown_due <- FALSE
state$stopping <- FALSE
state$exiting <- FALSE

.onLoad <- function(libname, pkgname) {
  # The native library outlives an unloaded namespace, and so does what it was told.
  apply_settings(state$settings)
  .Call(wrap__trace_clear)
  .Call(wrap__verdicts_forget)
  state$loaded <- TRUE
  # R runs this before the C runtime starts to destroy the drivers under their own threads. The
  # base environment is never collected, so it runs at no other time.
  reg.finalizer(baseenv(), at_exit, onexit = TRUE)
}

at_exit <- function(anchor) {
  # Methods outlive an unloaded namespace too, and may have started Vulkan again.
  needed <- state$loaded || !is.null(state$live)
  if (needed && !switch_is_on("GGML_VK_FORCE_LEGACY_TERMINATION")) {
    tear_down(for_good = TRUE)
  }
}

# The library stays loaded: finalizers and threads' destructors point into it.
.onUnload <- function(libpath) {
  ggml_vulkan_shutdown()
  state$loaded <- FALSE
}

switch_is_on <- function(name) .Call(wrap__switch_is_on, name)
