local_tuning_folder <- function(env = parent.frame()) {
  withr::defer(ggmlvk:::read_user_cache(), envir = env)
  folder <- withr::local_tempdir(.local_envir = env)
  withr::local_envvar(R_USER_CACHE_DIR = folder, .local_envir = env)
  ggmlvk:::tuning_file()
}

kernel_in_use <- function() {
  ggmlvk:::read_user_cache()
  ggml_tcrossprod(matrix(1, 520, 2), matrix(1, 520, 2), 0, "f32")
  ggml_vulkan_report()$kernel
}

test_that("the winners are stored and used, and a stale or damaged file is ignored", {
  skip_on_cran()
  need_devices()
  path <- local_tuning_folder()
  default <- kernel_in_use()
  local_stand_in("tile_candidates", function(...) "32x16x8/4x4")

  results <- ggml_vulkan_tune(save = FALSE)
  expect_identical(results[c("prec", "best")], data.frame(prec = c("f64", "f32"), best = TRUE))
  expect_false(file.exists(path))
  ggml_vulkan_tune()
  expect_identical(kernel_in_use(), "gemm 32x16x8/4x4")

  good <- readLines(path)
  for (text in list(
    sub("^Version: .*", "Version: 0.0.0", good), sub("^Device: ", "Device: old ", good),
    sub("32x16x8/4x4", "32x16x0/4x4", good), good[1:2], "\xff\xfe{", character()
  )) {
    writeLines(text, path, useBytes = TRUE)
    expect_identical(kernel_in_use(), default)
  }
})
