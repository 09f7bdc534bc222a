# What is promised to the last bit, whatever the driver's own arithmetic and compiler do.

# Also tells 0 from -0.
expect_same_cells <- function(found, expected, label) {
  found <- as.vector(as.matrix(found))
  expect_on_devices()
  expect_cells(found, as.vector(expected), label = label)
  expect_cells(1 / found, 1 / as.vector(expected), label = paste("The signs of", label))
}

any_double <- function(n, exponents) {
  sample(c(-1, 1), n, TRUE) * (1 + runif(n) + runif(n) * 2^-32) * 2^sample(exponents, n, TRUE)
}

hard_operands <- function(exponents, n = 4000L) {
  withr::local_seed(1)
  edges <- expand.grid(a = c(edge_values, 49, -1e-20, 1e-17), b = c(edge_values, 49, 5, 1e30))
  list(
    a = c(edges$a, any_double(n, exponents), round(runif(n, -100, 100), 2), any_double(n, 0:40)),
    b = c(edges$b, any_double(n, exponents), sample(c(0.01, 0.1, -0.05), n, TRUE), rnorm(n))
  )
}

# A card that is trusted with its own division also runs the package's, which others depend on.
for (mask in c("", "ieee")) {
  test_that(paste("quotients, roots and whole parts of doubles have base R's bits", mask), {
    need_devices()
    skip_if(nzchar(mask) && on_software(), "the software driver is never trusted")
    local_restart(GGMLVK_TEST_MASK = mask)
    keeps_denormals <- as.matrix(as_gpu_matrix(5e-324, 0) * 2) > 0
    x <- hard_operands(if (keeps_denormals) -1074:1023 else -500:500)
    a <- as_gpu_matrix(x$a, 0)
    b <- as_gpu_matrix(x$b, 0)
    for (op in c("+", "-", "*", "/")) {
      expect_same_cells(get(op)(a, b), get(op)(x$a, x$b), op)
    }
    # R for Windows rounds a root twice, by way of long double.
    rounds_twice <- .Platform$OS.type == "windows"
    if (rounds_twice) expect_cells(c(as.matrix(sqrt(abs(a)))), sqrt(abs(x$a)), 2^-52)
    for (name in c(if (!rounds_twice) "sqrt", "floor", "ceiling", "trunc", "round", "sign")) {
      suppressWarnings(expect_same_cells(get(name)(a), get(name)(x$a), name))
    }
    expect_same_cells(round(a, 2), round(x$a, 2), "round(a, 2)")
    # Beyond this, base R warns that it has lost all accuracy.
    sound <- which(!abs(x$a / x$b) > 2^52 | is.na(x$a / x$b))
    skip_if_not(identical(.Machine$longdouble.digits, 64L), "R's remainders depend on long double")
    for (op in c("%%", "%/%")) {
      found <- suppressWarnings(get(op)(a, b))
      expect_same_cells(found[sound], get(op)(x$a[sound], x$b[sound]), op)
    }
  })
}

test_that("quotients and roots of singles are the nearest singles", {
  need_devices()
  x <- lapply(hard_operands(-60:60), as_single)
  a <- as_gpu_matrix(x$a, 0, "f32")
  expect_same_cells(a / as_gpu_matrix(x$b, 0, "f32"), as_single(x$a / x$b), "/")
  expect_warning(roots <- sqrt(a), "NaNs produced")
  expect_same_cells(roots, as_single(suppressWarnings(sqrt(x$a))), "sqrt")
})

test_that("a half is the nearest half, as on the host", {
  need_devices()
  withr::local_seed(1)
  x <- as.matrix(as_gpu_matrix(c(any_double(2000, -14:7), 49, 0), "cpu", "f16"))
  y <- rev(x)
  expected <- as.matrix(as_gpu_matrix(x * y, "cpu", "f16"))
  expect_same_cells(as_gpu_matrix(x, 0, "f16") * y, expected, "*")
})

test_that("remainders at a boundary and zero quotients are base R's", {
  need_devices()
  expect_same_cells(1 / (as_gpu_matrix(1, 0) %/% 5), Inf, "%/%")
  skip_if_not(identical(.Machine$longdouble.digits, 64L), "R's remainders depend on long double")
  expect_same_cells(as_gpu_matrix(c(-54.53, -1e-20), 0) %% c(0.01, 1), c(0, 0), "%%")
})

test_that("a compiler cannot fold a fused function's constants or repeated operands", {
  need_devices()
  functions <- list(
    function(a) a / 0, function(a) a * 0, function(a) a %/% 0, function(a) 0 / a,
    function(a) log(a, 1), function(a) a - a, function(a) a / a, function(a) -a + a,
    function(a) a * (a < 0), function(a) a * 1 + 0, function(a) (a > 0) * (Inf - Inf)
  )
  x <- c(1, -1, 0, -0, Inf, -Inf, NA)
  for (prec in c("f64", "f32")) {
    for (f in functions) {
      found <- ggml_fuse(f)(as_gpu_matrix(x, 0, prec))
      expect_same_cells(found, suppressWarnings(f(x)), paste(deparse(body(f)), "in", prec))
    }
  }
})

test_that("the mean of equal numbers is that number", {
  need_devices(2)
  values <- c(0.1, 1 / 3, -49.7, 1e-300, 1.1e300, 1.7e308)
  for (rows in c(3L, 49L, 1031L)) {
    x <- as_gpu_matrix(matrix(values, rows, 6L, byrow = TRUE), 0:1)
    expect_identical(colMeans(x), values)
    expect_on_devices(0:1)
    expect_identical(rowMeans(t(x)), values)
    expect_identical(mean(x[, 1L, drop = FALSE]), 0.1)
  }
  for (prec in precisions) {
    scaled <- as.matrix(scale(as_gpu_matrix(matrix(0.1, 3, 1), 0, prec)))
    expect_identical(c(scaled), rep(NaN, 3))
  }
})
