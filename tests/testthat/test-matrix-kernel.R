smooth_kernel <- function(prec = "f64") {
  ggml_vulkan_kernel(
    "real s = x(i, j) + x(min(i + 1, x_nrow - 1), j); return a * exp(s);",
    args = c(x = "matrix", a = "scalar"), prec = prec
  )
}

smoothed <- function(x, a) a * exp(x + x[pmin(seq_len(nrow(x)) + 1L, nrow(x)), ])

test_that("a kernel reads across bands, and plain matrices give plain results", {
  need_devices(2)
  x <- matrix(rnorm(155), 31, dimnames = list(NULL, letters[1:5]))
  smooth <- smooth_kernel()
  found <- smooth(as_gpu_matrix(x, 0:1), a = 0.5)
  expect_on_devices(0:1)
  expect_cells(as.matrix(found), smoothed(x, 0.5), 1e-15)
  expect_cells(smooth(x, 2L), smoothed(x, 2), 1e-15)
  expect_on_devices(0)
  expect_cells(as.matrix(smooth(as_gpu_matrix(x, "cpu"), 2)), smoothed(x, 2), 1e-15)
})

test_that("a kernel has its own precision", {
  need_devices()
  x <- matrix(runif(12), 4)
  for (prec in c("f32", "f16")) {
    found <- smooth_kernel(prec)(as_gpu_matrix(x, 0), 0.5)
    expect_identical(ggml_vulkan_report()$prec, prec)
    expect_cells(as.matrix(found), smoothed(x, 0.5), if (prec == "f32") 1e-6 else 2e-3)
  }
})

test_that("accessors give NaN out of range, in a result of any shape", {
  need_devices()
  pad <- ggml_vulkan_kernel("return x(i - 1, j - 1);", c(x = "matrix"))
  found <- pad(matrix(c(1L, NA), 2), .dim = c(4, 3))
  expect_identical(found, cbind(NaN, c(NaN, 1, NA, NaN), NaN))
  expect_identical(which(!is.nan(found)), 6:7)
  expect_on_devices(0)
  expect_identical(pad(matrix(0, 0, 2), .dim = c(2, 2)), matrix(NaN, 2, 2))
  expect_identical(pad(matrix(0, 0, 2)), matrix(0, 0, 2))
})

test_that("literals and functions of integers are in double precision", {
  need_devices()
  grid <- ggml_vulkan_kernel("return 0.1 * i + 1e-3 * j + log(i + 1) + sqrt(j);", NULL)
  x <- matrix(0, 3, 4)
  expected <- 0.1 * (row(x) - 1) + 1e-3 * (col(x) - 1) + log(row(x)) + sqrt(col(x) - 1)
  expect_cells(grid(.dim = dim(x)), expected, 1e-15)
  single <- ggml_vulkan_kernel("float half_way = 0.5; return half_way;", NULL)
  expect_identical(single(.dim = c(1, 1)), matrix(0.5))
})

test_that("a kernel with a loop covers a result of several launches", {
  need_devices()
  product <- ggml_vulkan_kernel(
    c("real sum = 0;", "for (int k = 0; k < x_ncol; k++) sum += x(i, k) * y(k, j);", "return sum;"),
    c(x = "matrix", y = "matrix")
  )
  x <- random_matrix(211, 3)
  y <- random_matrix(3, 190)
  expect_equal(product(x, y, .dim = c(211, 190)), x %*% y, tolerance = 1e-14)
  expect_on_devices(0)
})

test_that("a compile error shows the user's line", {
  error <- expect_error(
    ggml_vulkan_kernel("real s = x(i, j);\nreturn s % nonsense;", c(x = "matrix")),
    class = "ggmlvk_error_kernel"
  )
  expect_match(conditionMessage(error), "line 2: 'nonsense'.*2 \\| return s % nonsense;")
  expect_error(ggml_vulkan_kernel("real s = 1;", NULL), "return", class = "ggmlvk_error_kernel")
  expect_error(ggml_vulkan_kernel("return 1", NULL), "line 1", class = "ggmlvk_error_kernel")
})

test_that("bad arguments are named", {
  refuses <- function(call, text) expect_error(call, text, class = "ggmlvk_error_input")
  refuses(ggml_vulkan_kernel(1, c(x = "matrix")), "`code`")
  refuses(ggml_vulkan_kernel("return 0;", c(x = "vector")), "`args`")
  refuses(ggml_vulkan_kernel("return 0;", "matrix"), "`args`")
  for (name in c("i", "x.1", "float")) {
    refuses(ggml_vulkan_kernel("return 0;", stats::setNames("scalar", name)), name)
  }
  smooth <- smooth_kernel()
  refuses(smooth(diag(2), 1:2), "`a`")
  refuses(smooth("a", 1), "`x`")
  refuses(smooth(diag(2), 1, .dim = c(2, -1)), "`.dim`")
})

test_that("making a kernel opens no device, and it outlives a shutdown", {
  need_devices()
  ggml_vulkan_shutdown()
  smooth <- smooth_kernel()
  expect_length(unlist(device_usage()), 0L)
  x <- random_matrix(3, 2)
  before <- smooth(x, 1)
  ggml_vulkan_shutdown()
  expect_identical(unserialize(serialize(smooth, NULL))(x, 1), before)
  expect_on_devices(0)
})

test_that("a kernel with no device fails, and does not fall back", {
  withr::local_options(ggmlvk.device = "cpu")
  expect_error(smooth_kernel()(diag(2), 1), "needs a device", class = "ggmlvk_error_device")
})

test_that("debugPrintfEXT prints in debug mode, and is compiled out otherwise", {
  need_devices()
  skip_if(ggml_vulkan_device_caps(0)$type != "software", "needs the validation layer")
  skip_under_wine("Wine offers no validation layer")
  loud <- ggml_vulkan_kernel(
    c('if (i == 1) debugPrintfEXT("at :) %d, %.1f",', "  min(i, 7), x(i, j));", "return x(i, j);"),
    c(x = "matrix")
  )
  x <- matrix(c(1, 2.5))
  local_restart(GGML_VK_DEBUG = "0")
  expect_silent(expect_identical(loud(x), x))
  ggml_vulkan_shutdown()
  ggml_vulkan_initialize(debug_mode = TRUE)
  expect_identical(capture.output(found <- loud(as_gpu_matrix(x, 0))), "at :) 1, 2.5")
  expect_identical(as.matrix(found), x)
})

test_that("a very long kernel gives a result, or an error that states the limit", {
  sum_of <- function(term, n) {
    ggml_vulkan_kernel(paste("return", paste(rep(term, n), collapse = "+"), ";"), c(x = "matrix"))
  }
  expect_error(sum_of("x(i,j)", 20000), "limit is 60000", class = "ggmlvk_error_kernel")
  expect_error(sum_of("i", 99000), "limit is 60000", class = "ggmlvk_error_kernel")
  expect_error(sum_of("x(i,j)", 1e5), "limit is 200000", class = "ggmlvk_error_kernel")
  need_devices()
  skip_on_cran()
  expect_identical(sum_of("i", 20000)(matrix(0, 3)), matrix(0:2 * 20000))
  expect_on_devices(0)
})
