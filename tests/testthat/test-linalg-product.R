test_that("every side at a tile's edge gives base R's product", {
  need_devices()
  set.seed(2)
  sides <- c(1, 2, 7, 31, 127, 128, 129, 257)
  for (position in 1:3) {
    for (side in sides) {
      extents <- replace(c(10, 31, 7), position, side)
      A <- random_matrix(extents[1], extents[3])
      B <- random_matrix(extents[3], extents[2])
      expect_product(ggml_matmul(A, B, 0), A, B, info = toString(extents))
      expect_product(ggml_crossprod(t(A), B, 0), A, B, info = toString(extents))
      expect_product(ggml_tcrossprod(A, t(B), 0), A, B, info = toString(extents))
    }
  }
  expect_on_devices(0)
})

test_that("vectors, dimnames and errors are base R's", {
  need_devices()
  named <- function(rows, cols) {
    matrix(seq_len(rows * cols), rows, cols, dimnames = list(r = letters[seq_len(rows)], c = NULL))
  }
  operands <- list(
    2, c(a = 1, b = 2), 1:3, numeric(), array(1:3, 3, list(k = c("x", "y", "z"))), named(3, 2),
    t(named(3, 2)), named(1, 3), named(3, 1), matrix(0, 0, 2), array(1:2, c(1, 2, 1))
  )
  for (product in products) {
    for (x in operands) {
      for (y in c(operands, if (any(product$flips)) list(NULL))) {
        expected <- tryCatch(product$base(x, y), error = conditionMessage)
        found <- tryCatch(product$ours(x, y, 0), ggmlvk_error_input = conditionMessage)
        expect_identical(found, expected, info = deparse1(list(product$flips, x, y)))
      }
    }
  }
  expect_identical(ggml_matmul_f64(matrix(1:6, 3, 2), c(1, 2), "gpu"), matrix(c(9, 12, 15)))
  expect_on_devices(0)
  expect_error(ggml_matmul(diag(2), diag(3)), "non-conformable", class = "ggmlvk_error_input")
})

test_that("sums of integers are exact, however long", {
  need_devices()
  expect_identical(drop(ggml_matmul(0:999, 1000:1, 0)), 166666500)
  for (prec in c("f64", "f32", "f16")) {
    expect_identical(drop(ggml_matmul(rep(1, 1e6), rep(1, 1e6), 0, prec)), 1e6)
  }
  # Deep enough that the tiled kernel takes several passes.
  expect_identical(ggml_crossprod(matrix(1, 70001, 2), device = 0), matrix(70001, 2, 2))
  expect_on_devices(0)
})

test_that("non-finite cells stay where base R has them, and never linger", {
  need_devices(2)
  A <- rbind(c(NaN, 1, 1), c(Inf, 1, 1), c(1, -Inf, 1), c(NA, 0, 0), c(1, 1, 1), c(1e-300, 1, 1e30))
  B <- cbind(0, c(1, 2, 3), c(-Inf, 1, 1), c(1e-280, -1, 1e20))
  for (prec in c("f64", "f32", "f16")) {
    expect_product(ggml_matmul(A, B, 0:1, prec), A, B, prec)
    expect_product(ggml_matmul(A, B[, 1], 0, prec), A, B[, 1, drop = FALSE], prec)
    expect_true(all(is.nan(ggml_matmul(matrix(NaN, 72, 72), matrix(NaN, 72, 72), 0, prec))))
    expect_identical(ggml_matmul(matrix(1, 71, 69), matrix(1, 69, 70), 0, prec), matrix(69, 71, 70))
  }
  expect_on_devices(0)
})

test_that("a lower precision costs digits and not range", {
  need_devices()
  set.seed(3)
  A <- random_matrix(6, 9) * c(1e5, 1e200, 1e-200, 1e-310, 1, 0)
  B <- t(random_matrix(3, 9) * c(1e5, 1e-100, 1e100))[, c(1, 3, 1)]
  for (prec in c("f64", "f32", "f16")) {
    expect_product(ggml_matmul(A, B, 0, prec), A, B, prec)
    expect_equal(ggml_matmul(matrix(1e200, 2, 2), matrix(1e-200, 2, 2), 0, prec), matrix(2, 2, 2),
                 tolerance = 1e-3)
    expect_identical(ggml_matmul(diag(2), diag(2) * 5e-324, 0, prec), diag(2) * 5e-324)
    expect_identical(ggml_vulkan_report()[c("route", "prec")], list(route = "gpu", prec = prec))
  }
})

test_that("a product may need more workgroups than one dispatch axis has", {
  need_devices()
  skip_on_cran()
  # A software device is slow, and its tiles are a quarter as tall.
  hardware <- ggml_vulkan_device_caps()$type != "software"
  A <- matrix(as.double(seq_len(if (hardware) 18e6 else 4.2e6) %% 1009), ncol = 2)
  B <- matrix(c(1, 2, 3, 4), 2)
  expected <- A %*% B
  expect_true(identical(ggml_crossprod(B, t(A), 0), t(expected)))
  if (hardware) {
    expect_true(identical(ggml_matmul(A, B, 0), expected))
    expect_true(identical(as.matrix(as_gpu_matrix(A, 0) %*% as_gpu_matrix(B, 0)), expected))
  }
  expect_on_devices(0)
})

test_that("a result may have more than 2^31 cells", {
  need_hardware()
  skip_if(ggmlvk:::host_room() < 2^35, "needs 32 GiB")
  A <- cbind(as.double(1:46400), 1)
  Y <- ggml_tcrossprod(A, A, 0)
  expect_identical(c(Y[length(Y)], Y[46400, 1], Y[2, 46400]), c(46400^2, 46400, 92800) + 1)
  expect_on_devices(0)
})

test_that("with one argument the result is exactly symmetric, on any devices and in any room", {
  need_devices(3)
  set.seed(4)
  A <- random_matrix(45, 70)
  for (limit in list(NULL, 6e4)) {
    withr::local_options(ggmlvk.memory_limit = limit)
    for (ids in list(0, 0:2)) {
      for (prec in c("f64", "f32")) {
        Y <- ggml_crossprod(A, device = ids, prec = prec)
        expect_identical(Y, t(Y))
        expect_product(Y, t(A), A, prec)
        expect_product(ggml_tcrossprod(A, device = ids, prec = prec), A, t(A), prec)
        expect_on_devices(ids)
      }
    }
  }
})

test_that("work streams within the memory limit, and its bits do not depend on free memory", {
  need_devices()
  set.seed(5)
  A <- random_matrix(100, 260)
  B <- random_matrix(260, 90)
  gc()
  withr::local_options(ggmlvk.memory_limit = 2e5 + device_usage(reset = TRUE)$used[1])
  roomy <- ggml_matmul(A, B, 0)
  expect_product(roomy, A, B)
  ballast <- as_gpu_matrix(matrix(0, 1e4), 0)
  expect_identical(ggml_matmul(A, B, 0), roomy)
  expect_lte(device_usage()$peak[1], getOption("ggmlvk.memory_limit"))
  expect_null(.Call(ggmlvk:::wrap__resident_host_copy, ballast))

  options(ggmlvk.memory_limit = 100)
  expect_error(ggml_matmul(A, B, 0), "ggmlvk.memory_limit", class = "ggmlvk_error_memory")
  options(ggmlvk.memory_limit = "lots")
  expect_error(ggml_matmul(A, B, 0), "ggmlvk.memory_limit", class = "ggmlvk_error_input")
})

test_that("a result that the host cannot hold is refused before any work", {
  need_devices()
  column <- numeric(3e6)
  for (device in list(0, "cpu")) {
    expect_error(ggml_tcrossprod(column, device = device), "result", class = "ggmlvk_error_memory")
  }
})

test_that("random products agree with base R", {
  need_devices(4)
  set.seed(6)
  random_operand <- function(rows, cols) {
    cells <- rows * cols
    x <- switch(sample(4, 1), rnorm(cells), rnorm(cells) * 1e30, sample(-9:9, cells, TRUE),
                runif(cells) < 0.5)
    odd <- if (is.double(x)) c(NA, NaN, Inf, -Inf, 0) else NA
    spoilt <- sample(cells, min(cells, sample(c(0, 0, 3), 1)))
    x[spoilt] <- odd[sample(length(odd), length(spoilt), TRUE)]
    matrix(x, rows, cols)
  }
  for (round in 1:60) {
    extents <- sample(c(0:3, 17, 33, 64, 65, 130), 3, TRUE, prob = c(0.2, rep(1, 8)))
    A <- random_operand(extents[1], extents[3])
    B <- random_operand(extents[3], extents[2])
    product <- products[[sample(3, 1)]]
    prec <- sample(c("f64", "f32", "f16"), 1, prob = 3:1)
    ids <- sample(0:3, sample(4, 1))
    limit <- sample(list(NULL, 1e5, 4e5), 1)[[1]]
    flipped <- Map(function(x, flip) if (flip) t(x) else x, list(A, B), product$flips)
    found <- withr::with_options(
      list(ggmlvk.memory_limit = limit), product$ours(flipped[[1]], flipped[[2]], ids, prec)
    )
    expect_product(found, A, B, prec, info = paste("round", round))
    expect_on_devices(ids)
  }
})

test_that("a product that the caller sends to the host keeps its factors in order", {
  withr::local_seed(1)
  a <- random_matrix(4, 4)
  b <- random_matrix(4, 4)
  for (place in list(identity, function(x) as_gpu_matrix(x, "cpu"))) {
    expect_equal(as.matrix(ggml_matmul(place(a), place(b), "cpu")), a %*% b)
    expect_equal(as.matrix(ggml_crossprod(place(a), place(b), "cpu")), crossprod(a, b))
    expect_equal(as.matrix(ggml_tcrossprod(place(a), place(b), "cpu")), tcrossprod(a, b))
  }
})
