skip_on_cran()
skip_on_windows("fork()")

test_that("a forked child uses the host or gets an error, and its parent goes on", {
  need_devices(2)
  found <- in_child(timeout = 120, function() {
    ended <- tempfile()
    ggml_vulkan_add_layer("witness", deinit = function() file.create(ended))
    ggml_vulkan_add_layer("trace")
    w <- matrix(as.double(1:192), 64)
    ones <- as_gpu_matrix(matrix(1, 192, 192), 0:1)
    in_flight <- ones %*% ones
    children <- parallel::mclapply(1:2, mc.cores = 2, function(i) {
      refusal <- function(call) tryCatch(call, error = identity)
      y <- suppressMessages(ggml_vulkan_split_mul_mat(w, 1:3))
      route <- ggml_vulkan_report()$route
      refusals <- list(
        refusal(ggml_vulkan_split_mul_mat(w, 1:3, n_devices = 2)),
        refusal(ggml_matmul(w, 1:3, "gpu")), refusal(as.matrix(in_flight)),
        refusal(ggml_vulkan_make_context()), refusal(ggml_vulkan_initialize()),
        refusal(ggml_vulkan_trace())
      )
      resident <- suppressMessages(as.matrix(crossprod(as_gpu_matrix(w))))
      ggml_vulkan_shutdown()
      gc()
      list(
        right = identical(y, 1:3 %*% t(w)) && identical(resident, crossprod(w)), route = route,
        refusals = refusals, context = ggml_vulkan_context(), available = ggml_vulkan_available()
      )
    })
    list(
      children = children, layer_ended = file.exists(ended),
      right = all(as.matrix(in_flight %*% ones) == 192^2), report = ggml_vulkan_report()
    )
  })
  expect_length(found$children, 2)
  for (child in found$children) {
    expect_true(child$right)
    expect_identical(child$route, "cpu")
    expect_null(child$context)
    expect_false(child$available)
    for (refusal in child$refusals) {
      expect_s3_class(refusal, "ggmlvk_error_fork")
      expect_match(conditionMessage(refusal), "PSOCK")
    }
  }
  expect_false(found$layer_ended)
  expect_true(found$right)
  expect_equal(found$report$bands$device, 0:1)
})

test_that("children of a process that has not started Vulkan may each start it", {
  need_devices()
  routes <- in_child(timeout = 120, function() {
    parallel::mclapply(1:2, mc.cores = 2, function(i) {
      stopifnot(as.matrix(as_gpu_matrix(diag(3), 0)) == diag(3))
      ggml_vulkan_report()$route
    })
  })
  expect_identical(routes, list("gpu", "gpu"))
})
