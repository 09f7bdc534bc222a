# Acceleration with no device, and with the message about that already given.
local_no_device <- function(env = parent.frame()) {
  local_restart(GGML_VK_VISIBLE_DEVICES = "99", .env = env)
  local_threaded(device = "auto", env = env)
  local_rates(c(1e-6, 1e-6, 1e-6), env = env)
  suppressMessages(eval(quote(crossprod(x)), script_env(x = diag(300))))
  expect_identical(ggml_vulkan_report()$reason, "no Vulkan device is available")
}

# Columns of very different scales and means, with names.
observations <- function(rows, cols) {
  x <- matrix(stats::rnorm(rows * cols), rows) * rep(10^stats::runif(cols, -4, 4), each = rows)
  `colnames<-`(x + rep(stats::rnorm(cols, sd = 100), each = rows), paste0("v", seq_len(cols)))
}

with_gaps <- function(x, count) replace(x, sample(length(x), count), c(NA, NaN))

test_that("the report says why no device got the work that the threads took", {
  local_no_device()
  for (call in alist(cor(x), dist(x))) {
    eval(call, script_env(x = matrix(uneven_values(400^2), 400)))
    report <- ggml_vulkan_report()
    expect_identical(c(report$op, report$route), c(deparse(call[[1]]), "threads"))
    expect_match(report$reason, "^no Vulkan device is available, and the threads")
  }
})

test_that("covariances and correlations have R's bits, in every shape", {
  local_no_device()
  set.seed(1)
  for (shape in list(c(41, 601), c(701, 131), c(9001, 37))) {
    x <- observations(shape[1], shape[2])
    x[, 2:3] <- x[, 1] %o% c(1, -3)
    whole <- array(sample(5L, length(x), TRUE), shape)
    env <- script_env(
      x = x, y = observations(shape[1], shape[2] + 2), gaps = with_gaps(x, 10), whole = whole,
      flags = whole > 2L, frame = data.frame(x, whole[, 1]), holes = replace(whole, 7L, NA)
    )
    expect_same_bits(env = env, alist(
      cor(x), cov(x), var(x), cor(x, y), cov(y, x), var(x, y), cor(x, x), cor(whole), cov(flags),
      cor(frame), cov(x, frame), cor(x, use = "all.obs"), var(gaps, na.rm = TRUE),
      cor(gaps, use = "complete"), cor(y, gaps, "na.or"), cor(holes, use = "complete"),
      cor(x, method = "spearman"), cov(whole, y, method = "spearman"),
      cor(gaps, holes, "complete", "spearman"), cor(gaps, use = "pairwise"),
      cov(gaps, use = "pairwise"), cor(holes, gaps, "pairwise"), var(x, use = "pairwise")
    ))
  }
  x <- observations(3000, 1500)
  env <- script_env(x = x, v = x[, 7] + 1)
  expect_same_bits(alist(cor(x, v), cov(v, x), cor(x[, 1:3], x), cor(v, x, "pairwise")), env)
})

test_that("a pair with one shared row is NA, and so with a warning is one that is constant", {
  local_no_device()
  set.seed(2)
  x <- observations(300, 200)
  x[1:150, 1] <- x[152:300, 2] <- x[, 3] <- NA
  flat <- x
  flat[1:151, 199] <- flat[, 200] <- 1
  expect_same_bits(env = script_env(x = x, flat = flat), alist(
    cor(x, use = "pairwise"), cov(x, use = "pairwise"), cor(flat, use = "pairwise"),
    cov(flat, use = "pairwise"), cor(x[, 1:150], flat, "pairwise")
  ))
})

test_that("distances have R's bits and attributes, in every shape", {
  local_no_device()
  set.seed(3)
  for (shape in list(c(33, 2e4), c(263, 190), c(2051, 3))) {
    x <- observations(shape[1], shape[2])
    x[2, ] <- x[1, ]
    env <- script_env(
      x = x, named = `rownames<-`(x, paste0("r", seq_len(shape[1]))), huge = x * 1e300,
      whole = array(sample(5L, length(x), TRUE), shape)
    )
    matrices <- lapply(c("x", "named", "huge", "whole"), as.name)
    expect_same_bits(with_each(quote(dist()), x = matrices, method = device_metrics[1:3]), env)
  }
  env$frame <- as.data.frame(x)
  expect_same_bits(alist(dist(frame), dist(x, "man", TRUE, upper = TRUE), dist(x > 0)), env)
})

test_that("what the threads cannot promise has R's value and conditions", {
  local_no_device()
  set.seed(4)
  x <- observations(300, 200)
  apart <- x
  apart[1:150, 1] <- apart[-(1:150), 2] <- NA
  env <- script_env(
    x = x, gaps = with_gaps(x, 10), endless = replace(x, 9L, Inf), apart = apart,
    flat = replace(x, 1:300, 2), tiny = x * 1e-170
  )
  expect_same_bits(env = env, route = "cpu", alist(
    cor(gaps), cov(x, gaps), cor(endless), cov(endless, use = "pairwise"), cor(flat), cor(x, flat),
    cor(apart, use = "na.or"), cor(gaps, method = "spearman"), cor(tiny), dist(gaps), dist(endless),
    dist(x, "canberra"), cor(x[1:9, 1:9]), cor(matrix(x, 20)), dist(matrix(sin(1:1e6), 20))
  ))
  eval(quote(cor(gaps)), env)
  expect_match(ggml_vulkan_report()$reason, "is available, and a value is missing")
  expect_same_bits(env = env, route = NULL, alist(
    cor(gaps, use = "all.obs"), cor(apart, use = "complete"), dist(x, p = "two"),
    cov(x * 1e300), cor(x * 1e160), cor(tiny, x), cov(flat), cor(endless, method = "spearman")
  ))
})

test_that("a method of as.matrix() warns once", {
  local_no_device()
  registerS3method("as.matrix", "noisy_frame", function(x, ...) {
    warning("converted")
    NextMethod()
  })
  frame <- as.data.frame(matrix(c(NA, sin(2:1e5)), 200))
  env <- script_env(x = structure(frame, class = c("noisy_frame", "data.frame")))
  expect_same_bits(alist(cov(x), cov(x, use = "complete")), env, route = NULL)
})

test_that("the option for the device turns them off, and only R's own code breaks strictness", {
  local_no_device()
  env <- script_env(x = matrix(sin(1:1e5), 200))
  withr::with_options(list(ggmlvk.device = "cpu"), expect_same_bits(alist(cor(x)), env, "cpu"))
  withr::local_options(ggmlvk.strict = TRUE)
  expect_same_bits(alist(cor(x)), env)
  expect_error(eval(quote(dist(x, "canberra")), env), class = "ggmlvk_error_fallback")
})

test_that("the threads take what a device would do more slowly, and no more", {
  local_accelerated(device = "auto")
  env <- script_env(x = matrix(sin(1:2e5), 400))
  local_rates(c(1e-8, 1e-9, 1e-9), c(1e-6, 1e-6, 1e-6))
  expect_same_bits(alist(cor(x), dist(t(x))), env)
  local_rates(c(1e-8, 1e-9, 1e-9), c(1e-13, 1e-10, 1e-10))
  eval(quote(cor(x)), env)
  expect_identical(ggml_vulkan_report()$route, "gpu")
})
