bump <- function(x, m, s) ifelse(x > m, exp(-(x - m)^2 / s), 0)

test_that("a fused function gives R's answer on resident matrices", {
  need_devices(2)
  x <- matrix(c(rnorm(61), NA, Inf), 9, dimnames = list(letters[1:9], NULL))
  fused <- ggml_fuse(bump)
  found <- fused(as_gpu_matrix(x, 0:1), s = 2, m = 1:9 / 10)
  expect_on_devices(0:1)
  expect_identical(ggml_vulkan_report()$op, "ggml_fuse")
  expect_cells(as.matrix(found), bump(x, 1:9 / 10, 2), 1e-15)
  expect_cells(as.matrix(fused(as_gpu_matrix(x, "cpu"), 0, 2)), bump(x, 0, 2))
})

test_that("plain matrices run on a device and give plain results", {
  need_devices()
  x <- matrix(c(1:5, NA), 2, dimnames = list(NULL, c("a", "b", "c")))
  expect_cells(ggml_fuse(bump)(x, 1.5, 2), bump(x, 1.5, 2), 1e-15)
  expect_on_devices(0)
  expect_identical(ggml_fuse(function(x) x %% 2L == 0L)(x), x %% 2L == 0L)
  expect_on_devices(0)
})

test_that("a fused function runs on the host without a device or a matrix", {
  fused <- ggml_fuse(bump)
  expect_identical(fused(c(a = 1, b = -1), 0, 2), bump(c(a = 1, b = -1), 0, 2))
  expect_identical(fused(matrix(0, 0, 2), 0, 2), matrix(0, 0, 2))
  withr::local_options(ggmlvk.device = "cpu")
  x <- matrix(-1:4, 2)
  expect_identical(fused(x, 0:1, 2), bump(x, 0:1, 2))
  expect_identical(ggml_vulkan_report()$route, "cpu")
})

test_that("any R name will do, and captured values are read at each call", {
  need_devices()
  float <- 2
  f <- function(x.1, `a b` = float + 1, a1 = 5) { # nolint: object_name_linter.
    v1 <- x.1 * float
    x.1 <- v1 - `a b`
    (void <- x.1 / a1) + void * pi
  }
  fused <- ggml_fuse(f)
  x <- random_matrix(3, 4)
  expect_as_base(fused, x)
  float <- -7
  expect_identical(fused(x), f(x))
  expect_identical(fused(x, 1, 2), f(x, 1, 2))
})

test_that("`if` chooses for each cell, with the variables that it sets", {
  need_devices()
  f <- function(x, s) {
    if (x > 0 && x < 2) {
      twice <- 2 * s
      s <- twice
    } else {
      x <- -x
    }
    if (s > 1) x + s else return(x)
  }
  x <- matrix(c(-1, 0.5, 1, 3), 2)
  expect_identical(ggml_fuse(f)(x, 1), matrix(mapply(f, x, 1), 2))
  expect_on_devices(0)
})

test_that("operands beyond the push constants are passed too", {
  need_devices()
  names <- paste0("x", 1:20)
  body <- Reduce(function(sum, name) bquote(2 * .(sum) - .(as.name(name))), names, 0)
  f <- as.function(c(stats::setNames(as.list(1:20), names), body))
  operands <- rep(list(random_matrix(5, 3), pi, rnorm(5), 3L), 5)
  expect_identical(do.call(ggml_fuse(f), operands), do.call(f, operands))
  expect_on_devices(0)
})

test_that("a heavy formula is cut into several launches", {
  need_devices()
  f <- function(x, v) atan2(x, v) + x * v + log10(v) + 2^x + tanh(x) + cosh(x)
  x <- random_matrix(201, 170)
  v <- runif(201)
  expect_cells(ggml_fuse(f)(x, v), f(x, v), 1e-14, floor = 1)
  expect_on_devices(0)
})

test_that("bad arguments are named", {
  expect_error(ggml_fuse("exp"), "`f` must be a function", class = "ggmlvk_error_input")
  fused <- ggml_fuse(bump)
  expect_error(fused(diag(2), "a", 1), "`m` must be", class = "ggmlvk_error_input")
  expect_error(fused(diag(2), 1, diag(3)), "`s` is 3 x 3", class = "ggmlvk_error_input")
  expect_error(fused(diag(2), 1:8, 1), "`m` is longer", class = "ggmlvk_error_input")
})

nested <- function(n, wrap) {
  as.function(c(alist(a = , b = 1), Reduce(wrap, seq_len(n), quote(a))), globalenv())
}

test_that("a function that is too long for one kernel runs in steps, with the same result", {
  need_devices(2)
  plain <- matrix(c(1:5, NA) / 4, 3, dimnames = list(letters[1:3], NULL))
  sines <- nested(40, function(inner, i) call("sin", inner))
  total <- nested(1000, function(inner, i) call("+", inner, call("*", quote(b), i)))
  x <- as_gpu_matrix(plain, 0:1)
  expect_equal(as.matrix(ggml_fuse(sines)(x)), sines(plain), tolerance = 1e-14)
  expect_on_devices(0:1)
  expect_equal(ggml_fuse(sines)(plain), sines(plain), tolerance = 1e-14)
  expect_on_devices(0)
  fused <- ggml_fuse(total)
  expect_identical(as.matrix(fused(x, b = 1:3)), plain + 500500 * 1:3)
  expect_on_devices(0:1)
  expect_identical(as.matrix(x), plain)
  # Sums are kept in single precision, where halves would have overflowed.
  half <- fused(as_gpu_matrix(plain, 0, "f16"), b = 2^-10)
  expect_identical(as.matrix(half), as.matrix(as_gpu_matrix(plain + 500500 / 1024, "cpu", "f16")))
  expect_identical(suppressMessages(as.matrix(fused(as_gpu_matrix(plain, "cpu")))), plain + 500500)
})

test_that("a function beyond the limits is refused", {
  expect_error(
    ggml_fuse(nested(6000, function(inner, i) call("+", inner, i))), "may make 5000",
    class = "ggmlvk_error_kernel"
  )
  expect_error(
    ggml_fuse(nested(4000, function(inner, i) call("+", i, inner))), "too deeply",
    class = "ggmlvk_error_kernel"
  )
})
