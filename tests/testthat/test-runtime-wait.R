test_that("long work shows a progress bar, in an interactive session only", {
  need_devices()
  withr::local_options(cli.progress_handlers_only = "logger", ggmlvk.memory_limit = 1e5)
  A <- random_matrix(150, 150)
  touch_devices(0)
  progress <- function(delay, work = ggml_matmul(A, A, 0)) {
    local_stand_in("progress_delay", function() delay)
    local_held_queues(waits = 3L)
    utils::capture.output(invisible(work))
  }
  expect_match(progress(0), "[0-9]+/1000", all = FALSE)
  expect_length(progress(Inf), 0)
  withr::local_options(ggmlvk.memory_limit = NULL)
  a <- as_gpu_matrix(random_matrix(300, 300), 0)
  expect_match(progress(0, as.matrix(a %*% a)), "[0-9]+/NA", all = FALSE)
  expect_identical(ggmlvk:::progress_delay(), if (interactive()) 2 else Inf)
})
