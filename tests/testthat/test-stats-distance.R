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

test_that("other methods run on the host, and the report says so", {
  x <- suppressMessages(as_gpu_matrix(mtcars))
  for (method in c("canberra", "binary", "minkowski")) {
    expect_identical(dist(x, method, p = 3), dist(mtcars, method, p = 3), ignore_attr = "call")
    expect_identical(ggml_vulkan_report()$route, "cpu")
    expect_match(ggml_vulkan_report()$reason, method)
  }
})

test_that("bad arguments are input errors", {
  x <- as_gpu_matrix(mtcars, "cpu")
  expect_error(dist(x, "cosine"), "invalid distance method", class = "ggmlvk_error_input")
  expect_error(dist(x, "minkowski", p = -1), "invalid p", class = "ggmlvk_error_input")
  expect_error(ggml_dist(x, method = "binary"), "`method`", class = "ggmlvk_error_input")
  expect_error(ggml_dist(x, longley), "`y` has 7", class = "ggmlvk_error_input")
  expect_error(ggml_dist(iris), "`x`", class = "ggmlvk_error_input")
})
