layer <- function(device, W, f = identity) {
  w <- as_gpu_matrix(W, device)
  list(device = device, f = function(x) f(tcrossprod(x, w)))
}

test_that("a pipeline gives what its stages give in turn, and downloads nothing between them", {
  need_devices(4)
  set.seed(11)
  X <- random_matrix(37, 6)
  dimnames(X) <- list(case = paste0("r", 1:37), NULL)
  W <- list(random_matrix(9, 6), random_matrix(5, 9), random_matrix(2, 5))
  rownames(W[[3]]) <- c("u", "v")
  expected <- tanh(tanh(X %*% t(W[[1]])) %*% t(W[[2]])) %*% t(W[[3]])
  seen <- list()
  watch <- function(x) {
    seen[[length(seen) + 1]] <<- x
    tanh(x)
  }
  for (devices in list(list(0, 0, 0), list(0, 1, 2), list(3, 0:1, 2))) {
    stages <- Map(layer, devices, W, c(watch, watch, identity))
    for (count in list(NULL, 1, 5)) {
      expect_equal(ggml_vulkan_pipeline(stages, X, count), expected, tolerance = 1e-13)
      expect_on_devices(unlist(devices))
    }
    expect_equal(ggml_vulkan_pipeline(stages, as_gpu_matrix(X, 1:2), 100), expected)
    expect_equal(devices_of(seen[[length(seen)]]), devices[[2]])
  }
  expect_null(unlist(lapply(seen, function(x) .Call(ggmlvk:::wrap__resident_host_copy, x))))
})

test_that("plain results, host stages, other types and no rows are taken", {
  need_devices(2)
  X <- random_matrix(10, 3)
  plain <- list(device = 0, f = function(x) as.matrix(x) + 1)
  positive <- list(device = 1, f = function(x) x > 1)
  host <- layer("cpu", diag(3))
  expect_identical(ggml_vulkan_pipeline(list(plain, positive), X), X + 1 > 1)
  expect_equal(ggml_vulkan_pipeline(list(host, plain), X), X + 1)
  expect_equal(ggml_vulkan_pipeline(list(host, host), X), X)
  expect_identical(ggml_vulkan_report()$route, "cpu")
  expect_identical(ggml_vulkan_pipeline(list(layer(0, diag(3))), X[0, ]), X[0, ])
})

test_that("a pipeline runs within a memory limit that its whole input would break", {
  need_devices(2)
  ggml_vulkan_shutdown()
  withr::local_options(ggmlvk.memory_limit = 1e5)
  X <- random_matrix(2000, 8)
  stages <- list(layer(0, 2 * diag(8)), layer(1, 3 * diag(8)))
  expect_equal(ggml_vulkan_pipeline(stages, X, 10), 6 * X)
  expect_true(all(device_usage()$peak <= 1e5))
})

test_that("a stage's error names it and leaves nothing behind", {
  need_devices(2)
  X <- random_matrix(40, 3)
  calls <- 0
  flaky <- list(device = 1, f = function(x) if ((calls <<- calls + 1) == 3) stop("boom") else x)
  stages <- list(layer(0, diag(3)), head = flaky)
  expect_error(ggml_vulkan_pipeline(stages, X), "Stage 2 \\(head\\).*boom", class = "ggmlvk_error")
  expect_null(ggml_vulkan_synchronize())
  expect_equal(ggml_vulkan_pipeline(stages, X), X)

  expect_error(ggml_vulkan_pipeline(list(list(device = 0, f = t)), X), "Stage 1.*as many rows")
  expect_error(ggml_vulkan_pipeline(list(list(device = 99, f = t)), X), "Stage 1.*Invalid device")
  expect_error(ggml_vulkan_pipeline(flaky, X), "`stages`", class = "ggmlvk_error_input")
  expect_error(ggml_vulkan_pipeline(stages, X, 0), "`micro_batches`", class = "ggmlvk_error_input")
})

test_that("few rows make no micro-batch of one row, and the host keeps the names of dimnames", {
  need_devices()
  X <- random_matrix(7, 3)
  dimnames(X) <- list(case = letters[1:7], variable = LETTERS[1:3])
  for (device in list(0, "cpu")) {
    stages <- list(list(device = device, f = function(x) x[, 1:2]))
    expect_identical(ggml_vulkan_pipeline(stages, X), X[, 1:2])
  }
})

test_that("an interrupt does not wait for the stages, and leaves no error behind", {
  need_devices()
  X <- random_matrix(40, 3)
  stage <- layer(0, diag(3))
  # The first use of each kernel waits for its known-answer test.
  stage$f(as_gpu_matrix(X, 0)) + 1
  waits <- character()
  options_for <- ggmlvk:::native_options
  local_stand_in("native_options", function(op, ...) {
    waits <<- c(waits, op)
    options_for(op, ...)
  })
  calls <- 0
  interrupted <- list(device = 0, f = function(x) {
    if ((calls <<- calls + 1) == 8) signalCondition(structure(list(), class = "interrupt"))
    x + 1
  })
  tryCatch(ggml_vulkan_pipeline(list(stage, interrupted), X), interrupt = identity)
  expect_identical(calls, 8)
  # The only wait for queued work is the one before the first stage.
  expect_identical(base::which(waits == "synchronize"), 1L)
  expect_null(ggml_vulkan_synchronize())
  expect_equal(ggml_vulkan_pipeline(list(stage), X), X)
})

test_that("a shutdown from a stage follows the pipeline, however that ends", {
  need_devices(2)
  X <- random_matrix(12, 3)
  stopping <- function(x) {
    ggml_vulkan_shutdown()
    x + 1
  }
  stages <- list(layer(0, 2 * diag(3), stopping), layer(1, diag(3), stopping))
  for (input in list(X, as_gpu_matrix(X, 0:1))) {
    expect_equal(ggml_vulkan_pipeline(stages, input), 2 * X + 2)
    expect_on_devices(0:1)
    expect_null(ggml_vulkan_context())
  }
  nested <- list(device = 0, f = function(x) ggml_vulkan_pipeline(stages, x))
  expect_equal(ggml_vulkan_pipeline(list(nested), X), 2 * X + 2)
  failing <- list(device = 0, f = function(x) stop("boom"))
  expect_error(ggml_vulkan_pipeline(c(stages, list(failing)), X), "boom")
  expect_null(ggml_vulkan_context())
  touch_devices()
  expect_s3_class(ggml_vulkan_context(), "ggmlvk_context")
})
