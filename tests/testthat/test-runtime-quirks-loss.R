# A device that is lost with no error code: its waits succeed, and its counters read 2^64 - 1.

# Runs `step()` on a sound device, and then once with the loss at each of its submissions. Every
# round has its own numbers, so that memory left from an earlier one is never right.
lose_everywhere <- function(step, staged) {
  environment(step) <- globalenv()
  with_quirks(list(staged = as.integer(staged)), function(step) {
    round <- function(lose_at) {
      Sys.setenv(GGMLVK_TEST_LOSE_AT = if (lose_at > 0) lose_at else "")
      on.exit(observe(ggml_vulkan_shutdown()))
      x <- matrix(as.double(sample(99, 40 * 40, TRUE)), 40)
      seen <- observe(step(x, function(x) as_gpu_matrix(x, 0L)))
      seen$label <- paste("A loss at submission", lose_at)
      c(seen, list(x = x, submissions = driver_counts()$submissions))
    }
    set.seed(1)
    # The first round may check the kernels, with submissions that later rounds do not make.
    round(0)
    sound <- round(0)
    list(sound = sound, lost = lapply(seq_len(sound$submissions), round))
  }, step)
}

for (staged in c(TRUE, FALSE)) {
  memory <- if (staged) "staged" else "unified"

  test_that(paste("a read from a lost device is right or an error, with", memory, "memory"), {
    need_stand_in()
    step <- function(x, place) {
      y <- place(x) + 1
      c(sum(y), sum(0, t(y)), as.matrix(y), as.matrix(y %*% y), colSums(y))
    }
    rounds <- lose_everywhere(step, staged)
    expect_right(rounds$sound, expected = step(rounds$sound$x, identity))
    failed <- !vapply(rounds$lost, function(round) is.null(round$error), NA)
    expect_true(any(failed))
    for (round in rounds$lost[failed]) expect_s3_class(round$error, "ggmlvk_error_device_lost")
    for (round in rounds$lost[!failed]) {
      expect_cells(round$value, step(round$x, identity), label = round$label)
    }
  })

  test_that(paste("an automatic call leaves a lost device, with", memory, "memory"), {
    need_stand_in()
    rounds <- lose_everywhere(function(x, place) ggml_vulkan_split_mul_mat(x, x), staged)
    expect_right(rounds$sound, expected = tcrossprod(rounds$sound$x))
    expect_right(rounds$lost[[1L]], "cpu", expected = tcrossprod(rounds$lost[[1L]]$x))
    expect_match(rounds$lost[[1L]]$messages, "running on the host", all = FALSE)
    for (round in rounds$lost) {
      expect_null(round$error)
      expect_cells(round$value, tcrossprod(round$x), label = round$label)
    }
  })
}
