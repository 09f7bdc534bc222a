most <- .Machine$integer.max

# The one cell that R warns of is the last, which only the last band has.
ending_in <- function(value, usual = 0.25) matrix(c(rep(usual, 23), value), 6)

troubled <- list(
  x = ending_in(-2), wide = ending_in(Inf), whole = ending_in(most, 3L),
  pole = ending_in(-11 + 1e-9), gaps = ending_in(NA, NaN), fine = ending_in(0.75)
)

warning_calls <- alist(
  log(x), sqrt(x), acos(x), gamma(x), log(fine, x), sin(wide), pnorm(fine, 0, x),
  dnorm(wide, Inf), plogis(x, 0, 0), whole + 1L, -2L - whole, whole * whole,
  whole * c(1L, 2L, 2L, 2L, 1L), pnorm(x, sd = -1),
  fine %% 1e-30, gamma(pole), lgamma(pole), sweep(whole, 2, 1:4, "*"), sqrt(x * 2 + 1),
  ifelse(x > 0, log(x), 0), outer(whole, 1:2, "+"), any(x), max(gaps, na.rm = TRUE)
)
silent_calls <- alist(
  log(gaps), sqrt(fine), whole - 1L, whole %% 0L, x^0.5, wide - wide, sum(whole)
)

test_that("calls give base R's warnings, as often and in its order, wherever the matrix is", {
  for (call in warning_calls) expect_gt(length(outcome_of(eval(call, troubled))$warnings), 0L)
  for_each_placement(function(resident) {
    expect_like_base(c(warning_calls, silent_calls), troubled, resident, 1e-6)
  })
})

test_that("an accelerated script's results give them too", {
  local_accelerated(resident = TRUE)
  expect_like_base(c(warning_calls, silent_calls), troubled, unasked, 1e-6)
  expect_on_devices()
})

test_that("a warning is of base R's class, and names the user's call", {
  need_devices()
  calls <- alist(
    log(x), log(x, 3), sqrt(x), whole + 1L, pnorm(x, sd = -1), fine %% 1e-30, gamma(pole),
    x + 1:5, cumsum(whole)
  )
  for (device in list(0L, "cpu")) {
    data <- lapply(troubled, as_gpu_matrix, device)
    for (call in calls) {
      found <- tryCatch(eval(call, data), warning = identity)
      expect_s3_class(found, "simpleWarning")
      expect_identical(conditionCall(found), call)
    }
    expect_identical(conditionCall(tryCatch(any(data$x), warning = identity))[[1L]], quote(any))
  }
})

test_that("lower precisions warn too, and a warning needs no download", {
  need_devices()
  for (prec in c("f64", "f32", "f16")) {
    x <- computed(troubled$x, 0L)
    x <- as_gpu_matrix(x, prec = prec) + 0
    expect_warning(log(x), "NaNs produced")
    expect_identical(ggml_vulkan_report()$prec, prec)
    expect_true(needs_download(x))
    expect_silent(log(x + 2))
  }
})

test_that("a call waits only if the bounds of its operands leave room for a warning", {
  need_devices()
  data <- lapply(list(x = troubled$x, y = troubled$wide, whole = troubled$whole), as_gpu_matrix, 0L)
  proved <- alist(
    sqrt(abs(x)), log(exp(x) + 1), sqrt(x^2 + y^2), log(plogis(x)), acos(tanh(x)), pnorm(x, 1, 2),
    log(pmax(x, 1e-9)), (x > 0) + (y > 0), sqrt(sweep(abs(x), 2, 1:4, "/")), sin(whole * 0.5)
  )
  for (call in proved) {
    found <- as.matrix(eval(call, data))
    expect_true(returns_at_once(eval(call, data)), label = deparse(call))
    expect_equal(found, eval(call, lapply(data, as.matrix)), label = deparse(call))
  }
  unproved <- alist(sqrt(abs(x) - 0.1), sin(exp(x)), log(abs(x) * 1:2 - 0.1), whole - 1L)
  for (call in unproved) expect_false(returns_at_once(eval(call, data)), label = deparse(call))
})

test_that("bounds never hide a warning", {
  need_devices()
  withr::local_seed(1)
  data <- list(x = matrix(c(edge_values, 1e300, -1e300, 1e-300, -1e-300), 4))
  inner <- alist(
    abs(x), -abs(x), x^2, exp(x), tanh(x), sign(x), x > 0, pmin(abs(x), 1), pmax(x, 0),
    abs(x)^3, x^3, floor(tanh(x) / 2), plogis(x), pmax(x, NA, na.rm = TRUE), ifelse(x > 0, 1, -1),
    1 / (-abs(x) * 0)
  )
  nested <- function(first) {
    middle <- call(sample(c("+", "-", "*", "/"), 1L), first, sample(c(inner, 0, 1, -1), 1L)[[1L]])
    call(sample(c("sqrt", "log", "log1p", "acos", "sin"), 1L), sample(c(first, middle), 1L)[[1L]])
  }
  resident <- lapply(data, as_gpu_matrix, 0L)
  for (call in lapply(rep(inner, 12L), nested)) {
    found <- capture_warnings(eval(call, resident))
    expect_identical(found, capture_warnings(eval(call, data)), label = deparse1(call))
  }
})
