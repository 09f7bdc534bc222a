# What happens as the package loads and unloads, and as R exits.

.onLoad <- function(libname, pkgname) {
  # The native library outlives an unloaded namespace, and so does what it was told.
  apply_settings(state$settings)
  .Call(wrap__trace_clear)
  .Call(wrap__claim_process)
  holder <- file.path(libname, pkgname, "lib", "ggmlvk-clocks")
  .Call(wrap__set_clock_holder, if (file.exists(holder)) normalizePath(holder) else "")
  state$loaded <- TRUE
  state$finalizes_last <- isTRUE(try(.Call(wrap__finalizers_go_last), silent = TRUE))
  # R runs this before the C runtime starts to destroy the drivers under their own threads.
  .Call(wrap__finalize_at_exit, at_exit)
  defer_methods(file.path(libname, pkgname))
}

at_exit <- function(anchor) {
  # Methods outlive an unloaded namespace too, and may have started Vulkan again.
  needed <- state$loaded || !is.null(state$live)
  if (needed && !switch_is_on("GGML_VK_FORCE_LEGACY_TERMINATION")) {
    # A finalizer that comes later may save a resident matrix.
    tear_down(for_good = TRUE, after_layers = function() if (!state$finalizes_last) evacuate())
  }
}

# The library stays loaded: finalizers and threads' destructors point into it.
.onUnload <- function(libpath) {
  ggml_accelerate(FALSE)
  ggml_vulkan_shutdown()
  state$loaded <- FALSE
}
