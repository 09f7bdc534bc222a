distribution_data <- function() {
  set.seed(1)
  z <- matrix(rnorm(600), 30, dimnames = list(paste0("r", 1:30), NULL))
  script_env(
    z = structure(z, note = "kept"), v = `names<-`(rnorm(300), 1:300), u = runif(300),
    cube = array(rnorm(1200), c(10, 12, 10)), whole = c(NA, -150:150), df = matrix(1:600, 20)
  )
}

test_that("plain values keep their attributes, and parameters are recycled as in R", {
  local_accelerated()
  expect_as_base_r(env = distribution_data(), alist(
    pt(z, 5), pt(v, 5L), pt(cube, 2.5), pt(whole, 3), pt(z > 0, TRUE), pt(df = 4, q = v),
    pt(z, 1:30), pt(z, 1:7), pt(z, df), pt(v, c(a = 1, b = NA)), pt(cube, 1:3), pt(cube, 1:7),
    pt(cube, array(1:4, c(1, 2, 2))), pt(v, matrix(3)), pt(t(v), 1:3), pnorm(z), pnorm(v, sd = 2),
    pnorm(cube, 1:2, 1:3), qnorm(pt(z, 5), 0, 0.02), pgamma(z, 3, scale = 2, log = TRUE)
  ))
})

test_that("what a device cannot promise goes to R, with R's warnings", {
  local_accelerated()
  expect_as_base_r(env = distribution_data(), route = "cpu", alist(
    pt(v, 5, ncp = 1), pchisq(u, 2, 1), pt(v, Inf), pt(v, 0), pt(v, -1), pt(v, c(rep(3, 299), -1)),
    pt(c(v, 1e200), 1), pt(v, 1:301), pt(v, numeric()), pt(v, 3, lower.tail = NA), pchisq(u, 1e5),
    pchisq(c(u, 1e-310), 1), pgamma(u, 1e-3), pgamma(u, 2, -1), pf(u, 3, Inf), pf(u, 1e4, 1e4),
    pbeta(u, 0, 1), pbeta(u, c(rep(2, 299), 5000), 5000), pbeta(u, 30, 1e4, log.p = TRUE),
    pbeta(u, 30, 1e4, lower.tail = FALSE, log.p = TRUE), pnorm(v, 0, -1), pnorm(v, 0, 0),
    qnorm(v), qnorm(u, sd = -1), qnorm(-1e3 * u, log.p = TRUE), pt(v, ts(3))
  ))
  expect_as_base_r(env = distribution_data(), route = NULL, alist(
    pt(v), pt(df = 3), pt(v, "a"), pt(as.character(v), 1), pt(factor(whole), 1), pt(v + 1i, 1),
    pt(v, factor(1)), pt(ts(v), 3), pt(NULL, 1), pgamma(u, 2, 2, 0.5), pgamma(u, 2, 2, 2),
    pt(2, 1:300), pt(v, stop("no df"))
  ))
})

test_that("each argument is evaluated once, in R's order, whatever the size", {
  local_accelerated()
  in_order <- function(call) {
    call[-1L] <- lapply(seq_along(call)[-1L], function(at) bquote(noted(.(at), .(call[[at]]))))
    bquote({
      seen <- NULL
      noted <- function(at, value) `if`(length(seen <<- c(seen, at)), value)
      list(.(call), seen)
    })
  }
  calls <- lapply(FUN = in_order, alist(
    pt(log.p = TRUE, lower.tail = FALSE, df = 3, q = x), pt(log.p = TRUE, ncp = 1, df = 3, q = x),
    pnorm(lower.tail = FALSE, sd = 2, mean = 1, q = x), pgamma(log.p = TRUE, scale = 2, 3, q = x)
  ))
  for (size in c(1, 300)) {
    expect_as_base_r(calls, script_env(x = seq_len(size) / 100), route = NULL)
  }
})

test_that("resident matrices stay on their devices", {
  need_devices(2)
  set.seed(2)
  x <- matrix(c(edge_values, 4 * rnorm(284)), 30, dimnames = list(NULL, letters[1:10]))
  df <- matrix(log_uniform(300, 1, 1e6), 30)
  expect_as_base(function(x) 2 * pt(-abs(x), 5), x, tolerance = 1e-12)
  expect_as_base(function(x, df) pt(x, df, log.p = TRUE), x, df, device = 0:1, tolerance = 1e-12)
  expect_as_base(function(x) pt(x, 1:30), x, device = 0:1, tolerance = 1e-12)
  expect_as_base(function(x) pt(x > 0, 2), x, tolerance = 1e-12)
  expect_as_base(function(x) qnorm(pt(x, 5), 0, 0.02), x, tolerance = 1e-12)
  expect_as_base(function(x) pgamma(x, 3, lower.tail = FALSE), x, tolerance = 1e-12)

  single <- as_gpu_matrix(x, 0L, "f32")
  found <- pt(single, 5)
  expect_on_devices(0L)
  expect_identical(prec_of(found), "f32")
  expect_cells(as.matrix(found), stats::pt(as.matrix(single), 5), 1e-7)
})

test_that("a resident matrix gets R's value and warning where a device has none", {
  need_devices()
  x <- matrix(c(0.1, 0.5, 2, NA), 2)
  expect_warning(found <- qnorm(as_gpu_matrix(x, 0L)), "NaNs produced")
  expect_match(ggml_vulkan_report()$reason, "outside the range")
  expect_identical(as.matrix(found), suppressWarnings(stats::qnorm(x)))
  for (device in list(0L, "cpu")) {
    g <- as_gpu_matrix(x, device)
    expect_identical(as.matrix(pt(g, 3, ncp = 1)), stats::pt(x, 3, ncp = 1))
    expect_identical(as.matrix(pgamma(g, 1e4, scale = 1e-4)), stats::pgamma(x, 1e4, scale = 1e-4))
    expect_identical(as.matrix(pt(g, as_gpu_matrix(x, "cpu"))), stats::pt(x, x))
    expect_identical(pt(g, 1:8), stats::pt(x, 1:8))
    expect_error(pt(g, "a"), "Non-numeric")
  }
})

test_that("an accelerated script keeps a matrix on the device if it asks to", {
  local_accelerated(resident = TRUE)
  env <- distribution_data()
  for (call in alist(pt(z, 5), pnorm(z), qnorm(pt(z, 5)), pt(pnorm(z), pt(z, 5) + 1))) {
    found <- eval(call, env)
    expect_on_devices()
    expect_true(is_unasked(found))
    expect_cells(as.matrix(found), outcome_in_base_r(call, env)$value, 1e-12)
  }
  expect_as_base_r(alist(pt(v, 5), pt(cube, 5)), env)
})

test_that("the cost model weighs the device's arithmetic against R's", {
  local_accelerated(device = "auto")
  set.seed(3)
  env <- script_env(z = rnorm(30000))
  local_rates(c(1e-10, 1e-10, 1e-10), c(1e-13, 1e-10, 1e-10))
  expect_as_base_r(alist(pt(z, 5)), env)
  expect_as_base_r(alist(pt(z[1:1000], 5), qnorm(pnorm(z))), env, "cpu")
  local_rates(c(1e-10, 1e-10, 1e-10), c(1e-10, 1e-10, 1e-10))
  expect_as_base_r(alist(pt(z, 5)), env, "cpu")
})

test_that("a device with no doubles leaves them to R", {
  need_devices()
  local_restart(GGMLVK_TEST_MASK = "fp64")
  x <- matrix(1:300 / 64, 30)
  expect_cells(as.matrix(pt(as_gpu_matrix(x, 0L, "f32"), 5)), stats::pt(x, 5), 1e-7)
  expect_identical(ggml_vulkan_report()$route, "cpu")
  local_accelerated()
  expect_as_base_r(alist(pt(x, 5), pnorm(x)), script_env(x = x), "cpu")
})
