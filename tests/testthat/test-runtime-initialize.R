test_that("the first stage opens no device, and questions before it fix nothing", {
  need_devices()
  local_fresh_start()
  expect_true(ggml_vulkan_available())
  ggml_vulkan_initialize(log_level = "error")
  expect_gt(length(ggml_vulkan_list_devices()), 0)
  expect_null(ggml_vulkan_context())
  expect_silent(ggml_vulkan_initialize())
})

test_that("with devices open, the same settings do nothing and others need a shutdown", {
  need_devices()
  local_fresh_start()
  x <- touch_devices()
  used <- device_usage()$used
  expect_silent(ggml_vulkan_initialize(log_level = "warning"))
  expect_error(
    ggml_vulkan_initialize(log_level = "info"), "`log_level`.*ggml_vulkan_shutdown",
    class = "ggmlvk_error_input"
  )
  expect_silent(touch_devices())
  expect_gte(device_usage()$used, used)
  expect_equal(as.matrix(x), matrix(1, 64, 2))
})

test_that("\"info\" tells what each operation did, also after a restart", {
  need_devices()
  local_fresh_start()
  suppressMessages(ggml_vulkan_initialize(log_level = "info"))
  for (round in 1:2) {
    said <- capture_messages(touch_devices(0))
    expect_match(said, "\\[info\\] as_gpu_matrix: .*device 0", all = FALSE)
    said <- capture_messages(ggml_vulkan_pipeline(list(list(device = 0, f = identity)), diag(2)))
    expect_match(said, "\\[info\\] ggml_vulkan_pipeline: .*device 0", all = FALSE)
    ggml_vulkan_shutdown()
  }
  ggml_vulkan_initialize()
  expect_silent(touch_devices(0))
})

test_that("GGML_VK_LOG_LEVEL holds unless `log_level` is given", {
  local_fresh_start(GGML_VK_LOG_LEVEL = "INFO")
  suppressMessages(ggml_vulkan_initialize())
  expect_message(ggml_matmul(1, 1), "ggml_matmul: on the host", class = "ggmlvk_message")
  ggml_vulkan_initialize(log_level = "warning")
  expect_silent(ggml_matmul(1, 1))
})

test_that("bad settings name their argument", {
  for (arg in c("debug_mode", "log_level", "loader_debug_logs")) {
    bad <- stats::setNames(list("loud"), arg)
    expect_error(do.call(ggml_vulkan_initialize, bad), arg, class = "ggmlvk_error_input")
  }
})

test_that("debug mode validates, or warns what to install", {
  need_devices()
  local_fresh_start(GGML_VK_DEBUG = NA)
  validating <- function() any(grepl("validation layer", capture.output(ggml_vulkan_status())))
  expect_false(validating())
  warned <- capture_warnings(ggml_vulkan_initialize(debug_mode = TRUE))
  expect_identical(validating(), !length(warned))
  # Wherever tests run under the layer, it is installed.
  expect_true(validating() || !nzchar(Sys.getenv("GGMLVK_TEST_VALIDATION_LOG")))

  nowhere <- withr::local_tempdir()
  warned <- in_child(env = c(VK_LAYER_PATH = nowhere, GGML_VK_DEBUG = "on"), function() {
    by_variable <- testthat::capture_warnings(as_gpu_matrix(diag(2), 0))
    ggml_vulkan_shutdown()
    Sys.unsetenv("GGML_VK_DEBUG")
    c(by_variable, testthat::capture_warnings(for (i in 1:2) ggml_vulkan_initialize(TRUE)))
  })
  expect_length(warned, 2)
  expect_match(warned, "vulkan-validationlayers")
})

test_that("the loader logs if it is asked in time, and otherwise R must be restarted", {
  need_devices()
  early <- run_rscript({
    ggml_vulkan_initialize(loader_debug_logs = TRUE)
  })
  expect_no_match(early$stderr, "Restart R")
  late <- run_rscript({
    ggml_vulkan_available()
    ggml_vulkan_initialize(loader_debug_logs = TRUE)
  })
  expect_match(late$stderr, "Restart R")
  expect_no_match(late$stderr, "manifest")
  skip_under_wine("Wine uses Linux's loader, which sees no variable that R sets")
  expect_match(early$stderr, "Searching for driver manifest|Found ICD manifest")
})
