test_that("a sound device passes every check, and its printout names it", {
  need_devices()
  skip_on_cran()
  withr::local_seed(1)
  seed <- .Random.seed
  expect_output(results <- ggml_vulkan_selftest(0), "Device 0: .*driver.*All [0-9]+ checks passed")
  expect_identical(results$problem, rep(NA_character_, nrow(results)))
  expect_setequal(results$family, c(names(selftest_checks()), "matrix units"))
  expect_identical(.Random.seed, seed)
  expect_null(getOption("ggmlvk.emulate"))
})

test_that("a wrong number in the self-test takes that family, and no other, out of use", {
  need_devices(2)
  local_restart(GGML_VK_DEBUG = Sys.getenv("GGML_VK_DEBUG"))
  unequal <- checks_of(a + isS4(a))
  group <- list(family = "elementwise", prec = "f32", checks = unequal, data = list(a = diag(2)))
  local_stand_in("selftest_groups", function(info) list(group))
  expect_output(results <- ggml_vulkan_selftest(0), "FAILED a \\+ isS4\\(a\\): wrong number 2 in")
  expect_false(results$passed)
  expect_output(ggml_vulkan_status(), "Not used for elementwise")
  x <- as_gpu_matrix(diag(2), 0)
  expect_error(x + 1, "known-answer test", class = "ggmlvk_error_device")
  expect_identical(as.matrix(x %*% x), diag(2))
  expect_on_devices(0)
  expect_identical(as.matrix(as_gpu_matrix(diag(2)) + 1), diag(2) + 1)
  expect_on_devices(1)
})

test_that("the self-test needs a device that exists", {
  expect_error(ggml_vulkan_selftest(99), "Invalid device index", class = "ggmlvk_error_device")
  expect_error(ggml_vulkan_selftest("a"), "`device`", class = "ggmlvk_error_input")
})
