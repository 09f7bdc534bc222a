test_that("vectors of every length are recycled over uneven bands", {
  need_devices(3)
  x <- matrix(as.double(1:60), 10)
  resident <- as_gpu_matrix(x, 0:2, weights = c(3, 0, 7))
  for (n in c(1:7, 10, 12, 15, 20, 25, 40, 59, 60)) {
    v <- 100 * seq_len(n)
    expect_warning(found <- resident - v, if (60 %% n) "not a multiple" else NA)
    expect_on_devices(0:2)
    expect_identical(as.matrix(found), suppressWarnings(x - v))
  }
})

test_that("shapes that end inside a workgroup are whole", {
  need_devices(2)
  for (shape in list(c(1, 1), c(1, 1025), c(1023, 1), c(257, 31), c(3, 2000))) {
    x <- random_matrix(shape[1L], shape[2L])
    expect_as_base("-", x, 2 * x, device = 0:1)
    expect_as_base("-", x, rnorm(shape[1L]), device = 0:1)
  }
})

test_that("a large plain operand is lent, not copied", {
  need_devices(2)
  x <- random_matrix(300, 301)
  expect_as_base(function(y) y - x, 2 * x, device = 0:1)
})

test_that("the result has the first operand's devices and the highest precision", {
  need_devices(3)
  x <- matrix(1:42 / 4, 7)
  half <- as_gpu_matrix(x, 0:1, "f16")
  found <- half - as_gpu_matrix(x / 3, 2)
  expect_on_devices(0:1)
  expect_identical(ggml_vulkan_report()$prec, "f64")
  expect_identical(as.matrix(found), x - x / 3)
  expect_identical(as.matrix(half - as_gpu_matrix(2 * x, 0)), -x)
  expect_identical(as.matrix(half), x)
})

test_that("half precision is computed in single", {
  need_devices()
  for (device in list(0, "cpu")) {
    x <- as_gpu_matrix(matrix(c(1, 2, 60000, -60000), 2), device, "f16")
    expect_identical(as.matrix(x / 2^20 < 1e5), matrix(TRUE, 2, 2))
    expect_warning(expect_identical(as.matrix(x + x), matrix(c(2, 4, Inf, -Inf), 2)), "too large")
    expect_identical(as.matrix(as_gpu_matrix(0.1, device, "f32") == 0.1), matrix(TRUE))
    expect_error(x * 1e300, class = "ggmlvk_error_input")
  }
})

test_that("dimnames come from the first operand that has them", {
  need_devices()
  plain <- matrix(1:4 + 0, 2)
  named <- matrix(1:4 + 0, 2, dimnames = list(a = c("p", "q"), b = NULL))
  other <- matrix(1:4 + 0, 2, dimnames = list(NULL, c("r", "s")))
  expect_as_base("+", plain, named)
  expect_as_base(function(x) other + x, named)
  expect_as_base(pmax, plain, named)
  expect_as_base("+", plain, c(u = 1, v = 2))
})

test_that("a formula's later uses, which take a shorter path, give the same matrices", {
  need_devices(2)
  named <- matrix(c(1:3, NA), 2, dimnames = list(c("p", "q"), NULL))
  for (use in 1:2) {
    expect_as_base("+", unname(named), named, device = 0:1)
    expect_as_base("+", NA, named, device = 0:1)
    expect_as_base("+", named, 0.5, device = 0:1)
    expect_as_base("<", 2L, named, device = 0:1)
    expect_as_base(pmax, unname(named) + 0, named + 1, device = 0:1)
  }
  x <- as_gpu_matrix(named, 0)
  y <- x + 0.5
  expect_identical(as.matrix(x), named)
  ggml_vulkan_shutdown()
  expect_identical(as.matrix(y + 0.5), named + 1)
  expect_on_devices(0)
})

test_that("bad operands get base R's errors, and the next call works", {
  x <- suppressMessages(as_gpu_matrix(matrix(1:6, 2)))
  expect_error(x + t(x), "non-conformable arrays", class = "ggmlvk_error_input")
  expect_error(x > matrix(1), "non-conformable arrays", class = "ggmlvk_error_input")
  expect_error(x + "a", "non-numeric argument", class = "ggmlvk_error_input")
  expect_error(x + 1:12, "do not match the length", class = "ggmlvk_error_input")
  expect_error(round(x, "a"), class = "ggmlvk_error_input")
  expect_identical(as.matrix(x + 1L), matrix(2:7, 2))
})

test_that("empty matrices keep their shape", {
  x <- suppressMessages(as_gpu_matrix(matrix(0, 0, 3)))
  expect_identical(as.matrix(exp(x) > 1), matrix(NA, 0, 3))
  expect_identical(as.matrix(x + x), matrix(0, 0, 3))
})

test_that("the same code runs with no device", {
  x <- matrix(c(-1, 0.5, NA, 4, 2, 3), 2, dimnames = list(c("a", "b"), NULL))
  work <- function(x) {
    y <- sweep(pmax(x, 0), 2, 1:3, "*") + sweep(x, 1, 1:2, function(a, b) a^b)
    ifelse(!is.na(x), round(plogis(-y) + log(y + 9, 3), 2), 0:1)
  }
  expect_identical(as.matrix(work(as_gpu_matrix(x, "cpu"))), work(x))
  expect_identical(ggml_vulkan_report()$route, "cpu")
})

test_that("a result of more than 2^31 cells is right at its end", {
  need_hardware()
  skip_on_cran()
  skip_if(ggml_vulkan_device_memory(0)$free < 24 * 2^30, "needs 24 GiB on the device")
  side <- 46400L
  rows <- ggml_vulkan_kernel("return real(i % 100);", c(like = "matrix"), "f32")
  x <- rows(as_gpu_matrix(0, 0, "f32"), .dim = c(side, side))
  x <- sweep(x, 2, seq_len(side), "+")
  corner <- ggml_vulkan_kernel("return x(x_nrow - 1, x_ncol - 1);", c(x = "matrix"), "f32")
  expect_identical(as.matrix(corner(x, .dim = c(1, 1))), matrix(99 + side))
})
