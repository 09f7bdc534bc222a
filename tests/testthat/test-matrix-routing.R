# A matrix whose device the package chose always works, on the host if need be.

on_the_host <- function(code) {
  value <- suppressMessages(as_plain(code))
  expect_identical(ggml_vulkan_report()$route, "cpu")
  value
}

test_that("a matrix that never fitted on its device computes on the host", {
  need_devices()
  withr::local_options(ggmlvk.memory_limit = 1e6)
  expect_message(x <- as_gpu_matrix(matrix(1, 1000, 1000)), "running on the host")
  expect_identical(on_the_host(sum(x + 1)), 2e6)
  expect_match(ggml_vulkan_report()$reason, "no room")
})

test_that("every kind of operation moves to the host when its result does not fit", {
  need_devices()
  ggml_vulkan_shutdown()
  withr::local_options(ggmlvk.memory_limit = 1e5)
  withr::local_seed(1)
  plain <- crossprod(random_matrix(120, 100))
  x <- as_gpu_matrix(plain)
  expect_on_devices(0)
  calls <- alist(
    x + 1, ggml_fuse(function(a) a * a)(x), t(x), x %*% x, x[100:1, ], cbind(x, 1), chol(x),
    solve(x), cor(x), scale(x), sweep(x, 2, 1:100), `[<-`(x, 1, 1, value = 0)
  )
  for (call in calls) {
    expect_equal(on_the_host(eval(call)), eval(call, list(x = plain)), label = deparse(call))
  }
  expect_equal(colSums(x), colSums(plain))
  expect_on_devices(0)
})

test_that("a device that was named is not left", {
  need_devices()
  ggml_vulkan_shutdown()
  withr::local_options(ggmlvk.memory_limit = 1e5)
  named <- as_gpu_matrix(diag(100), 0)
  expect_error(named + 1, "no room", class = "ggmlvk_error_memory")
  rm(named)
  chosen <- as_gpu_matrix(diag(100))
  expect_error(ggml_matmul(chosen, chosen, device = 0), "no room", class = "ggmlvk_error_memory")
})

test_that("work on a matrix that was forced to any GPU goes to the host if it does not fit", {
  need_devices()
  ggml_vulkan_shutdown()
  withr::local_options(ggmlvk.memory_limit = 1e5)
  plain <- diag(100) + 1:100
  x <- as_gpu_matrix(plain, "gpu")
  for (call in alist(x + x, x + plain, exp(x), x %*% x, t(x), scale(x, FALSE))) {
    expect_message(found <- eval(call), "no room")
    expect_equal(as.matrix(found), eval(call, list(x = plain)), label = deparse(call))
  }
  expect_error(ggml_matmul(x, x, device = "gpu"), "no room", class = "ggmlvk_error_memory")
})

test_that("a fault of the package's own is never hidden by the host", {
  need_devices()
  panic <- function() abort("internal", "a bug", native = TRUE)
  for (route in list(automatic_route("f64"), resident_route(list(as_gpu_matrix(1))))) {
    expect_error(run_routed("op", route, panic(), 1), "a bug", class = "ggmlvk_error_internal")
  }
})

test_that("small work stays on the host, and starts no device", {
  ggml_vulkan_shutdown()
  plain <- crossprod(random_matrix(60, 50))
  calls <- alist(solve(x), x %*% x, x[50:1, ], exp(-x), t(x), cor(x), cbind(x, 1), chol(x))
  with_small_work({
    x <- as_gpu_matrix(plain)
    for (call in calls) {
      found <- eval(call)
      expect_match(ggml_vulkan_report()$reason, "too small")
      expect_s4_class(found, "ggmlvk_matrix")
      expect_identical(as.matrix(found), eval(call, list(x = plain)))
    }
  })
  expect_length(device_usage()$device, 0L)
})

test_that("a small matrix is uploaded when large work needs it, or if its device was named", {
  need_devices()
  plain <- random_matrix(300, 2)
  with_small_work({
    x <- as_gpu_matrix(plain) * 2
    expect_false(on_device(x))
    large <- tcrossprod(x)
    expect_on_devices(0L)
    expect_true(on_device(x))
    expect_equal(as.matrix(large), tcrossprod(2 * plain))
    expect_equal(as.matrix(large %*% x + 1), tcrossprod(2 * plain) %*% (2 * plain) + 1)
    expect_identical(ggml_vulkan_report()$route, "cpu")
    as_gpu_matrix(plain, "gpu") + 1
    expect_on_devices(0L)
  })
})

test_that("a result that the script did not place may leave a device that is forced", {
  need_devices()
  ggml_vulkan_shutdown()
  local_accelerated(resident = TRUE)
  withr::local_seed(1)
  plain <- list(x = crossprod(random_matrix(120, 100)), y = random_matrix(100, 100))
  env <- list2env(unasked_results(plain), parent = globalenv())
  expect_on_devices(0)
  withr::local_options(ggmlvk.memory_limit = 1.2e5)
  calls <- alist(
    x + y, exp(y), sqrt(abs(y)), ifelse(y > 0, x, y), pmax(x, y), t(y), x %*% y, crossprod(x, y),
    y[100:1, ], cbind(x, y), chol(x), solve(x), solve(x, y), cor(x, y), scale(y),
    sweep(y, 2, 1:100),
    `[<-`(y, 1, 1, value = 0), which.max(y), apply(y, 1, sd), svd(y)$d, eigen(x)$values, det(y),
    qr.R(qr(y)), c(dist(y)), sum(x * y), backsolve(x, y), chol2inv(x), lm.fit(y, x[, 1])$rank
  )
  for (call in calls) {
    found <- suppressMessages(fetched(eval(call, env)))
    expect_equal(found, outcome_in_base_r(call, plain)$value, label = deparse(call))
  }
  on_the_host(env$x + env$y)
  expect_match(ggml_vulkan_report()$reason, "no room")
})
