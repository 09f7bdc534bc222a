test_that("bands that end inside a tile give base R's product on one to four devices", {
  need_devices(4)
  set.seed(1)
  W <- random_matrix(1031, 19)
  X <- random_matrix(33, 19)
  for (n in 1:4) {
    expect_equal(ggml_vulkan_split_mul_mat(W, X, n_devices = n), X %*% t(W), tolerance = 1e-13)
    expect_on_devices(seq_len(n) - 1L)
    bands <- ggml_vulkan_report()$bands
    expect_identical(c(bands$row_low, 1031L), c(0L, bands$row_high))
    expect_true(all(abs(bands$row_high - bands$row_low - 1031 / n) <= 0.11 * 1031 / n))
  }
})

test_that("all devices are the default, and `device_ids` beats `n_devices`", {
  need_devices(3)
  W <- random_matrix(40, 5)
  X <- random_matrix(3, 5)
  ggml_vulkan_split_mul_mat(W, X)
  expect_on_devices(seq_len(ggml_vulkan_device_count()) - 1L)
  expect_equal(ggml_vulkan_split_mul_mat(W, X, 99, device_ids = c(2, 0, 2)), X %*% t(W))
  expect_on_devices(c(2, 0, 2))
  expect_equal(sum(device_usage()$device == 2), 2)
})

test_that("weights size the bands, and may leave one empty", {
  need_devices(3)
  W <- random_matrix(2048, 3)
  X <- random_matrix(2, 3)
  expect_equal(ggml_vulkan_split_mul_mat(W, X, 3, weights = c(3, 0, 1)), X %*% t(W))
  expect_identical(
    as.list(ggml_vulkan_report()$bands[-1]), ggml_vulkan_split_row_ranges(2048, 3, c(3, 0, 1))
  )
})

test_that("every transport gives the same bits, and a substitution is mentioned once", {
  need_devices(2)
  W <- random_matrix(40, 5)
  X <- random_matrix(3, 5)
  staged <- ggml_vulkan_split_mul_mat(W, X, 2)
  assign("said", character(), ggmlvk:::state)
  expect_message(Y <- ggml_vulkan_split_mul_mat(W, X, 2, transport = "opaque-fd"), "host-staging")
  expect_identical(Y, staged)
  expect_silent(Y <- ggml_vulkan_split_mul_mat(W, X, 2, transport = "device-group"))
  expect_identical(Y, staged)
})

test_that("row ranges are half-open and rounded down to 512", {
  ranges <- function(...) unname(unlist(ggml_vulkan_split_row_ranges(...)))
  expect_identical(ranges(4096, 2), c(0L, 2048L, 2048L, 4096L))
  expect_identical(ranges(3000, 3), c(0L, 512L, 1536L, 512L, 1536L, 3000L))
  expect_identical(ranges(100, 2), c(0L, 0L, 0L, 100L))
  expect_identical(ranges(0, 1), c(0L, 0L))
  expect_error(ggml_vulkan_split_row_ranges(-1, 2), "`nrows`", class = "ggmlvk_error_input")
  expect_error(ggml_vulkan_split_row_ranges(10, 0), "`n_devices`", class = "ggmlvk_error_input")
})

test_that("data frames, integers, logicals, vectors and empty matrices are taken", {
  need_devices(2)
  cars <- as.matrix(mtcars)
  for (case in list(
    list(mtcars, mtcars[1:3, ], cars, cars[1:3, ]),
    list(matrix(c(1:5, NA), 3), matrix(c(TRUE, FALSE), 1)),
    list(cars, cars[1, ]),
    list(1:3, c(2, 5)),
    list(matrix(0, 0, 3), matrix(1, 2, 3)),
    list(matrix(0, 4, 0), matrix(0, 2, 0))
  )) {
    plain <- utils::tail(case, 2)
    expect_equal(ggml_vulkan_split_mul_mat(case[[1]], case[[2]], 2), plain[[2]] %*% t(plain[[1]]))
    expect_on_devices(0:1)
  }
})

test_that("bad input gives a classed error that names the argument", {
  W <- diag(3)
  refuses <- function(text, ...) {
    expect_error(ggml_vulkan_split_mul_mat(...), text, class = "ggmlvk_error_input")
  }
  refuses("input dimension", W, diag(4))
  refuses("`W`.*character", matrix("a"), W)
  refuses("`X`.*complex", W, W + 1i)
  refuses("`X`.*list", W, list(1, 2, 3))
  refuses("`W`.*data frame", iris, W)
  refuses("`X`.*factor", W, factor(1:3))
  refuses("`weights`", W, W, weights = NA)
  refuses("`weights`", W, W, weights = -1)
  refuses("`prec`", W, W, prec = "f8")
  refuses("`transport`", W, W, transport = "%s%n")
  refuses("`n_devices`", W, W, n_devices = 1.5)
  refuses("Invalid device index", W, W, device_ids = -1)
  expect_error(ggml_vulkan_split_mul_mat(W, W, 99), "` is 99", class = "ggmlvk_error_device")
  need_devices(2)
  refuses("one for each of 2", W, W, 2, weights = 1:3)
  expect_equal(ggml_vulkan_split_mul_mat(W, W, 2), W)
})

test_that("a double operand is neither copied nor changed, and the result has no extras", {
  need_devices()
  W <- random_matrix(3000, 8)
  before <- W + 0
  ggml_vulkan_split_mul_mat(W, 1:8, 1)
  expect_identical(allocations(Y <- ggml_vulkan_split_mul_mat(W, 1:8, 1), length(W)), 0L)
  expect_identical(W, before)
  expect_named(attributes(Y), "dim")
})
