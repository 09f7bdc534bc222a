# The neighbours that sorting the rows of a full matrix of `distances` gives.
sorted_neighbours <- function(distances, k) {
  sorted <- function(f) matrix(apply(distances, 1L, function(d) f(d)[1:k]), ncol = k, byrow = TRUE)
  list(idx = sorted(order), dist = sorted(sort))
}

base_knn <- function(x, k, query = NULL, method = "euclidean") {
  all <- unname(as.matrix(stats::dist(rbind(query, x), method)))
  own <- seq_len(NROW(query))
  sorted_neighbours(if (is.null(query)) `diag<-`(all, Inf) else all[own, -own, drop = FALSE], k)
}

# R's own sums may be fused, which leaves the last bit of a distance open.
expect_neighbours <- function(found, expected) {
  expect_identical(found$idx, expected$idx)
  expect_equal(found$dist, expected$dist, tolerance = 1e-14)
}

# The search on device 0, which must leave no query to the host and give the host's bits.
device_knn <- function(x, k, query = NULL, method = "euclidean", kernel = "neighbours") {
  found <- run_op(
    "host_neighbours", x = x, k = k, query = query, method = method, self = FALSE, .device = 0L
  )
  expect_on_devices(0L)
  expect_identical(ggml_vulkan_report()$kernel, kernel)
  expect_identical(found$on_host, 0)
  found <- found[c("idx", "dist")]
  expect_identical(found, ggml_knn(x, k, query, method, device = "cpu"))
  found
}

test_that("a device finds the neighbours that sorting dist() gives", {
  need_devices()
  withr::local_seed(1)
  for (shape in list(c(2, 1, 1), c(131, 1, 3), c(700, 7, 20), c(1031, 50, 20), c(150, 1500, 4))) {
    x <- random_matrix(shape[1], shape[2])
    expect_neighbours(device_knn(x, shape[3]), base_knn(x, shape[3]))
  }
  x <- random_matrix(600, 17)
  query <- random_matrix(129, 17)
  expect_neighbours(device_knn(x, 599), base_knn(x, 599))
  expect_neighbours(device_knn(x, 150, query), base_knn(x, 150, query))
  expect_neighbours(device_knn(x, 9, query, "manhattan"), base_knn(x, 9, query, "manhattan"))
  one <- query[1L, , drop = FALSE]
  expect_neighbours(device_knn(x, 600, one), base_knn(x, 600, one))
})

test_that("shortlists settle data that is sorted, far from the origin, or has an outlier", {
  need_devices()
  withr::local_seed(2)
  x <- random_matrix(900, 12)
  for (y in list(x + 1e9, x + seq_len(900) / 50)) {
    expect_neighbours(device_knn(y, 5), base_knn(y, 5))
  }
  y <- rbind(x, 1e8)
  expect_neighbours(device_knn(y, 5, x[1:99, ]), base_knn(y, 5, x[1:99, ]))
  expected <- base_knn(x, 5)
  for (scale in 2^c(-900, -350, 450)) {
    found <- device_knn(x * scale, 5)
    expect_neighbours(list(idx = found$idx, dist = found$dist / scale), expected)
  }
})

test_that("ties, duplicates and clusters that singles cannot resolve are searched in doubles", {
  need_devices()
  skip_if_not(ggml_vulkan_device_caps(0)$fp64, "needs doubles")
  withr::local_seed(3)
  in_doubles <- function(...) device_knn(..., kernel = "neighbours in doubles")
  x <- matrix(sample(0:1, 2400, TRUE), 800)
  expect_neighbours(in_doubles(x, 7), base_knn(x, 7))
  expect_neighbours(in_doubles(x, 7, method = "manhattan"), base_knn(x, 7, method = "manhattan"))
  in_doubles(x + 1, 7, method = "cosine")
  in_doubles(x / 10 + rep(c(0.1, 0.7, 1.3), each = 800), 130)
  far <- random_matrix(640, 15) + 1e9 * (1:8)
  expect_neighbours(in_doubles(far, 4), base_knn(far, 4))
})

test_that("the host finishes what a device with no doubles leaves open", {
  need_devices()
  withr::local_seed(4)
  local_restart(GGMLVK_TEST_MASK = "fp64")
  x <- rbind(matrix(1, 100, 3), random_matrix(300, 3) + 20)
  found <- run_op("host_neighbours", x = x, k = 3, .device = 0L, .prec = "f32")
  expect_on_devices(0L)
  expect_identical(found$on_host, 100)
  expect_neighbours(found, base_knn(x, 3))
  expect_identical(ggml_knn(x, 3, device = "gpu"), found[c("idx", "dist")])
})

test_that("cosine and correlation distances are 1 minus those", {
  need_devices()
  withr::local_seed(5)
  x <- random_matrix(300, 20) * 10^runif(300, -3, 3)
  cosines <- tcrossprod(x / sqrt(rowSums(x^2)))
  expected <- sorted_neighbours(`diag<-`(1 - cosines, Inf), 6)
  expect_equal(device_knn(x, 6, method = "cosine"), expected, tolerance = 1e-13)
  expect_equal(device_knn(x * 1e300, 6, method = "cosine"), expected, tolerance = 1e-13)
  query <- random_matrix(40, 20) + 1e4
  expected <- sorted_neighbours(1 - stats::cor(t(query), t(x)), 6)
  expect_equal(device_knn(x, 6, query, "correlation"), expected, tolerance = 1e-11)
})

test_that("with `self`, a row comes first even among its duplicates", {
  withr::local_seed(6)
  x <- random_matrix(20, 3)[rep(1:20, 6), ]
  for (k in c(2, 9, 120)) {
    others <- base_knn(x, k - 1)
    expected <- list(idx = cbind(1:120, others$idx), dist = cbind(0, others$dist))
    expect_neighbours(ggml_knn(x, k, self = TRUE), expected)
  }
  alone <- list(idx = cbind(1:120), dist = cbind(numeric(120)))
  expect_identical(ggml_knn(x, 1, self = TRUE), alone)
})

test_that("queries are divided among devices, and into batches that fit", {
  need_devices(3L)
  withr::local_seed(7)
  x <- random_matrix(1031, 10)
  expected <- base_knn(x, 5)
  withr::local_options(ggmlvk.memory_limit = 2^21)
  expect_neighbours(ggml_knn(x, 5, device = c(2, 0, 1)), expected)
  expect_on_devices(c(2, 0, 1))
  expect_identical(sum(with(ggml_vulkan_report()$bands, row_high - row_low)), 1031L)
  expect_neighbours(ggml_knn(x, 5, x[1:2, ], device = 0:2), base_knn(x, 5, x[1:2, ]))
})

test_that("data frames, integers, vectors and resident matrices are taken", {
  need_devices()
  withr::local_seed(8)
  x <- matrix(sample(1000L, 900, TRUE), 300, dimnames = list(paste0("r", 1:300), NULL))
  expected <- base_knn(x, 4)
  expect_neighbours(ggml_knn(as.data.frame(x), 4, device = "gpu"), expected)
  expect_neighbours(ggml_knn(x[, 1], 4), base_knn(x[, 1, drop = FALSE], 4))
  for (prec in c("f64", "f32")) {
    expect_neighbours(ggml_knn(as_gpu_matrix(x, 0, prec), 4), expected)
    expect_on_devices(0L)
  }
  expect_neighbours(ggml_knn(x, 4, as_gpu_matrix(x[1:9, ], 0)), base_knn(x, 4, x[1:9, ]))
  expect_on_devices(0L)
  expect_neighbours(ggml_knn(as_gpu_matrix(x, 0), 4, device = "cpu"), expected)
  expect_identical(ggml_vulkan_report()$route, "threads")
  for (device in c("cpu", "gpu")) {
    none <- list(idx = matrix(0L, 0, 4), dist = matrix(0, 0, 4))
    expect_identical(ggml_knn(x, 4, x[0, ], device = device), none)
  }
})

test_that("the host's threads take small work, and more neighbours than a device does", {
  withr::local_seed(9)
  x <- random_matrix(60, 3)
  expect_neighbours(ggml_knn(x, 59), base_knn(x, 59))
  expect_identical(ggml_vulkan_report()[c("op", "route")], list(op = "ggml_knn", route = "threads"))
  x <- round(rnorm(4000), 2)
  if (ggml_vulkan_device_count()) {
    expect_message(ggml_knn(x, 3500, 0, device = 0), "on the host", class = "ggmlvk_message")
  }
  expect_silent(found <- ggml_knn(x, 3500, c(0, 1)))
  expect_match(ggml_vulkan_report()$reason, "so many neighbours")
  expect_neighbours(found, sorted_neighbours(abs(outer(c(0, 1), x, "-")), 3500))
})

test_that("the longest lists stay within a software driver's limit on loops", {
  need_devices()
  withr::local_seed(10)
  x <- cbind(rnorm(12000))
  expected <- sorted_neighbours(abs(outer(c(0, 1), c(x), "-")), 2650)
  expect_neighbours(device_knn(x, 2650, cbind(c(0, 1))), expected)
})

test_that("an interrupt stops a search, and the next one works", {
  withr::local_seed(11)
  x <- random_matrix(200000, 10)
  for (device in c("cpu", if (ggml_vulkan_device_count()) "gpu")) {
    local({
      local_stand_in("check_interrupt", function() stop("stopped"))
      expect_error(ggml_knn(x, 200, device = device), "stopped")
    })
    expect_neighbours(ggml_knn(x[1:50, ], 2, device = device), base_knn(x[1:50, ], 2))
  }
})

test_that("bad input is an error that names the argument", {
  x <- matrix(as.double(1:20), 5)
  expect_bad <- function(call, text) expect_error(call, text, class = "ggmlvk_error_input")
  expect_bad(ggml_knn(x, 5), "`k` is 5, but `x` has only 4 other rows")
  expect_bad(ggml_knn(x, 6, x), "`k` is 6, but `x` has only 5 rows")
  expect_bad(ggml_knn(x[0, ], 1), "only 0 other rows")
  for (k in list(0, 1.5, NA, 1:2, "1")) expect_bad(ggml_knn(x, k), "`k` must be")
  expect_bad(ggml_knn(x[, 0], 1), "`x` has no columns")
  expect_bad(ggml_knn(x, 1, x[, 1:2]), "`query` has 2")
  expect_bad(ggml_knn(x, 1, x, self = TRUE), "`self`")
  expect_bad(ggml_knn(x, 1, method = "hamming"), "`method`")
  expect_bad(ggml_knn(stats::dist(x), 1), "`x` is a `dist` object")
  expect_bad(ggml_knn(1:5, 1, stats::dist(x)), "`query` is a `dist` object")
  expect_bad(ggml_knn(iris[1:4], 1, iris[4:1]), "`query` has the columns of `x` in another order")
  expect_bad(ggml_knn(iris, 1), "`x` must be")
  expect_bad(ggml_knn(x, 1, device = "fast"), "`device`")
  for (device in c("cpu", if (ggml_vulkan_device_count()) "gpu")) {
    expect_bad(ggml_knn(replace(x, 8, Inf), 1, device = device), "Row 3 of `x` has a missing")
    expect_bad(ggml_knn(replace(x, 9, -1e300), 1, device = device), "Row 4 of `x` .* above 1e140")
    expect_bad(ggml_knn(x, 1, rbind(1:4, NA), device = device), "Row 2 of `query` has a missing")
    expect_bad(ggml_knn(rbind(x, 0), 1, NULL, "cosine", device = device), "Row 6 of `x` is all")
    expect_bad(ggml_knn(x, 1, x * 0 + 0.1, "corr", device = device), "Row 1 of `query` is constant")
  }
})
