# Apple's driver.

test_that("no buffer is freed while work is in flight", {
  need_stand_in()
  seen <- with_quirks(list(moltenvk = 1), function() {
    options(ggmlvk.memory_limit = 2^23)
    x <- as_gpu_matrix(matrix(1, 256, 256), 0L)
    # Each matrix has a new size, so the pool gives up older ones while the products run.
    sums <- vapply(1:12, FUN.VALUE = 0, function(i) {
      products <- list(x %*% x, crossprod(x))
      ggmlvk:::discard(as_gpu_matrix(matrix(1, 1000 + 150 * i, 100), 0L))
      on.exit(do.call(ggmlvk:::discard, products))
      sum(products[[1L]])
    })
    list(sums = sums, counts = driver_counts())
  })
  expect_identical(seen$sums, rep(256^3, 12))
  expect_identical(seen$counts$early_frees, 0)
})

test_that("time spans of zero do not make launches grow", {
  need_stand_in()
  submissions <- with_quirks(list(moltenvk = 1), function() {
    x <- as_gpu_matrix(matrix(1, 512, 512), 0L)
    replicate(3, {
      before <- driver_counts()$submissions
      product <- x %*% x
      ggml_vulkan_synchronize()
      driver_counts()$submissions - before
    })
  })
  # The slowest software device does 4e7 operations in the time that one submission may take.
  expect_gte(min(submissions), floor(2 * 512^3 / 4e7))
})
