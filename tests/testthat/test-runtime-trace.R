test_that("the trace has each device's uploads, kernels and downloads, in order", {
  need_devices(2)
  local_fresh_start()
  w <- random_matrix(256, 40)
  x <- random_matrix(30, 40)
  ggml_vulkan_add_layer("trace")
  expect_equal(ggml_vulkan_split_mul_mat(w, x, n_devices = 2), x %*% t(w))
  events <- ggml_vulkan_trace()
  expect_s3_class(events, "data.frame")
  expect_named(events, c("device", "queue", "kind", "name", "bytes", "start", "end"))
  expect_false(is.unsorted(events$start))
  expect_true(all(events$end >= events$start))
  expect_setequal(events$device, 0:1)
  for (one in split(events, events$device)) {
    kinds <- split(one, one$kind)
    expect_gte(sum(kinds$upload$bytes), 8 * (length(w) / 2 + length(x)))
    expect_gte(sum(kinds$download$bytes), 8 * 128 * 30)
    expect_match(kinds$kernel$queue, "^compute 0$")
    expect_gt(sum(kinds$kernel$end - kinds$kernel$start), 0)
    expect_lte(min(kinds$upload$start), min(kinds$kernel$start))
    expect_lte(max(kinds$kernel$start), max(kinds$download$end))
  }

  picture <- withr::local_tempfile(fileext = ".pdf")
  withr::with_pdf(picture, compress = FALSE, useKerning = FALSE, {
    expect_identical(plot(events, main = "A product"), events)
    plot(events[0, ])
  })
  drawn <- readLines(picture, warn = FALSE)
  for (text in c("device 1, compute 0", "A product", "No events")) {
    expect_true(any(grepl(text, drawn, fixed = TRUE, useBytes = TRUE)))
  }
})

test_that("the record runs from adding the layer to removing it, through shutdowns", {
  need_devices()
  local_fresh_start()
  uploads <- function() sum(ggml_vulkan_trace()$kind == "upload")
  touch_devices()
  ggml_vulkan_add_layer("trace")
  expect_equal(uploads(), 0)
  touch_devices()
  ggml_vulkan_shutdown()
  touch_devices()
  expect_equal(uploads(), 2)
  ggml_vulkan_remove_layer("trace")
  touch_devices()
  expect_equal(uploads(), 2)
})

test_that("an unchanged script leaves Chrome trace JSON at exit, queued work included", {
  need_devices()
  skip_if_not_installed("jsonlite")
  path <- withr::local_tempfile(fileext = ".json")
  run <- run_rscript(env = c(GGML_VK_LAYERS = "trace", GGML_VK_TRACE_FILE = path), {
    x <- t(as_gpu_matrix(diag(9), 0))
  })
  expect_identical(run$status, 0L)
  events <- jsonlite::fromJSON(path)$traceEvents
  expect_true(all(c("upload", "kernel") %in% events$cat[events$ph == "X"]))
  expect_true(all(c("device 0", "compute 0") %in% events$args$name))
})

test_that("the JSON holds any kernel's name, and no events", {
  skip_if_not_installed("jsonlite")
  event <- data.frame(
    device = 0L, queue = "compute 0", kind = "kernel", name = "a\"b\\c\n%d", bytes = 2^33,
    start = 0.5, end = 0.75
  )
  read <- jsonlite::fromJSON(chrome_trace(event))$traceEvents[3, ]
  expect_identical(read$name, "a\"b\\c %d")
  expect_equal(c(read$ts, read$dur, read$args$bytes), c(5e5, 2.5e5, 2^33))
  expect_length(jsonlite::fromJSON(chrome_trace(event[0, ]))$traceEvents, 0)
})

test_that("a trace file that cannot be written is a warning", {
  need_devices()
  local_fresh_start(GGML_VK_TRACE_FILE = file.path(tempfile(), "trace.json"))
  ggml_vulkan_add_layer("trace")
  touch_devices()
  expect_warning(ggml_vulkan_shutdown(), "GGML_VK_TRACE_FILE", class = "ggmlvk_warning")
  expect_null(ggml_vulkan_context())
})

test_that("a long pass over a matrix is cut into launches that stay clear of a watchdog", {
  need_devices()
  skip_on_cran()
  skip_if_not(on_software(), "a card does this much in one launch")
  local_fresh_start()
  plain <- matrix(seq_len(2400^2) %% 7, 2400)
  x <- as_gpu_matrix(plain, 0)
  ggml_vulkan_add_layer("trace")
  expect_identical(colSums(x), colSums(plain))
  expect_identical(as.matrix(t(x + 1)), t(plain + 1))
  expect_identical(as.matrix(x %*% as_gpu_matrix(plain[, 1L], 0)), plain %*% plain[, 1L])
  launches <- table(ggml_vulkan_trace()$name)
  expect_true(all(launches[c("reduce", "elementwise", "transpose", "gemv")] > 1L))
})
