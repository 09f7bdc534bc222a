# Where devices are required, as in CI, their absence fails a test that would otherwise skip.
need_devices <- function(count = 1L) {
  if (ggml_vulkan_device_count() < count) {
    if (nzchar(Sys.getenv("GGMLVK_TEST_REQUIRE_DEVICES"))) {
      stop("This test needs ", count, " Vulkan devices.")
    }
    testthat::skip(paste("needs", count, "Vulkan devices"))
  }
}

# For cases that only a real card is large or fast enough for.
need_hardware <- function() {
  need_devices()
  testthat::skip_if(ggml_vulkan_device_caps(0)$type == "software", "needs a real GPU")
}

# Restarts Vulkan with these environment variables until the calling test ends.
local_restart <- function(..., .env = parent.frame()) {
  ggml_vulkan_shutdown()
  withr::local_envvar(..., .local_envir = .env)
  withr::defer(ggml_vulkan_shutdown(), envir = .env)
}

# Replaces one of the package's own functions until the calling test ends.
local_stand_in <- function(name, value, env = parent.frame()) {
  real <- utils::getFromNamespace(name, "ggmlvk")
  utils::assignInNamespace(name, value, "ggmlvk")
  withr::defer(utils::assignInNamespace(name, real, "ggmlvk"), envir = env)
}

# Fails unless the last operation ran on devices: on exactly these, if they are given.
expect_on_devices <- function(ids = NULL) {
  report <- ggml_vulkan_report()
  testthat::expect_identical(report$route, "gpu")
  if (!is.null(ids)) {
    testthat::expect_equal(report$bands$device, ids)
  }
}

# The bytes in use on each open device, and their peak since the last reset.
device_usage <- function(reset = FALSE) .Call(ggmlvk:::wrap__device_usage, reset)

random_matrix <- function(rows, cols) matrix(stats::rnorm(rows * cols), rows, cols)

# Keeps the open devices from starting new work until the package has waited `waits` times for it,
# so that what is queued until then is known to be unfinished.
local_held_queues <- function(waits = 1L, env = parent.frame()) {
  hold <- function(on) .Call(ggmlvk:::wrap__hold_queues, on)
  withr::defer(hold(FALSE), envir = env)
  local_stand_in("check_interrupt", function() if ((waits <<- waits - 1L) == 0L) hold(FALSE), env)
  hold(TRUE)
}

# Stands in for the measurements, until the calling test ends. The `host` and each of the first
# devices get the seconds for an operation, for a cell that is read and for one that is written.
local_rates <- function(host, ..., env = parent.frame()) {
  costs <- function(x) list(flop = x[1], byte_read = x[2] / 8, byte_written = x[3] / 8)
  .Call(ggmlvk:::wrap__set_rates, if (!is.null(host)) costs(host), lapply(list(...), costs))
  withr::defer(.Call(ggmlvk:::wrap__set_rates, NULL, list()), envir = env)
}
