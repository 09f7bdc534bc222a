test_that("a pattern crosses between devices whole", {
  need_devices(2)
  for (case in list(c(0, 1, 1e6 + 1), c(1, 1, 3))) {
    found <- suppressMessages(ggml_vulkan_p2p_selftest(case[1], case[2], case[3], 2, "opaque-fd"))
    expect_identical(found$status, 0L)
    expect_gt(found$gbps, 0)
    expect_match(found$report, "by host-staging.*verified")
    expect_on_devices(case[1:2])
  }
  expect_error(ggml_vulkan_p2p_selftest(0, 99), "`dst_device`", class = "ggmlvk_error_device")
  expect_error(ggml_vulkan_p2p_selftest(0, 1, bytes = NA), "`bytes`", class = "ggmlvk_error_input")
})

test_that("every device is in one group", {
  groups <- ggml_vulkan_device_groups()
  expect_named(groups, c("n_groups", "report"))
  expect_identical(groups$n_groups > 0L, ggml_vulkan_available())
  for (id in seq_len(ggml_vulkan_device_count()) - 1L) {
    expect_match(groups$report, paste0("[:,] ", id, " \\("))
  }
})
