test_that("a kernel that is being compiled leaves R's locale alone", {
  need_devices()
  seen <- in_child(function() {
    seen <- Sys.getlocale()
    # The compiler reads each number of a kernel, on its own thread.
    x <- as_gpu_matrix(matrix(2, 8, 8), 0L)
    for (f in c(gamma, sin, tanh)) {
      y <- f(x)
      ggmlvk:::compute_deferred()
      while (isFALSE(.Call(ggmlvk:::wrap__report))) seen <- union(seen, Sys.getlocale())
    }
    seen
  })
  expect_length(seen, 1L)
})
