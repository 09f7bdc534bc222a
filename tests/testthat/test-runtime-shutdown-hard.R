# Each build runs its own half of this file; tools/test installs and runs both.

need_build <- function(hard_exit) {
  skip_if(ggml_vulkan_hard_exit_available() != hard_exit, "is for the other build")
}

test_that("the build is the one that was asked for", {
  asked <- Sys.getenv("GGMLVK_TEST_HARD_EXIT")
  skip_if(!nzchar(asked), "no build was asked for")
  expect_identical(ggml_vulkan_hard_exit_available(), asked == "1")
  expect_output(ggml_vulkan_status(), if (asked == "1") "hard-exit build" else "default build")
})

test_that("a soft shutdown ignores `status`, and a bad `status` ends nothing", {
  child <- run_rscript({
    ggml_vulkan_shutdown(status = 9L)
    for (status in list(-1, 256, 1.5, NA, "1", 1:2, NULL)) {
      tryCatch(ggml_vulkan_shutdown(TRUE, status), ggmlvk_error_input = function(e) cat("x"))
    }
  })
  expect_identical(child$status, 0L)
  expect_identical(child$stdout, "xxxxxxx")
})

test_that("the default build warns how to get a hard exit, and R goes on", {
  need_build(hard_exit = FALSE)
  child <- run_rscript({
    stopifnot(is.null(ggml_vulkan_shutdown(hard = TRUE, status = 7L)))
    cat(sum(suppressMessages(ggml_vulkan_split_mul_mat(diag(2), diag(2)))))
  })
  expect_identical(child$status, 0L)
  expect_identical(child$stdout, "2")
  expect_match(child$stderr, '--configure-args="--enable-hard-exit"', fixed = TRUE)
  expect_match(child$stderr, "GGML_VK_HARD_EXIT=1", fixed = TRUE)
})

test_that("the default build tears Vulkan down all the same", {
  need_build(hard_exit = FALSE)
  need_devices()
  ggml_vulkan_split_mul_mat(diag(2), diag(2), n_devices = 1)
  # Only a fresh start reads this variable.
  withr::defer(ggml_vulkan_shutdown())
  withr::local_envvar(GGML_VK_VISIBLE_DEVICES = "99")
  expect_true(ggml_vulkan_available())
  expect_warning(ggml_vulkan_shutdown(hard = TRUE), class = "ggmlvk_warning")
  expect_false(ggml_vulkan_available())
})

test_that("a hard exit gives its status, and runs none of R's exit hooks", {
  need_build(hard_exit = TRUE)
  for (status in c(0L, 3L, 255L)) {
    child <- run_rscript(env = c(WANTED = status), {
      assign(".Last", function() cat(".Last ran"))
      invisible(reg.finalizer(globalenv(), function(e) cat("the finalizer ran"), onexit = TRUE))
      cat("no newline")
      cat("nor here", file = stderr())
      local({
        on.exit(cat("on.exit ran"))
        ggml_vulkan_shutdown(hard = TRUE, status = as.integer(Sys.getenv("WANTED")))
      })
      cat("the script went on")
    })
    expect_identical(child$status, status)
    expect_identical(child$stdout, "no newline")
    expect_identical(child$stderr, "nor here")
  }
})

test_that("a hard exit completes every open file and removes tempdir()", {
  need_build(hard_exit = TRUE)
  withr::local_dir(withr::local_tempdir())
  child <- run_rscript({
    cat(tempdir())
    writeLines("scratch", tempfile())
    plain <- file("plain.txt", "w")
    packed <- gzfile("packed.gz", "w")
    writeLines("plain", plain)
    writeLines(as.character(1:1000), packed)
    grDevices::pdf("plot.pdf", compress = FALSE)
    plot(1)
    sink("outer.txt")
    cat("outer\n")
    sink("inner.txt")
    cat("inner\n")
    sink(file("messages.txt", "w"), type = "message")
    message("messages")
    ggml_vulkan_shutdown(hard = TRUE, status = 5L)
  })
  expect_identical(child$status, 5L)
  for (name in c("plain", "outer", "inner", "messages")) {
    expect_identical(readLines(paste0(name, ".txt")), name)
  }
  expect_identical(readLines("packed.gz"), as.character(1:1000))
  expect_identical(utils::tail(readLines("plot.pdf", warn = FALSE), 1), "%%EOF")
  expect_match(child$stdout, "Rtmp")
  expect_false(dir.exists(child$stdout))
})

test_that("a hard exit with work in flight on several devices gives its status", {
  need_build(hard_exit = TRUE)
  need_devices()
  child <- run_rscript({
    ids <- rep_len(seq_len(ggml_vulkan_device_count()) - 1L, 4)
    W <- matrix(1, 300, 300)
    cat(sum(ggml_vulkan_split_mul_mat(W, W, device_ids = ids)) == 300^3, "")
    cat(nrow(ggml_vulkan_report()$bands))
    queued <- lapply(ids, function(id) {
      resident <- as_gpu_matrix(W, device = id)
      resident %*% resident %*% resident
    })
    ggml_vulkan_shutdown(hard = TRUE, status = 4L)
  })
  expect_identical(child$status, 4L, info = child$stderr)
  expect_identical(child$stdout, "TRUE 4")
})

test_that("a hard exit in a forked child leaves its parent's tempdir() alone", {
  need_build(hard_exit = TRUE)
  skip_on_windows("fork()")
  for (started in c(FALSE, TRUE)) {
    child <- run_rscript(env = c(STARTED = started), {
      if (Sys.getenv("STARTED") == "TRUE") invisible(ggml_vulkan_device_count())
      job <- parallel::mcparallel(ggml_vulkan_shutdown(hard = TRUE))
      cat(is.null(suppressWarnings(parallel::mccollect(job))[[1]]), dir.exists(tempdir()))
    })
    expect_identical(child$stdout, "TRUE TRUE", info = paste("Vulkan started:", started))
  }
})
