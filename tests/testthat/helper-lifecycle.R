# Stops Vulkan and resets its settings and layers, now and when the calling test ends.
local_fresh_start <- function(..., .env = parent.frame()) {
  start_over <- function() {
    lapply(rev(names(ggmlvk:::state$layers)), ggml_vulkan_remove_layer)
    ggml_vulkan_shutdown()
    ggml_vulkan_initialize()
  }
  start_over()
  withr::defer(start_over(), envir = .env)
  if (...length()) {
    withr::local_envvar(..., .local_envir = .env)
  }
}

# The value of `work(...)` in a new R process that has the package attached.
in_child <- function(work, ..., env = character(), timeout = 300, start = callr::r) {
  testthat::skip_if_not_installed("callr")
  environment(work) <- globalenv()
  attached <- function(work, ...) {
    # R's byte compiler takes long, and swallows a time limit that strikes while it is at work.
    compiler::enableJIT(0)
    library(ggmlvk)
    work(...)
  }
  start(attached, list(work, ...), env = c(callr::rcmd_safe_env(), env), timeout = timeout)
}

on_software <- function() ggml_vulkan_device_caps(0)$type == "software"

# The cheapest operation that runs on devices: it needs no kernel.
touch_devices <- function(device = "gpu") as_gpu_matrix(matrix(1, 64, 2), device)

# Under Wine the folder exists, and describes another process.
need_proc <- function() {
  testthat::skip_if(Sys.info()[["sysname"]] != "Linux", "needs Linux's /proc")
}

skip_on_windows <- function(lacking) {
  testthat::skip_if(.Platform$OS.type == "windows", paste("Windows has no", lacking))
}

# For what tools/windows lacks, and Windows does not.
skip_under_wine <- function(reason) testthat::skip_if(is_wine(), reason)

is_wine <- function() .Platform$OS.type == "windows" && nzchar(Sys.getenv("WINEPREFIX"))
