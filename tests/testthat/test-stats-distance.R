metrics <- c("euclidean", "maximum", "manhattan")

# Every distance is within `tolerance` of its own size, and the attributes are base R's.
expect_base_dist <- function(x, ..., device = 0L, prec = "f64", tolerance = 1e-14) {
  x <- as_gpu_matrix(x, device, prec)
  found <- dist(x, ...)
  expect_on_devices(device)
  x <- as.matrix(x)
  expected <- dist(x, ...)
  testthat::expect_identical(attributes(found), attributes(expected))
  exact <- !is.finite(expected) | expected == 0
  testthat::expect_true(identical(found[exact], expected[exact]))
  testthat::expect_lte(max(0, abs(found / expected - 1)[!exact]), tolerance)
}

base_between <- function(x, y, method = "euclidean") {
  unname(as.matrix(stats::dist(rbind(x, y), method)))[seq_len(nrow(x)), -seq_len(nrow(x))]
}

test_that("dist() is base R's on ragged sizes", {
  need_devices()
  withr::local_seed(1)
  for (method in metrics) {
    for (shape in list(c(0, 2), c(1, 3), c(3, 0), c(2, 1), c(7, 31), c(65, 8), c(129, 9))) {
      expect_base_dist(random_matrix(shape[1], shape[2]), method)
    }
  }
})

test_that("dist() is base R's on its data sets, and hclust() takes it", {
  need_devices()
  for (data in list(longley, mtcars, airquality, volcano)) {
    expect_base_dist(data, "man", diag = TRUE, upper = TRUE)
    expect_base_dist(data, "euclidian")
  }
  x <- as_gpu_matrix(USArrests, 0)
  expect_identical(attr(dist(x, upper = TRUE), "call"), quote(dist(x = x, upper = TRUE)))
  expect_identical(cutree(hclust(dist(x)), 5), cutree(hclust(dist(USArrests)), 5))
})

test_that("missing and infinite cells count as in base R", {
  need_devices()
  withr::local_seed(2)
  x <- random_matrix(70, 11)
  x[sample(length(x), 200)] <- c(NA, NaN, Inf, -Inf, NA)
  x[3, ] <- NA
  x[4:5, ] <- Inf
  for (method in metrics) {
    expect_base_dist(x, method)
    expect_equal(ggml_dist(x, method = method), unname(as.matrix(dist(x, method))))
    expect_on_devices()
  }
})

test_that("equal and near rows keep their accuracy at an offset of 1e8", {
  need_devices()
  withr::local_seed(3)
  x <- 1e8 + random_matrix(20, 13)
  x <- rbind(x, x, x + 1e-6 * random_matrix(20, 13))
  for (method in metrics) {
    expect_base_dist(x, method)
  }
  expect_identical(diag(ggml_dist(x[1:20, ], x[21:40, ])), numeric(20))
  expect_on_devices()
})

test_that("rows longer than one launch are summed in passes", {
  need_devices()
  withr::local_seed(4)
  x <- random_matrix(4, 17000)
  x[1, 1:9000] <- x[2, 9001:17000] <- x[3, 16999] <- NA
  expect_base_dist(x, tolerance = 1e-13)
  expect_base_dist(x, "maximum")
})

# Mostly zeros and small counts, with some of the `odd` values.
sparse_matrix <- function(rows, cols, odd = c(NA, NaN)) {
  values <- c(numeric(12L), 1:3, stats::rnorm(5L), odd)
  matrix(sample(values, rows * cols, TRUE), rows, cols)
}

test_that("Canberra and binary distances are base R's, bit for bit", {
  need_devices()
  withr::local_seed(7)
  shapes <- list(c(0, 2), c(1, 3), c(3, 0), c(30, 1), c(65, 9), c(67, 33), c(7, 129), c(5, 1024))
  for (shape in shapes) {
    x <- sparse_matrix(shape[1], shape[2])
    for (method in c("canberra", "binary")) expect_base_dist(x, method, tolerance = 0)
  }
  edges <- c(0, -0, 1, -2, NA, NaN, 1e-308, 2^-1022, 2.3e-308, 1e308, 1.7e308, -1.7e308)
  expect_base_dist(cbind(c(edges, Inf, Inf, -Inf)), "canberra", tolerance = 0)
  expect_base_dist(cbind(edges), "binary", tolerance = 0)
})

test_that("Canberra and binary distances take long rows, several devices and singles", {
  need_devices(3)
  withr::local_seed(8)
  long <- sparse_matrix(5, 8300)
  long[1, 1:8192] <- long[2, 8193:8300] <- NA
  long[3:4, ] <- 0
  x <- rbind(sparse_matrix(70, 5, NULL), 0, 0, 2e38, 3e38)
  for (method in c("canberra", "binary")) {
    expect_base_dist(long, method, tolerance = 1e-13)
    expect_base_dist(x, method, device = 0:2, tolerance = 0)
    expect_no_warning(expect_base_dist(x, method, prec = "f32", tolerance = 1e-6))
    found <- ggml_dist(as_gpu_matrix(x, 0:1), x[1:9, ], method)
    expect_on_devices(0:1)
    expect_identical(as.matrix(found), base_between(x, x[1:9, ], method))
  }
})

test_that("a script's binary distances take logicals, and warn of infinities as base R does", {
  local_accelerated()
  withr::local_seed(9)
  x <- with_labels(sparse_matrix(12, 7, c(NA, Inf, -Inf)))
  env <- script_env(x = x, flags = x > 0, many = sparse_matrix(60, 20, Inf))
  expect_as_base_r(env = env, alist(
    dist(flags, "binary"), dist(data.frame(flags), "can"), dist(x, "bin"), dist(x, "canberra")
  ))
  expect_as_base_r(alist(dist(many, "binary")), env, "cpu")
  for (device in c("gpu", "cpu")) {
    withr::local_options(ggmlvk.device = device)
    found <- outcome_of(unname(ggml_dist(x, x[1:4, ], "binary")))
    expect_identical(ggml_vulkan_report()$route, device)
    expect_identical(found$warnings, "treating non-finite values as NA")
    expect_identical(found$value, suppressWarnings(base_between(x, x[1:4, ], "binary")))
  }
})

test_that("several devices and lower precisions give the same distances", {
  need_devices(3)
  withr::local_seed(5)
  x <- random_matrix(131, 5)
  y <- random_matrix(67, 5)
  expect_base_dist(x, device = 0:2)
  expect_base_dist(x, prec = "f32", tolerance = 1e-6)
  expect_base_dist(1000 * x, prec = "f16", tolerance = 1e-6)
  split <- as_gpu_matrix(x, 0:2, weights = c(2, 0, 1))
  expect_equal(c(dist(split)), c(dist(x)))
  expect_equal(as.matrix(ggml_dist(split)), unname(as.matrix(dist(x))))
  expect_equal(as.matrix(ggml_dist(split, as_gpu_matrix(y, 1))), base_between(x, y))
  expect_on_devices(0:2)
  half <- ggml_dist(x, as_gpu_matrix(y, 0, "f16"))
  expect_identical(ggml_vulkan_report()$prec, "f16")
  expect_equal(as.matrix(half), base_between(x, y), tolerance = 1e-3)
})

test_that("a plain result larger than the device's memory is streamed", {
  need_devices()
  withr::local_seed(6)
  x <- random_matrix(1031, 2)
  withr::local_options(ggmlvk.memory_limit = 2^21, ggmlvk.device = 0)
  expect_base_dist(x)
  expect_equal(ggml_dist(x), unname(as.matrix(dist(x))))
  expect_on_devices(0)
})

test_that("dist() allocates a large result once", {
  need_devices()
  x <- as_gpu_matrix(cbind(1:2900), 0)
  expect_identical(allocations(dist(x), choose(2900, 2)), 1L)
})

for (device in c("gpu", "cpu")) {
  test_that(paste("ggml_dist() compares two sets on the", device), {
    if (device == "gpu") need_devices()
    withr::local_options(ggmlvk.device = device)
    x <- as.matrix(airquality)
    for (method in metrics) {
      expected <- base_between(x[1:83, ], x[-1:-83, ], method)
      expect_equal(ggml_dist(x[1:83, ], x[-1:-83, ], method), expected)
      expect_identical(ggml_vulkan_report()[1:2], list(op = "ggml_dist", route = device))
    }
    expect_equal(ggml_dist(mtcars), as.matrix(dist(mtcars)))
    expect_identical(ggml_dist(c(a = 1L, b = 4L), 2), cbind(c(a = 1, b = 2)))
    expect_identical(ggml_dist(x[0, ], x), matrix(0, 0, 153))
    expect_identical(ggml_dist(x[0, ]), matrix(0, 0, 0))
    resident <- ggml_dist(mtcars[1:3, ], as_gpu_matrix(mtcars))
    expect_s4_class(resident, "ggmlvk_matrix")
    expect_equal(as.matrix(resident), as.matrix(dist(mtcars))[1:3, ])
    expect_equal(dist(as_gpu_matrix(mtcars)), dist(mtcars), ignore_attr = "call")
    expect_identical(ggml_vulkan_report()[1:2], list(op = "dist", route = device))
  })
}

test_that("Minkowski's method runs on the host, and the report says so", {
  x <- suppressMessages(as_gpu_matrix(mtcars))
  expect_identical(dist(x, "mink", p = 3), dist(mtcars, "mink", p = 3), ignore_attr = "call")
  expect_identical(ggml_vulkan_report()$route, "cpu")
  expect_match(ggml_vulkan_report()$reason, "minkowski")
})

test_that("bad arguments are input errors", {
  x <- as_gpu_matrix(mtcars, "cpu")
  expect_error(dist(x, "cosine"), "invalid distance method", class = "ggmlvk_error_input")
  expect_error(dist(x, "minkowski", p = -1), "invalid p", class = "ggmlvk_error_input")
  expect_error(ggml_dist(x, method = "minkowski"), "`method`", class = "ggmlvk_error_input")
  expect_error(ggml_dist(x, longley), "`y` has 7", class = "ggmlvk_error_input")
  expect_error(ggml_dist(iris), "`x`", class = "ggmlvk_error_input")
})
