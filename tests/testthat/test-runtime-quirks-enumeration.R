# Drivers whose lists never end, or never come.

test_that("devices are listed and work although every list says that there is more", {
  need_stand_in()
  describe <- function() {
    list(
      count = ggml_vulkan_device_count(), caps = ggml_vulkan_device_caps(0),
      groups = ggml_vulkan_device_groups()
    )
  }
  environment(describe) <- globalenv()
  x <- matrix(as.double(1:64), 8)
  seen <- with_quirks(list(endless = 1), function(describe, x) {
    # Debugging has the layers listed too.
    suppressWarnings(ggml_vulkan_initialize(debug_mode = TRUE))
    list(devices = describe(), product = observe(ggml_matmul(x, x, device = 0L)))
  }, describe, x)
  expect_identical(seen$devices, in_child(describe))
  expect_right(c(seen$product, label = "The product"), expected = x %*% x)
})

# The stand-in blocks for a minute, and the file `marker` exists for just that time. So the file
# shows that R came back, and then ended, without waiting for the driver.

test_that("a time limit ends the wait for a driver that blocks, and R exits", {
  need_stand_in()
  marker <- withr::local_tempfile()
  stopped <- with_quirks(list(block = marker), function(marker) {
    # On a busy machine the limit can strike before the driver has been reached.
    for (seconds in 2^(-1:5)) {
      stopped <- tryCatch(error = conditionMessage, {
        setTimeLimit(elapsed = seconds, transient = TRUE)
        ggml_vulkan_device_count()
      })
      setTimeLimit()
      if (file.exists(marker) || !is.character(stopped) || proc.time()[["elapsed"]] > 60) break
    }
    stopped
  }, marker)
  expect_identical(stopped, gettext("reached elapsed time limit", domain = "R"))
  expect_true(file.exists(marker))
})

test_that("Ctrl-C ends the wait for a driver that blocks, and R exits", {
  need_stand_in()
  marker <- withr::local_tempfile()
  count <- function() tryCatch(ggml_vulkan_device_count(), interrupt = function(e) "interrupted")
  in_background <- function(..., timeout) callr::r_bg(...)
  child <- with_quirks(list(block = marker), count, start = in_background)
  withr::defer(child$kill())
  while (!file.exists(marker) && child$is_alive()) Sys.sleep(0.02)
  child$interrupt()
  child$wait(300e3)
  expect_identical(child$get_exit_status(), 0L)
  expect_identical(child$get_result(), "interrupted")
  expect_true(file.exists(marker))
})
