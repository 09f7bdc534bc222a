test_that("a matrix survives a shutdown, and goes back to its devices", {
  need_devices(2)
  A <- random_matrix(9, 4)
  x <- computed(A)
  ggml_vulkan_shutdown()
  expect_length(device_usage()$device, 0)
  expect_identical(as.matrix(x), A)
  expect_equal(as.matrix(crossprod(x)), crossprod(A))
  expect_on_devices(0:1)
  expect_true(on_device(x))
})

test_that("a shutdown that lacks room on the host destroys nothing", {
  need_devices(2)
  A <- random_matrix(9, 4)
  x <- computed(A)
  local_stand_in("host_room", function() 8)
  expect_error(ggml_vulkan_shutdown(), "resident matrices", class = "ggmlvk_error_memory")
  expect_true(on_device(x))
  expect_identical(as.matrix(x), A)
})

test_that("a matrix survives saving, and as_gpu_matrix() then uploads it once", {
  need_devices(2)
  A <- matrix(c(1L, NA, 3L, 4L), 2, dimnames = list(NULL, c("a", "b")))
  path <- withr::local_tempfile()
  x <- computed(A)
  save(x, file = path)
  copies <- list(get(load(path)), unserialize(serialize(computed(A), NULL)))
  for (x in copies) {
    expect_false(on_device(x))
    expect_identical(as.matrix(t(x)), t(A))
    expect_on_devices(0:1)
    x <- as_gpu_matrix(x)
    expect_identical(as.matrix(t(x)), t(A))
    expect_true(on_device(x))
  }
})

test_that("a loop that never calls gc() can make twenty times the device's memory", {
  need_devices()
  ggml_vulkan_shutdown()
  withr::local_options(ggmlvk.memory_limit = 2e6)
  A <- random_matrix(200, 200)
  x <- as_gpu_matrix(A, 0)
  for (i in 1:126) x <- t(x)
  expect_identical(as.matrix(x), A)
  expect_on_devices(0)
  expect_lte(device_usage()$peak, 2e6)
})

test_that("a full device sends its least recently used matrices to the host", {
  need_devices(2)
  ggml_vulkan_shutdown()
  withr::local_options(ggmlvk.memory_limit = 3e5)
  plain <- replicate(4, random_matrix(100, 100), simplify = FALSE)
  elsewhere <- as_gpu_matrix(plain[[1]], 1)
  resident <- lapply(plain[1:3], as_gpu_matrix, 0)
  resident[[1]] %*% 1:100
  resident[[4]] <- as_gpu_matrix(plain[[4]], 0)
  expect_identical(
    vapply(c(resident, list(elsewhere)), on_device, NA), c(TRUE, FALSE, TRUE, TRUE, TRUE)
  )
  expect_equal(as.matrix(resident[[2]] %*% resident[[3]]), plain[[2]] %*% plain[[3]])
  expect_on_devices(0)
  expect_identical(lapply(resident, as.matrix), plain)
})

test_that("a matrix makes the trip to a cluster worker and back", {
  need_devices(2)
  skip_on_cran()
  cl <- parallel::makePSOCKcluster(1)
  withr::defer(parallel::stopCluster(cl))
  A <- random_matrix(9, 4)
  back <- parallel::clusterCall(cl, function(x) {
    loadNamespace("ggmlvk")
    list(t(x), ggmlvk::ggml_vulkan_report()$route)
  }, computed(A))[[1]]
  expect_identical(as.matrix(back[[1]]), t(A))
  expect_identical(back[[2]], "gpu")
})

test_that("dead results and dead uploads are collected long before they fill the device", {
  need_devices()
  skip_on_cran()
  skip_if(ggml_vulkan_device_caps()$type != "software", "needs a small device")
  total <- ggml_vulkan_device_memory()$total
  # A product of no depth makes a large matrix from nothing, with hardly any garbage that R sees.
  x <- as_gpu_matrix(matrix(0, total / 8 / 40, 0), 0)
  one <- as_gpu_matrix(matrix(0, 0, 1), 0)
  plain <- matrix(0, nrow(x), 1)
  for (make in list(function() x %*% one, function() as_gpu_matrix(plain, 0))) {
    ggml_vulkan_shutdown()
    for (i in 1:20) {
      make()
      ggml_vulkan_synchronize()
    }
    expect_on_devices(0)
    expect_lt(device_usage()$peak, total / 3)
    gc()
  }
  ggml_vulkan_shutdown()
})

test_that("R can read a matrix on a full device, where it collects no garbage", {
  need_devices()
  local_restart(GGMLVK_TEST_STAGED = "1")
  plain <- random_matrix(128, 128)
  x <- as_gpu_matrix(plain, 0)
  withr::local_options(ggmlvk.memory_limit = device_usage()$used)
  expect_identical(sum(0, x), sum(plain))
})

test_that("many small matrices are evicted after one full garbage collection", {
  need_devices()
  ggml_vulkan_shutdown()
  withr::local_options(ggmlvk.memory_limit = 1e6)
  small <- lapply(1:1000, function(i) as_gpu_matrix(matrix(i, 8, 8), 0))
  collections <- 0L
  room <- await
  environment(room) <- list2env(parent = environment(room), list(gc = function(..., full) {
    collections <<- collections + full
  }))
  local_stand_in("await", room)
  as_gpu_matrix(matrix(1, 200, 200), 0)
  expect_on_devices(0)
  expect_identical(collections, 1L)
  expect_identical(rle(vapply(small, on_device, NA))$values, c(FALSE, TRUE))
  expect_identical(vapply(small, function(x) as.matrix(x)[64L], 0L), 1:1000)
})

test_that("a loop that drops its results needs few full garbage collections", {
  need_devices()
  ggml_vulkan_shutdown()
  withr::local_options(ggmlvk.memory_limit = 4e6)
  x <- as_gpu_matrix(matrix(1, 100, 100), 0)
  kinds <- logical()
  counting <- list2env(parent = environment(await), list(gc = function(..., full = TRUE) {
    kinds <<- c(kinds, full)
    base::gc(..., full = full)
  }))
  local_stand_in("collection_seconds", `environment<-`(collection_seconds, counting))
  for (i in 1:300) {
    z <- x + x
    ggml_vulkan_synchronize()
  }
  expect_gte(sum(!kinds), 20L)
  expect_lte(sum(kinds), 8L)
  expect_lt(device_usage()$peak, 3e6)
})

test_that("a loop that runs ahead of its device does not fill it with queued work", {
  need_devices()
  ggml_vulkan_shutdown()
  withr::local_options(ggmlvk.memory_limit = 4e6)
  x <- as_gpu_matrix(diag(100), 0)
  as.matrix(x %*% x)
  local_held_queues()
  for (i in 1:45) z <- x %*% x
  expect_identical(as.matrix(z), diag(100))
  expect_on_devices(0)
  expect_lt(device_usage()$peak, 3e6)
})

test_that("R waits for a device that has fallen far behind", {
  need_devices()
  x <- as_gpu_matrix(diag(2), 0)
  as.matrix(x %*% x)
  queued <- 0L
  waited_at <- NULL
  local_held_queues()
  release <- ggmlvk:::check_interrupt
  local_stand_in("check_interrupt", function() {
    waited_at <<- c(waited_at, queued)
    release()
  })
  for (queued in 1:1500) y <- x %*% x
  expect_lte(c(waited_at, Inf)[1L], 1100)
  expect_identical(as.matrix(y), diag(2))
})

test_that("a loop reuses dead matrices' memory early where the driver is slow to allocate", {
  need_stand_in()
  seen <- with_quirks(list(buffer_ms = 100), function() {
    x <- ggmlvk::as_gpu_matrix(matrix(1, 100, 100), 0)
    for (i in 1:200) {
      y <- t(x)
      ggmlvk::ggml_vulkan_synchronize()
    }
    list(y = as.matrix(y), peak = .Call(ggmlvk:::wrap__device_usage, FALSE)$peak)
  })
  expect_identical(seen$y, matrix(1, 100, 100))
  expect_gt(seen$peak, 2 * 8e4)
  expect_lt(seen$peak, 80 * 8e4)
})
