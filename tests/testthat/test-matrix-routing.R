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

test_that("a fault of the package's own is never hidden by the host", {
  need_devices()
  panic <- function() abort("internal", "a bug", native = TRUE)
  for (route in list(automatic_route("f64"), resident_route(list(as_gpu_matrix(1))))) {
    expect_error(run_routed("op", route, panic(), 1), "a bug", class = "ggmlvk_error_internal")
  }
})
