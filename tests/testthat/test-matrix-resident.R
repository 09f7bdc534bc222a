odd_values <- c(NA, NaN, Inf, -Inf, -0, 5e-324, pi, 1e308)

test_that("a matrix comes back bit for bit, with its type and names", {
  need_devices(3)
  for (x in list(
    matrix(odd_values, 4, dimnames = list(a = letters[1:4], b = NULL)),
    matrix(c(1L, NA, .Machine$integer.max), 3), matrix(c(TRUE, NA), 1), matrix(0, 0, 3)
  )) {
    for (ids in list(0, 0:2)) {
      resident <- as_gpu_matrix(x, ids)
      expect_on_devices(ids)
      expect_null(.Call(ggmlvk:::wrap__resident_host_copy, resident))
      expect_identical(serialize(as.matrix(resident), NULL), serialize(x, NULL))
      expect_identical(as.matrix(t(resident)), t(x))
    }
  }
  expect_identical(as.matrix(as_gpu_matrix(mtcars)), as.matrix(mtcars))
  expect_identical(as.matrix(as_gpu_matrix(c(a = 1, b = 2))), as.matrix(c(a = 1, b = 2)))
})

test_that("a lower precision keeps NA apart from NaN, and refuses what overflows it", {
  need_devices(2)
  x <- matrix(c(NA, NaN, -Inf, 1.5), 2)
  for (device in list(0:1, "cpu")) {
    for (prec in c("f32", "f16")) {
      low <- as_gpu_matrix(x, device, prec)
      expect_true(identical(as.matrix(t(as_gpu_matrix(low, 1, "f64"))), t(x)))
      expect_true(identical(as.matrix(t(low)), t(x)))
      expect_error(as_gpu_matrix(1e39, device, prec), "too large", class = "ggmlvk_error_input")
    }
    expect_error(as_gpu_matrix(as_gpu_matrix(1e5, device), prec = "f16"), "too large")
  }
})

test_that("t() is right at every tile edge", {
  need_devices()
  for (rows in c(1, 2, 10, 31, 129, 1031)) {
    for (cols in c(1, 7, 31, 33, 257)) {
      x <- random_matrix(rows, cols)
      expect_identical(as.matrix(t(as_gpu_matrix(x, 0))), t(x))
    }
  }
  expect_on_devices(0)
})
