test_that("what cannot be translated is named", {
  refused <- list(
    "sort(x)" = function(x) 1 + sort(x),
    "max(x, 0)" = function(x) max(x, 0),
    "x[1]" = function(x) x[1],
    "for (k in 1:2)" = function(x) for (k in 1:2) x,
    "exp(x, 2)" = function(x) exp(x, 2),
    "\"a\"" = function(x) x + "a",
    "pmax(x, ...)" = function(x, ...) pmax(x, ...),
    "pmax(x, 0, na.rm = x)" = function(x) pmax(x, 0, na.rm = x),
    "if (x) 1" = function(x) if (x) 1,
    "return(x)" = function(x) 1 + return(x),
    "x[1] <- 0" = function(x) x[1] <- 0
  )
  for (call in names(refused)) {
    expect_error(ggml_fuse(refused[[call]]), call, fixed = TRUE, class = "ggmlvk_error_kernel")
  }
})

test_that("a function of the user's is not taken for R's of the same name", {
  exp <- function(x) 2^x
  expect_error(ggml_fuse(function(x) exp(x)), "not R's own", class = "ggmlvk_error_kernel")
  expect_identical(ggml_fuse(function(x) base::exp(x) + stats::plogis(x))(0), 1.5)
})

test_that("repeated and unused work is dropped", {
  program <- translate_function(function(unused, x) {
    sin(unused)
    exp(x) * exp(x)
  })
  expect_identical(unname(program$inputs), "x")
  expect_length(program$steps, 2L)
})

test_that("random formulas give R's answer on a device", {
  need_devices()
  withr::local_seed(3)
  grow <- function(depth) {
    if (depth == 0L) {
      return(sample(alist(x, k, flag, x, k, 0.1, 2L, TRUE, NA, Inf, 1e-300), 1L)[[1L]])
    }
    arity <- c(
      "+" = 2, "-" = 2, "*" = 2, "/" = 2, "<" = 2, "|" = 2, xor = 2, pmin = 2, "-" = 1, abs = 1,
      is.na = 1, as.integer = 1, floor = 1
    )
    chosen <- sample(arity, 1L)
    as.call(c(as.name(names(chosen)), replicate(chosen, grow(depth - 1L), simplify = FALSE)))
  }
  x <- matrix(edge_values, 16, 15)
  k <- matrix(c(-3L, 0L, 5L, .Machine$integer.max, NA), 16, 15)
  flag <- matrix(c(TRUE, FALSE, NA), 16, 15)
  for (round in 1:12) {
    body <- call("*", grow(3L), quote(!is.infinite(x)))
    f <- function(x, k, flag) NULL
    body(f) <- body
    expected <- matrix(suppressWarnings(f(x, k, flag)), 16, 15)
    expect_cells(ggml_fuse(f)(x, k, flag), expected, label = deparse1(body))
    expect_on_devices(0)
  }
})

test_that("code whose meaning depends on lazy evaluation is refused", {
  refused <- list(
    "`y`.*default" = function(x, y = x * 2) (x <- x + 1) + y,
    "`b`.*default" = function(x, a = x, b = a) (x <- 2) * b,
    "&&.*assignment" = function(x, y) (x > 0 && (y <- 1) > 0) + y,
    "ifelse.*assignment" = function(x, y) ifelse(x > 0, y <- 1, 0) + y,
    "`sin` is an argument" = function(x, sin) sin(x)
  )
  for (why in names(refused)) {
    expect_error(ggml_fuse(refused[[why]]), why, class = "ggmlvk_error_kernel")
  }
  expect_identical(ggml_fuse(function(x, y = x * 2) y + (x <- x + 1))(1), 4)
})
