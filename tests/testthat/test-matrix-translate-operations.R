# The GLSL library against R's own functions, on the device.

math_arguments <- function(digits, most) {
  withr::local_seed(1)
  magnitudes <- 2^runif(400, -most, most)
  near_one <- 1 + runif(100, -1, 1) * 2^-runif(100, 0, digits)
  x <- c(magnitudes, near_one, runif(400, 0, 3), runif(200, 0, 0.69 * most), pi / 2 * 1:42 * 1001)
  matrix(c(edge_values, x, -x), 100)
}

elementary <- c(
  "sqrt", "exp", "expm1", "log", "log2", "log10", "log1p", "sin", "cos", "tan", "asin", "acos",
  "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh"
)

# The arguments for which base R can judge. On Windows its own sin(1e22) has the wrong sign, and its
# acosh() loses digits near 1.
judged <- function(name, x) {
  if (.Platform$OS.type == "windows") {
    x[which(name %in% c("sin", "cos") & abs(x) > 1.5 | name == "acosh" & x > 1 & x < 1.5)] <- 1
  }
  x
}

test_that("elementary functions are within a few ulp in double precision", {
  need_devices()
  x <- math_arguments(53, 1020)
  for (name in elementary) expect_as_base(name, judged(name, x), tolerance = 2^-50, label = name)
  for (name in c("abs", "sign", "floor", "ceiling", "trunc", "round")) {
    expect_as_base(name, x, label = name)
  }
  # No double is nearer to a multiple of pi / 2, and some C libraries lose digits here.
  nearest <- as_gpu_matrix(6381956970095103 * 2^797, 0)
  expect_cells(as.matrix(cos(nearest)), matrix(-4.6871659242546276e-19), 2^-52)
  expect_as_base("^", abs(x), matrix(rev(x), 100) / 1000, tolerance = 1e-15)
})

test_that("denormals are kept where the device keeps them", {
  need_devices()
  tiny <- matrix(c(5e-324, 3e-320, 1e-310))
  skip_if(as.matrix(as_gpu_matrix(tiny, 0) * 2)[1L] == 0, "the device flushes denormals")
  for (name in c("log", "sqrt", "sin", "expm1")) {
    expect_as_base(name, tiny, tolerance = 1e-15, label = name)
  }
  expect_as_base(exp, matrix(c(-745, -740, -746)))
})

test_that("elementary functions are within a few ulp in single precision", {
  need_devices()
  for (name in elementary) {
    resident <- as_gpu_matrix(judged(name, math_arguments(24, 120)), 0, "f32")
    x <- as.matrix(resident)
    warnings <- capture_warnings(found <- as.matrix(get(name)(resident)))
    expect_on_devices(0)
    due <- capture_warnings(expected <- get(name)(x))
    expect_length(warnings, length(due) + name %in% c("exp", "expm1", "sinh", "cosh"))
    too_large <- which(abs(expected) > 3.4028235e38)
    expected[too_large] <- expected[too_large] * Inf
    expect_cells(found, expected, 4 * 2^-23, name, floor = 2^-100)
  }
  whole <- as_gpu_matrix(matrix(7 * 1:1000), 0, "f32")
  expect_identical(as.matrix(whole / 7), matrix(1:1000 + 0))
})

test_that("functions of half turns are exact at quarter turns", {
  need_devices()
  for (name in c("sinpi", "cospi", "tanpi")) {
    expect_as_base(name, matrix(c(-8:8 / 2, 2^60, Inf, NA)), label = name)
    expect_as_base(name, matrix(c(-3.3, -0.25, 1e-9, 0.2, 100.7)), tolerance = 1e-14, label = name)
  }
  expect_as_base(tanpi, matrix(-7:7 / 4))
})

test_that("the gamma family follows R, at its poles too", {
  need_devices()
  withr::local_seed(1)
  x <- matrix(c(edge_values, runif(200, 0, 30), -0:-30 - 0.3, 1e-5, 170.5, 172, 1e10, 1e300))
  resident <- as_gpu_matrix(x, 0)
  for (name in c("gamma", "lgamma", "digamma", "trigamma")) {
    warnings <- capture_warnings(found <- as.matrix(get(name)(resident)))
    expect_on_devices(0)
    expect_identical(warnings, capture_warnings(expected <- get(name)(x)))
    # R's own values are no better than this.
    expect_cells(found, expected, 2e-13, name, floor = name != "gamma")
  }
  expect_as_base(gamma, matrix(1:20))
})
