test_that("a fork does not wait for a kernel, which its children and theirs then get", {
  need_stand_in()
  found <- with_quirks(list(buffer_ms = 0), function() {
    ggml_accelerate(resident = TRUE)
    x <- as_gpu_matrix(matrix(4, 64, 64), 0L)
    stopifnot(as.matrix(x + 1) == 5)
    .C("quirks_lock_during_forks")
    # Each waits until something needs it, and its kernel is new.
    root <- sqrt(x)
    sums <- parallel::mclapply(1:2, function(i) sum(root), mc.cores = 2)
    negative <- -x
    nested <- parallel::mcparallel(parallel::mccollect(parallel::mcparallel(sum(negative))))
    ggml_vulkan_shutdown()
    unname(unlist(c(sums, parallel::mccollect(nested))))
  })
  expect_identical(found, 64^2 * c(2, 2, -4))
})
