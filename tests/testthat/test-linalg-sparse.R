# Each way to put `x` into a product gives Matrix's values, on the device and on the threads.
expect_sparse_products <- function(x, width, dense = random_matrix, devices = list(0L, "cpu")) {
  tall <- dense(nrow(x), width)
  wide <- dense(ncol(x), width)
  cases <- list(
    list(ggml_matmul, `%*%`, x, wide), list(ggml_matmul, `%*%`, t(tall), x),
    list(ggml_crossprod, Matrix::crossprod, x, tall),
    list(ggml_crossprod, Matrix::crossprod, tall, x),
    list(ggml_tcrossprod, Matrix::tcrossprod, x, t(wide)),
    list(ggml_tcrossprod, Matrix::tcrossprod, t(wide), x)
  )
  for (case in cases) {
    expected <- unname(as.matrix(case[[2]](case[[3]], case[[4]])))
    for (device in devices) {
      found <- case[[1]](case[[3]], case[[4]], device)
      testthat::expect_equal(found, expected, tolerance = 1e-13)
      report <- ggml_vulkan_report()
      where <- if (is.numeric(device)) c("gpu", "sparse_product") else c("threads", "threads")
      testthat::expect_identical(c(report$route, report$kernel), where)
    }
  }
}

# Each way to multiply the sparse `x` and `y` gives Matrix's values, where `device` says.
expect_both_sparse <- function(x, y, device) {
  flip <- Matrix::t
  expected <- unname(as.matrix(x %*% y))
  cases <- list(
    list(ggml_matmul, x, y), list(ggml_crossprod, flip(x), y), list(ggml_tcrossprod, x, flip(y))
  )
  for (case in cases) {
    testthat::expect_equal(case[[1]](case[[2]], case[[3]], device), expected, tolerance = 1e-13)
    report <- ggml_vulkan_report()
    where <- if (is.numeric(device)) c("gpu", "sparse_product") else c("threads", "threads")
    testthat::expect_identical(c(report$route, report$kernel), where)
  }
}

test_that("a sparse factor on either side gives Matrix's product", {
  need_devices()
  withr::local_seed(1)
  x <- random_sparse(67, 131)
  x[c(1, 30, 67), ] <- 0
  x[, c(1, 2, 50, 131)] <- 0
  for (width in c(1, 7, 70)) expect_sparse_products(Matrix::drop0(x), width)
  expect_sparse_products(random_sparse(9, 5, share = 0), 3)
  expect_sparse_products(random_sparse(1, 1, share = 1), 2)
  expect_sparse_products(x, 2, function(rows, cols) matrix(sample(9L, rows * cols, TRUE), rows))
})

test_that("only stored cells meet missing and infinite values", {
  need_devices()
  withr::local_seed(2)
  x <- random_sparse(40, 30, share = 0.1)
  x@x[1:4] <- c(0, Inf, NA, 1e-310)
  expect_sparse_products(x, 5, function(rows, cols) {
    replace(random_matrix(rows, cols), sample(rows * cols, 8), c(NA, NaN, Inf, -Inf))
  })
})

test_that("very long lines, and counts with one fraction among them, are exact", {
  need_devices()
  withr::local_seed(3)
  counts <- function(n) stats::rpois(n, 2) + 1
  x <- cbind(random_sparse(70001, 2, 1, counts), random_sparse(70001, 3, 0.001, counts))
  expect_sparse_products(x, 2)
  x@x[777] <- 1 / 3
  expect_sparse_products(Matrix::t(x), 1)
})

test_that("a product goes through in pieces within the memory limit, and on several devices", {
  need_devices(2)
  withr::local_seed(4)
  x <- random_sparse(300, 200, share = 0.5)
  x[, 20:25] <- 0
  y <- random_matrix(200, 70)
  ggml_matmul(x, y, 0:1)
  expect_on_devices(0:1)
  expect_sparse_products(x, 5, devices = list(0:1))
  local_restart(GGML_VK_DEBUG = Sys.getenv("GGML_VK_DEBUG"))
  withr::local_options(ggmlvk.memory_limit = 2^19)
  expect_sparse_products(x, 70, devices = list(0L))
  device_usage(reset = TRUE)
  expect_identical(ggml_matmul(x, y, 0), ggml_matmul(x, y, 0))
  # Neither dense form would fit.
  expect_both_sparse(random_sparse(90, 1000, 0.02), random_sparse(1000, 70, 0.02), 0L)
  expect_lte(max(device_usage()$peak), 2^19)
  long <- random_sparse(1e5, 2, share = 0.001)
  expect_error(ggml_matmul(long, 1:2, 0), class = "ggmlvk_error_memory")
})

test_that("the threads give the same bits, however many they are", {
  withr::local_seed(5)
  x <- random_sparse(900, 400)
  y <- random_matrix(400, 20)
  products <- function(threads) {
    withr::local_options(ggmlvk.threads = threads, ggmlvk.device = "cpu")
    list(ggml_matmul(x, y), ggml_crossprod(x, ggml_matmul(x, y)), ggml_crossprod(x))
  }
  expect_identical(products(1), products(2))
  expect_equal(products(2)[[1]], unname(as.matrix(x %*% y)), tolerance = 1e-13)
})

test_that("two sparse factors are multiplied where the call says", {
  need_devices(2)
  withr::local_seed(6)
  x <- random_sparse(31, 67, share = 0.1)
  y <- random_sparse(67, 9, share = 0.4)
  for (device in list(0L, 0:1, "cpu")) {
    expect_both_sparse(x, y, device)
    expect_both_sparse(Matrix::t(y), Matrix::t(x), device)
    expect_both_sparse(x, random_sparse(67, 1, share = 0), device)
  }
  withr::local_options(ggmlvk.device = 0:1)
  ggml_matmul(x, y)
  expect_on_devices(0:1)
})

test_that("a sparse matrix times its transpose is exactly symmetric", {
  need_devices()
  withr::local_seed(12)
  x <- random_sparse(131, 3, share = 0.7)
  for (x in list(x, Matrix::t(x), random_sparse(70, 45))) {
    for (device in c("gpu", "cpu")) {
      found <- list(ggml_crossprod(x, device = device), ggml_tcrossprod(x, device = device))
      expect_identical(ggml_vulkan_report()$route, c(gpu = "gpu", cpu = "threads")[[device]])
      expected <- list(crossprod(as.matrix(x)), tcrossprod(as.matrix(x)))
      expect_equal(found, expected, tolerance = 1e-13)
      expect_identical(found, lapply(found, t))
    }
  }
  y <- `attr<-`(x, "x", rev(x@x))
  expect_equal(ggml_crossprod(x, y, 0), crossprod(as.matrix(x), as.matrix(y)), tolerance = 1e-13)
})

test_that("the zeros of two sparse factors never meet missing or infinite values", {
  need_devices()
  withr::local_seed(13)
  x <- random_sparse(31, 17)
  y <- random_sparse(17, 9)
  spoilt <- function(x) `attr<-`(x, "x", replace(x@x, c(2, 9, 15), c(Inf, NA, 0)))
  expect_both_sparse(spoilt(x), y, 0L)
  expect_both_sparse(x, spoilt(y), 0L)
  expect_both_sparse(spoilt(x), spoilt(y), "cpu")
  reason <- "each sparse factor stores a missing or infinite value"
  expect_message(found <- ggml_crossprod(spoilt(x), device = 0), reason)
  report <- ggml_vulkan_report()
  expect_identical(c(report$route, report$reason), c("threads", reason))
  expect_equal(found, unname(as.matrix(Matrix::crossprod(spoilt(x)))), tolerance = 1e-13)
})

test_that("a sparse product with no terms is a matrix of zeros", {
  withr::local_seed(14)
  x <- random_sparse(31, 17)
  expect_identical(ggml_tcrossprod(x[, 0]), matrix(0, 31, 31))
  expect_identical(ggml_matmul(x[, 0], matrix(0, 0, 2)), matrix(0, 31, 2))
  expect_identical(ggml_matmul(x[0, ], 1:17), matrix(0, 0, 1))
  expect_identical(ggml_vulkan_report()$route, "threads")
})

test_that("vectors, dimnames and resident operands are read as Matrix reads them", {
  withr::local_seed(7)
  x <- random_sparse(6, 4, share = 0.6)
  dimnames(x) <- list(letters[1:6], LETTERS[1:4])
  y <- matrix(1:8, 4, dimnames = list(NULL, c("p", "q")))
  column <- x[, 1, drop = FALSE]
  expect_equal(ggml_matmul(x, y), as.matrix(x %*% y))
  expect_equal(ggml_matmul(x, as_gpu_matrix(y)), as.matrix(x %*% y))
  expect_equal(ggml_matmul(x, as.data.frame(y), prec = "f32"), as.matrix(x %*% y))
  expect_equal(ggml_matmul(x, 1:4), as.matrix(x %*% 1:4))
  expect_equal(ggml_matmul(1:6, x), as.matrix(1:6 %*% x))
  expect_equal(ggml_matmul(column, 1:3), as.matrix(column %*% 1:3))
  expect_equal(ggml_crossprod(x), as.matrix(Matrix::crossprod(x)))
  expect_equal(ggml_tcrossprod(1:4, x), as.matrix(Matrix::tcrossprod(1:4, x)))
  expect_error(ggml_matmul(x, 1:5), "non-conformable", class = "ggmlvk_error_input")
  expect_error(ggml_matmul(x, NULL), "`B`", class = "ggmlvk_error_input")
})

test_that("a matrix whose dense form could never fit is multiplied", {
  skip_if_not_installed("Matrix")
  need_devices()
  n <- 300000
  x <- Matrix::sparseMatrix(c(1, n), c(n, 2), x = c(2, 3), dims = c(n, n))
  for (device in list(0, "cpu")) {
    expect_silent(found <- ggml_matmul(x, seq_len(n), device))
    expect_identical(c(found), c(2 * n, numeric(n - 2), 6))
  }
})

test_that("an invalid object is an input error wherever it goes", {
  need_devices()
  withr::local_seed(8)
  valid <- random_sparse(6, 4, share = 1)
  refused <- function(code, arg) {
    expect_error(code, paste0("`", arg, "` is not a valid sparse"), class = "ggmlvk_error_input")
  }
  for (x in invalid_forms(valid)) {
    for (device in list(0, "cpu")) {
      refused(ggml_matmul(x, 1:4, device), "A")
      refused(ggml_matmul(1:6, x, device), "B")
      refused(ggml_crossprod(valid, x, device), "B")
    }
    refused(ggml_svd(x, 1), "x")
  }
})

test_that("work on the threads can be interrupted", {
  withr::local_seed(9)
  x <- random_sparse(1000, 1000, share = 0.5)
  y <- matrix(1, 1000, 2000)
  local_stand_in("check_interrupt", function() stop("asked to stop"))
  expect_error(ggml_matmul(x, y, "cpu"), "asked to stop")
  expect_error(ggml_crossprod(x, device = "cpu"), "asked to stop")
})

test_that("large products go to a fast card, and small ones stay on the threads", {
  need_devices()
  withr::local_seed(10)
  withr::local_options(ggmlvk.device = "auto", ggmlvk.threads = 1)
  local_rates(c(1e-11, 1e-9, 1e-9), c(1e-13, 2e-10, 4e-10))
  x <- random_sparse(1000, 1000, share = 0.5)
  ggml_matmul(x[1:50, ], 1:1000)
  expect_identical(ggml_vulkan_report()$route, "threads")
  ggml_matmul(x, random_matrix(1000, 32))
  expect_on_devices()
  ggml_crossprod(random_sparse(1000, 1000, share = 0.01))
  expect_identical(ggml_vulkan_report()$route, "threads")
  ggml_matmul(x, x[, 1:64])
  expect_on_devices()
})

test_that("ggml_svd() of a sparse matrix is that of its dense form", {
  need_devices()
  withr::local_seed(11)
  x <- random_sparse(160, 130) %*% Matrix::Diagonal(x = 0.8^(1:130))
  for (x in list(x, Matrix::t(x) * 1e200, x[, 1:70], random_sparse(5, 4, share = 0))) {
    expected <- withr::with_options(list(ggmlvk.device = "cpu"), ggml_svd(as.matrix(x), 3))
    for (device in c("gpu", "cpu")) {
      found <- withr::with_options(list(ggmlvk.device = device), ggml_svd(x, 3))
      expect_identical(ggml_vulkan_report()$route, device)
      expect_equal(found$d, svd(as.matrix(x))$d[1:3], tolerance = 1e-12)
      if (length(x@x)) expect_equal(found, expected, tolerance = 1e-8)
    }
  }
  x[2, 2] <- NA
  expect_error(ggml_svd(x, 1), "missing values", class = "ggmlvk_error_input")
})

test_that("the self-test has checks of the sparse kernels, which pass", {
  need_devices()
  group <- list(prec = "f64", data = selftest_data("f64", 3L))
  for (check in operations$sparse_product$checks$products) {
    expect_identical(selftest_problem(check, group, 0L), NA_character_)
    expect_identical(ggml_vulkan_report()$kernel, "sparse_product")
  }
})

test_that("Matrix's other sparse classes stay sparse, unless they are invalid", {
  withr::local_seed(20)
  general <- random_sparse(9, 9, share = 0.5)
  unit <- Matrix::triu(general, 1)
  unit@diag <- "U"
  kinds <- list(general, Matrix::crossprod(general), unit, general > 0, as(general, "nMatrix"))
  y <- random_matrix(9, 2)
  withr::local_options(ggmlvk.device = "cpu")
  for (x in do.call(c, lapply(stored_by_entry, function(form) lapply(kinds, as, form)))) {
    plain <- as.matrix(x) + 0
    expect_equal(ggml_matmul(x, y), plain %*% y, ignore_attr = "dimnames")
    expect_identical(ggml_vulkan_report()$route, "threads")
    expect_equal(ggml_crossprod(x), crossprod(plain), ignore_attr = "dimnames")
    expect_equal(ggml_tcrossprod(t(y), x), tcrossprod(t(y), plain), ignore_attr = "dimnames")
    expect_equal(ggml_svd(x, 1)$d, svd(plain)$d[1])
    index <- intersect(c("i", "j"), names(attributes(x)))[1]
    wrong <- list(
      `attr<-`(x, index, attr(x, index) + 99L), `attr<-`(x, index, attr(x, index)[-1]),
      `attr<-`(x, index, attr(x, index) + 0), `attr<-`(x, "Dim", c(2L, 2L))
    )
    for (x in wrong) {
      expect_error(ggml_crossprod(x), "`A` is not a valid sparse", class = "ggmlvk_error_input")
    }
  }
  huge <- Matrix::sparseMatrix(1, 2, x = 3, dims = c(1e6, 1e6), symmetric = TRUE, repr = "T")
  expect_identical(ggml_matmul(huge, rep(1, 1e6))[1:3], c(3, 3, 0))
})
