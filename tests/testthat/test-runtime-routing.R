known_rates <- function() lapply(.Call(ggmlvk:::wrap__known_rates), unlist)

test_that("small work starts neither Vulkan nor a measurement", {
  skip_on_cran()
  found <- callr::r(function() {
    threads <- function() length(list.files("/proc/self/task"))
    before <- threads()
    library(ggmlvk)
    for (n in c(2, 60, 200)) ggml_matmul(diag(n), diag(n))
    measured <- .Call(ggmlvk:::wrap__known_rates)$host
    list(threads() - before, length(measured), ggml_vulkan_report()[1:3])
  })
  expect_identical(found, list(
    0L, 0L, list(op = "ggml_matmul", route = "cpu", reason = "the work is small")
  ))
})

test_that("\"auto\" follows the rates", {
  need_devices()
  A <- random_matrix(90, 90)
  local_rates(host = c(1e-8, 1e-9, 1e-9), device = c(1e-12, 1e-10, 1e-10))
  expect_equal(ggml_matmul(A, A), A %*% A)
  expect_on_devices(0)
  expect_match(ggml_vulkan_report()$reason, "ms on the devices")

  local_rates(host = c(1e-8, 1e-9, 1e-9), device = c(1e-12, 1e-5, 1e-5))
  expect_identical(ggml_matmul(A, A), A %*% A)
  expect_identical(ggml_vulkan_report()$route, "cpu")
  reason <- ggml_vulkan_report()$reason
  expect_match(reason, "ms on R's BLAS")
  # Once the rates are known, a product that belongs on the host goes there at once.
  local_stand_in("automatic_route", function(...) stop("The model ran."))
  expect_identical(ggml_matmul(A + 1, A), (A + 1) %*% A)
  expect_identical(ggml_vulkan_report()$reason, reason)
  local_rates(host = c(1e-8, 1e-9, 1e-9), device = c(1e-12, 1e-10, 1e-10))
  expect_error(ggml_matmul(A[-1, ], A), "The model ran")
})

test_that("the quick way to the host checks all, and yields to arguments, options and layers", {
  need_devices()
  A <- matrix(1:6 / 4, 2, dimnames = list(c("a", "b"), NULL))
  for (call in 1:2) {
    expect_identical(ggml_matmul(A, 1:3), A %*% 1:3)
    expect_identical(ggml_crossprod(A), crossprod(A))
    expect_identical(ggml_vulkan_report()[1:2], list(op = "ggml_crossprod", route = "cpu"))
    expect_error(ggml_crossprod(A, 1:3), "non-conformable", class = "ggmlvk_error_input")
    expect_error(ggml_matmul(t(A), 1:3), "non-conformable", class = "ggmlvk_error_input")
    expect_error(ggml_matmul(A, NULL), "`B`", class = "ggmlvk_error_input")
    expect_error(ggml_matmul(A, factor(1:3)), "factor", class = "ggmlvk_error_input")
    expect_error(ggml_matmul(A, 1:3 * 1i), "complex", class = "ggmlvk_error_input")
    expect_error(ggml_crossprod(A, prec = NA_character_), "`prec`", class = "ggmlvk_error_input")
    expect_error(ggml_crossprod(A, device = c("auto", "gpu")), class = "ggmlvk_error_input")
  }
  ggml_crossprod(A, device = "gpu")
  expect_on_devices(0)
  withr::with_options(list(ggmlvk.device = 0), ggml_crossprod(A))
  expect_on_devices(0)
  ggml_vulkan_add_layer("stand-in", intercept = function(op, proceed) op$name)
  withr::defer(ggml_vulkan_remove_layer("stand-in"))
  expect_identical(ggml_crossprod(A), "ggml_crossprod")
})

test_that("devices are measured once the host has spent enough to repay it", {
  need_devices()
  ggml_vulkan_shutdown()
  local_rates(host = c(0.15 / 2 / 220^3, 0, 0))
  A <- random_matrix(220, 220)
  reasons <- replicate(3, {
    expect_equal(ggml_matmul(A, A), A %*% A)
    ggml_vulkan_report()$reason
  })
  expect_identical(grepl("repay", reasons), c(TRUE, TRUE, FALSE))
  measured <- known_rates()$device
  expect_identical(unname(measured > 0 & is.finite(measured)), rep(TRUE, 3))
  local_rates(host = NULL)
  ggml_matmul(A, A)
  expect_identical(unname(known_rates()$host > 0), rep(TRUE, 3))
})

test_that("the option says what \"auto\" means, and an argument beats it", {
  need_devices(2)
  withr::local_options(ggmlvk.device = 1)
  expect_equal(ggml_matmul(2, 3), matrix(6))
  expect_on_devices(1)
  expect_equal(ggml_matmul(2, 3, "cpu", "f32"), matrix(6))
  expect_identical(ggml_vulkan_report()[c("route", "prec")], list(route = "cpu", prec = "f64"))
  expect_error(ggml_matmul(2, 3, "tpu"), "`device`", class = "ggmlvk_error_input")
})

test_that("\"auto\" may come with a name or as the whole set of choices", {
  for (device in list(c(chosen = "auto"), c("auto", "gpu", "cpu"))) {
    expect_identical(ggml_matmul(2, 3, device), matrix(6))
    expect_identical(ggml_vulkan_report()$reason, "the work is small")
    withr::with_options(list(ggmlvk.device = "cpu"), as_gpu_matrix(2, device))
    expect_identical(ggml_vulkan_report()$route, "cpu")
  }
  withr::local_options(ggmlvk.device = "GPU")
  expect_error(ggml_matmul(2, 3), "ggmlvk.device", class = "ggmlvk_error_input")
})

test_that("a call that leaves the choice to the package survives a failing device, and says so", {
  need_devices()
  withr::local_options(ggmlvk.memory_limit = 100)
  A <- random_matrix(20, 20)
  expect_message(Y <- ggml_vulkan_split_mul_mat(A, A), "running on the host")
  expect_identical(Y, tcrossprod(A, A))
  expect_identical(ggml_vulkan_report()$route, "cpu")
})
