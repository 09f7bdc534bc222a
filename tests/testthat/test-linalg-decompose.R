decompositions <- alist(
  eigen = eigen(x)$values, svd = svd(x)$d, qr = qr(x)$qraux, prcomp = prcomp(x)$sdev,
  lm.fit = lm.fit(x, seq_len(nrow(x)))$coefficients, qr.solve = qr.solve(x, seq_len(nrow(x))),
  lm.wfit = lm.wfit(x, seq_len(nrow(x)), seq_len(nrow(x)))$coefficients
)

spd_matrix <- function(n) crossprod(random_matrix(n, n)) + diag(n)

test_that("a matrix that leaves no room on its device is decomposed on the host, with a message", {
  need_devices()
  withr::local_seed(1)
  x <- spd_matrix(200)
  gc()
  withr::local_options(ggmlvk.memory_limit = 5e5)
  for (call in decompositions) {
    resident <- as_gpu_matrix(x, 0L)
    expect_message(found <- eval(call, list(x = resident)), "running on the host")
    expect_on_host_because("memory|room")
    expect_equal(found, eval(call))
  }
})

test_that("a resident matrix is neither changed nor downloaded, and each call repeats its bits", {
  need_devices(2L)
  withr::local_seed(2)
  plain <- spd_matrix(70)
  x <- computed(plain)
  for (op in names(decompositions)) {
    found <- eval(decompositions[[op]])
    expect_op_on_device(op)
    expect_identical(eval(decompositions[[op]]), found)
    expect_equal(found, eval(decompositions[[op]], list(x = plain)))
  }
  expect_true(needs_download(x))
  expect_identical(as.matrix(x), plain)
})

test_that("the same functions take a plain matrix, and ask where it should run", {
  need_devices()
  withr::local_seed(3)
  x <- spd_matrix(70)
  calls <- alist(
    run_op("eigen", x = x)$values ~ eigen(x)$values, run_op("qr", x = x) ~ qr(x),
    run_op("svd", x = x)$d ~ svd(x)$d,
    run_op(".lm.fit", x = x, y = 1:70, tol = 1e-7) ~ stats::.lm.fit(x, 1:70)
  )
  for (route in c("gpu", "cpu")) {
    withr::local_options(ggmlvk.device = if (route == "gpu") "gpu" else "auto")
    for (call in calls) {
      expect_equal(eval(call[[2L]]), eval(call[[3L]]))
      expect_identical(ggml_vulkan_report()$route, route)
    }
  }
})

test_that("a decomposition tells its progress and can be stopped, and the next call is right", {
  need_devices()
  withr::local_seed(4)
  plain <- spd_matrix(70)
  x <- as_gpu_matrix(plain, 0L)
  for (call in alist(eigen(x, TRUE)$values, svd(x)$d, qr(x)$qraux)) {
    local({
      local_held_queues()
      local_stand_in("check_interrupt", function() NULL)
      local_stand_in("progress_delay", function() -1)
      local_stand_in("show_progress", function(bar, pending, frame) stop("A bar for ", pending$op))
      expect_error(eval(call), paste("A bar for", call[[2L]][[1L]]))
    })
    expect_equal(eval(call), eval(call, list(x = plain)))
  }
})

test_that("a forked child gets the host's answer", {
  need_devices()
  skip_on_cran()
  skip_on_windows("fork()")
  found <- in_child(timeout = 120, function(calls) {
    plain <- crossprod(matrix(stats::rnorm(400), 20))
    x <- as_gpu_matrix(plain, 0L)
    # A child cannot download.
    as.vector(x)
    child <- parallel::mcparallel(suppressMessages(vapply(calls, function(call) {
      same <- identical(eval(call, list(x = x)), eval(call, list(x = plain)))
      if (same) ggml_vulkan_report()$route else "differs"
    }, "")))
    parallel::mccollect(child)[[1L]]
  }, decompositions)
  expect_identical(unname(found), rep("cpu", length(decompositions)))
})
