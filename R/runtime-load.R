# What happens as the package loads and unloads, and as R exits.

.onLoad <- function(libname, pkgname) {
  # The native library outlives an unloaded namespace, and so does what it was told.
  apply_settings(state$settings)
  .Call(wrap__trace_clear)
  holder <- file.path(libname, pkgname, "lib", "ggmlvk-clocks")
  .Call(wrap__set_clock_holder, if (file.exists(holder)) normalizePath(holder) else "")
  state$loaded <- TRUE
  # gpu-Rscript needs Vulkan next, which can start while R sets up the package's S4 methods.
  if (nzchar(Sys.getenv("GGMLVK_START_PACKAGE"))) {
    .Call(wrap__start_vulkan)
  }
  # R runs this before the C runtime starts to destroy the drivers under their own threads. The
  # base environment is never collected, so it runs at no other time.
  reg.finalizer(baseenv(), at_exit, onexit = TRUE)
  defer_methods(file.path(libname, pkgname))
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
  ggml_accelerate(FALSE)
  ggml_vulkan_shutdown()
  state$loaded <- FALSE
}
