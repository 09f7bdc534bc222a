context_of <- function(...) {
  ggml_vulkan_shutdown()
  ggml_vulkan_make_context(...)$devices
}

test_that("the best device opens with the queues that it needs, and a context has one", {
  need_devices()
  local_fresh_start()
  expect_null(ggml_vulkan_context())
  touch_devices()
  implicit <- ggml_vulkan_context()
  name <- ggml_vulkan_device_description(0)
  info <- device_info(0)
  queues <- if (info$vendor == "NVIDIA" && !info$unified) 2L else 1L
  expect_identical(implicit$devices, data.frame(device = 0L, name = name, queues = queues))
  expect_identical(ggml_vulkan_make_context()$devices, replace(implicit$devices, "queues", 1L))
  expect_output(print(implicit), name, fixed = TRUE)
  ggml_vulkan_shutdown()
  expect_null(ggml_vulkan_context())
})

test_that("ids beat a count, which beats `multi_device`", {
  need_devices(3)
  local_fresh_start()
  expect_equal(context_of(multi_device = TRUE)$device, seq_len(ggml_vulkan_device_count()) - 1)
  expect_equal(context_of(device_count = 2, multi_device = TRUE)$device, 0:1)
  expect_equal(context_of(c(2, 0, 2), device_count = 1)$device, c(2, 0, 2))
})

test_that("families beat counts, which beat `multi_queue`", {
  need_devices()
  local_fresh_start()
  caps <- ggml_vulkan_device_caps(0)
  families <- caps$queue_families[caps$queue_families$compute, ]
  several <- min(sum(families$queues), if (caps$vendor == "NVIDIA") 3 else 2)
  expect_equal(context_of(multi_queue = TRUE)$queues, several)
  expect_equal(context_of(queue_counts = 1, multi_queue = TRUE)$queues, 1)
  named <- context_of(0, queue_families = list(families$family), queue_counts = 999)
  expect_equal(named$queues, nrow(families))
})

test_that("queues come from the default family first, and then from the others", {
  card <- function(vendor, queues) {
    table <- list(family = 0:2, queues = queues, compute = c(TRUE, FALSE, TRUE))
    list(vendor = vendor, default_family = 2L, queue_families = table)
  }
  cards <- list(card("NVIDIA", c(16, 2, 8)), card("AMD", c(1, 2, 1)))
  expect_equal(counted_families(cards, 0:1, NULL, TRUE), list(c(2, 2, 2), c(2, 0)))
  expect_equal(counted_families(cards, 0:1, c(9, 1), TRUE), list(c(rep(2, 8), 0), 2))
  expect_error(named_families(cards, 0L, list(1)), "family 1", class = "ggmlvk_error_device")
})

test_that("what a device lacks, or a bad argument, is an error that changes nothing", {
  need_devices(2)
  local_fresh_start()
  context_of(1)
  ggml_vulkan_shutdown()
  refused <- function(class, arg, ...) {
    expect_error(ggml_vulkan_make_context(...), arg, class = paste0("ggmlvk_error_", class))
  }
  refused("device", "device_ids", device_ids = 99)
  refused("device", "device_count", device_count = 99)
  refused("device", "queue_counts", queue_counts = 999)
  refused("device", "queue_families", device_ids = 0, queue_families = list(99))
  refused("input", "needs `device_ids`", queue_families = list(0))
  refused("input", "queue_families", device_ids = 0:1, queue_families = list(0))
  refused("input", "queue_families", device_ids = 0, queue_families = list(integer()))
  refused("input", "queue_counts", queue_counts = 0)
  refused("input", "queue_counts", queue_counts = c(1, 1))
  refused("input", "multi_queue", multi_queue = NA)
  expect_null(ggml_vulkan_context())
  touch_devices()
  expect_on_devices(1)
})

test_that("calls use the context's devices unless they name others", {
  need_devices(3)
  local_fresh_start()
  w <- random_matrix(64, 3)
  split_ids <- function(...) {
    expect_equal(ggml_vulkan_split_mul_mat(w, 1:3, ...), 1:3 %*% t(w))
    ggml_vulkan_report()$bands$device
  }
  context <- context_of(c(2, 1))
  expect_equal(split_ids(), c(2, 1))
  expect_equal(split_ids(device_ids = 0), 0)
  expect_equal(ggml_vulkan_context()$devices$device, c(2, 1, 0))
  touch_devices("auto")
  expect_on_devices(c(2, 1))

  ggml_vulkan_shutdown()
  touch_devices()
  expect_identical(ggml_vulkan_context()$devices, context)

  ggml_vulkan_shutdown()
  ggml_vulkan_initialize()
  expect_equal(split_ids(), seq_len(ggml_vulkan_device_count()) - 1)
})

test_that("a live context can be asked for again, but not changed", {
  need_devices(2)
  local_fresh_start()
  context <- ggml_vulkan_make_context(device_count = 2)
  x <- touch_devices()
  expect_identical(ggml_vulkan_make_context(device_ids = 0:1), context)
  ggml_vulkan_initialize()
  expect_error(ggml_vulkan_make_context(), "ggml_vulkan_shutdown", class = "ggmlvk_error_input")
  expect_true(all(device_usage()$used > 0))
  touch_devices()
  expect_on_devices(0:1)
  expect_equal(as.matrix(x), matrix(1, 64, 2))
})

test_that("`use_cpu` adds software devices after a question has found none", {
  need_devices()
  skip_if_not(on_software())
  local_fresh_start(GGML_VK_USE_CPU = NA)
  expect_false(ggml_vulkan_available())
  expect_error(ggml_vulkan_make_context(), "no Vulkan device", class = "ggmlvk_error_device")
  expect_error(ggml_vulkan_make_context(99, use_cpu = TRUE), class = "ggmlvk_error_device")
  expect_false(ggml_vulkan_available())
  ggml_vulkan_make_context(use_cpu = TRUE)
  ggml_vulkan_initialize()
  expect_error(ggml_vulkan_make_context(), "`use_cpu`", class = "ggmlvk_error_input")
  ggml_vulkan_shutdown()
  touch_devices()
  expect_on_devices(0)
})

test_that("a product spreads over the compute queues, and gives the same bits", {
  need_hardware()
  local_fresh_start()
  # The limit cuts the result into many tiles.
  withr::local_options(ggmlvk.memory_limit = 2^25)
  a <- random_matrix(3000, 300)
  b <- random_matrix(300, 3000)
  on_one <- ggml_matmul(a, b, "gpu")
  queues <- context_of(multi_queue = TRUE)$queues
  skip_if(queues == 1, "needs several compute queues")
  ggml_vulkan_add_layer("trace")
  expect_identical(ggml_matmul(a, b, "gpu"), on_one)
  expect_equal(on_one[, 1:50], a %*% b[, 1:50])
  events <- ggml_vulkan_trace()
  expect_setequal(events$queue[events$kind == "kernel"], paste("compute", seq_len(queues) - 1))
})
