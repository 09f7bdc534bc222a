operators <- c("+", "-", "*", "/", "^", "%%", "%/%", "==", "!=", "<", "<=", ">", ">=", "&", "|")

pairs_of <- function(values) {
  x <- matrix(values, length(values), length(values))
  list(x, t(x))
}

test_that("operators give base R's value for every pair of edge cases", {
  need_devices()
  pairs <- pairs_of(edge_values)
  for (op in operators) {
    tolerance <- if (op %in% c("^", "%%")) 1e-15 else 0
    expect_as_base(op, pairs[[1L]], pairs[[2L]], tolerance = tolerance, label = op)
  }
})

test_that("integers and logicals keep R's types, and overflow to NA", {
  need_devices()
  most <- .Machine$integer.max
  integers <- pairs_of(c(0L, 1L, -1L, 7L, -3L, 46341L, most, -most, NA))
  logicals <- pairs_of(c(TRUE, FALSE, NA))
  for (op in c("+", "-", "*", "/", "%%", "%/%", "<", "&")) {
    expect_as_base(op, integers[[1L]], integers[[2L]], label = op)
    expect_as_base(op, logicals[[1L]], logicals[[2L]], label = op)
  }
  for (op in c("-", "+", "!", "abs", "sign", "floor", "round", "is.na", "is.nan")) {
    expect_as_base(op, logicals[[1L]], label = op)
  }
  expect_as_base(function(x) 1 / (x * 0L), matrix(-1:2, 2))
})

test_that("NA stays apart from NaN", {
  need_devices()
  x <- matrix(c(NA, NaN, Inf, 1), 2)
  for (prec in c("f64", "f32", "f16")) {
    y <- exp(-as_gpu_matrix(x, 0, prec) + 1)
    expect_identical(as.matrix(is.nan(y)), is.nan(x))
    expect_identical(is.nan(as.matrix(y)), is.nan(x))
    expect_on_devices(0)
  }
  for (op in c("is.na", "is.finite", "is.infinite")) expect_as_base(op, x, label = op)
})

test_that("whole powers and logarithms are exact", {
  need_devices()
  expect_as_base(function(x) 10^x, matrix(0:22 + 0))
  expect_as_base(function(x) x^3, matrix(-50:50 + 0))
  expect_as_base(function(x) x^2, matrix(edge_values))
  expect_as_base(function(x) log(x, 10), matrix(10^(0:22)))
  expect_as_base(function(x) log(x, base = 2), matrix(2^(-1000:1000)))
  expect_as_base(function(x) log(x, 3), matrix(edge_values), tolerance = 1e-15)
})

test_that("rounding to digits agrees with R to the bit", {
  need_devices()
  withr::local_seed(1)
  x <- matrix(c(edge_values, 0.15, 0.25, 0.35, 1234.5, 2.675, round(rnorm(300) * 1000, 3)), 321, 9)
  digits <- col(x) - 4
  expect_as_base(round, x, digits)
  expect_as_base(signif, x, digits)
  expect_as_base(round, x)
  expect_as_base(signif, x)
  extreme <- matrix(c(1.2345e300, -1.2345e-300, 1, 0), 4, 4)
  expect_as_base(round, extreme, t(matrix(c(-298, 302, Inf, NA), 4, 4)), tolerance = 1e-15)
  expect_as_base(signif, extreme, t(matrix(c(2, 30, -Inf, NA), 4, 4)), tolerance = 1e-15)
})

test_that("remainders agree with R for large quotients", {
  need_devices()
  x <- matrix(c(1, 5.3, -5.3, 1e15 + 3, -1e15 - 3, 2^53), 6, 3)
  y <- t(matrix(c(0.125, 7, -3), 3, 6))
  expect_as_base("%%", x, y, tolerance = 1e-15)
  expect_as_base("%/%", x, y)
})

test_that("ifelse() takes a resident operand in any place", {
  need_devices()
  x <- matrix(edge_values, 4, dimnames = list(letters[1:4], NULL))
  expect_as_base(function(x) ifelse(x > 0, x, -1:-3), x)
  expect_as_base(function(x) ifelse(x, 1L, 0L), x)
  test <- unname(x > 0)
  expect_as_base(function(x) ifelse(test, 0, x), x)
  expect_identical(ifelse(as_gpu_matrix(x) > 0, "up", "down"), ifelse(x > 0, "up", "down"))
})

test_that("pmax() and pmin() take a resident operand in any place", {
  need_devices()
  pairs <- pairs_of(edge_values)
  x <- pairs[[1L]]
  expect_as_base(pmax, x, pairs[[2L]])
  expect_as_base(function(x, y) pmin(x, y, 1, na.rm = TRUE), x, pairs[[2L]])
  expect_as_base(function(y) pmax(x, y, na.rm = TRUE), pairs[[2L]])
  expect_cells(pmin(0, as_gpu_matrix(x, 0)), pmin(0, x))
  expect_on_devices(0)
})

test_that("plogis() has R's tails and parameters", {
  need_devices()
  x <- matrix(c(edge_values, -800, -30, 30, 700), 20, 4)
  expect_as_base(plogis, x, tolerance = 1e-15)
  upper <- function(q, scale) plogis(q, 1, scale, lower.tail = FALSE, log.p = TRUE)
  expect_as_base(upper, x, t(matrix(c(2, 0, -1, NA), 4, 20)), tolerance = 1e-15)
})

test_that("sweep() runs on the devices along either margin", {
  need_devices(2)
  x <- matrix(rnorm(35), 7, dimnames = list(row = letters[1:7], col = LETTERS[1:5]))
  expect_as_base(function(x) sweep(x, 2, 1:5 + 0), x, device = 0:1)
  expect_as_base(function(x) sweep(x, "row", 1:7, "/"), x, device = 0:1)
  expect_as_base(function(x) sweep(x, 2, 1:5, function(a, b) b - a), x, device = 0:1)
  expect_as_base(function(x) sweep(x, 1:2, 1:35), x, device = 0:1)
  expect_as_base(function(x) sweep(x, 2, 1:5), x[1L, , drop = FALSE])
  expect_warning(sweep(as_gpu_matrix(x), 2, 1:3), "does not recycle exactly")
})

test_that("what has no device form runs on the host, and the report says so", {
  x <- matrix(c(1, 3, 2, 4), 2)
  resident <- suppressMessages(as_gpu_matrix(x))
  expect_identical(cumsum(resident), cumsum(x))
  expect_identical(ggml_vulkan_report()[c("op", "route")], list(op = "cumsum", route = "cpu"))
  expect_identical(resident * 1i, x * 1i)
  expect_identical(as.matrix(resident == "1"), x == "1")
  expect_identical(resident + numeric(), numeric())
})

test_that("plain calls of the new generics behave as before", {
  test <- matrix(c(TRUE, NA), 1)
  expect_identical(ifelse(test, 1L, stop("not evaluated")), matrix(c(1L, NA), 1))
  expect_identical(ifelse(FALSE, stop("not evaluated"), "no"), "no")
  expect_identical(pmax(c(a = 1, b = NA), 2, na.rm = TRUE), c(a = 2, b = 2))
  days <- as.Date("2020-01-01") + 0:2
  expect_identical(pmin(days, days[2L]), days[c(1L, 2L, 2L)])
  expect_identical(plogis(0), 0.5)
  expect_identical(sweep(diag(2), 1, 1:2), diag(2) - 1:2)
})

test_that("the methods attach in silence, before or after Matrix", {
  skip_on_cran()
  skip_if_not_installed("Matrix")
  for (order in list(c("ggmlvk", "Matrix"), c("Matrix", "ggmlvk"))) {
    found <- callr::r(args = list(order), function(order) {
      said <- utils::capture.output(type = "message", {
        for (name in order) library(name, character.only = TRUE)
      })
      x <- as_gpu_matrix(diag(2), "cpu")
      sum <- pmax(ifelse(x > 0, plogis(x - 1), log(x + 4, 2)), 0) + Matrix::Matrix(1, 2, 2)
      list(said = said, sum = as.vector(sum))
    })
    expect_false(any(grepl("ifelse|pmax|pmin|plogis|sweep", found$said)))
    expect_identical(found$sum, c(1.5, 3, 3, 1.5))
  }
})

test_that("an integer that overflows a half is NA on the device, as it is on the host", {
  need_devices()
  expect_warning(y <- as_gpu_matrix(matrix(c(2000L, -2000L, 10L)), 0, "f16") * 40L, "too large")
  expect_identical(which(is.na(y)), 1:2)
  expect_on_devices(0)
  expect_identical(as.matrix(y), matrix(c(NA, NA, 400L)))
})

test_that("pmax() of one matrix keeps its type", {
  x <- matrix(c(TRUE, NA))
  expect_identical(as.matrix(pmax(suppressMessages(as_gpu_matrix(x)))), pmax(x))
})

test_that("log() finds its arguments by name, in any order", {
  calls <- expression(
    log(base = 2, x), log(b = 2, x = x), log(x, base = 2), log(base = y, x), log(x = x, y),
    (function(...) log(...))(base = y, x), (function(...) log(...))(x, base = y),
    round(digits = 1, x / 3)
  )
  data <- list(x = matrix(1:4 + 0, 2), y = matrix(5:8 + 0, 2))
  for_each_placement(function(resident) expect_like_base(calls, data, resident, 1e-13))
})
