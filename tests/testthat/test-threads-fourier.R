expect_same_transform <- function(call, env) {
  found <- script_outcome(call, env)
  expected <- outcome_in_base_r(call, env)$value
  label <- paste(deparse1(call), "of", toString(c(dim(env$z), length(env$z))))
  expect_identical(found$report$route, "threads", label = label)
  expect_identical(attributes(found$value), attributes(expected), label = label)
  expect_lt(max(Mod(found$value - expected)) / max(Mod(expected)), 1e-11, label = label)
}

test_that("transforms of any length and any number of dimensions are R's", {
  local_threaded()
  set.seed(1)
  shapes <- list(
    256, 257, 1000, 2^16, 3 * 5 * 7 * 11 * 61, c(1, 300), c(300, 1), c(17, 31), c(256, 250),
    c(5, 1, 7, 9), c(3, 4, 5, 6), c(2^16, 3), c(2, 2^16), c(1, 70000, 2)
  )
  for (shape in shapes) {
    n <- prod(shape)
    by_column <- if (length(shape) == 2L) alist(mvfft(z), mvfft(z, TRUE))
    for (z in list(rnorm(n), complex(real = rnorm(n), imaginary = 1:n))) {
      env <- script_env(z = if (length(shape) > 1L) array(z, shape) else z)
      lapply(c(alist(fft(z), fft(z, TRUE)), by_column), expect_same_transform, env)
    }
  }
})

test_that("a transform keeps the attributes of numbers of any type", {
  local_threaded()
  set.seed(3)
  marked <- list(
    setNames(1:300, 300:1), ts(rnorm(300), 1990, frequency = 12), rnorm(300) > 0,
    structure(matrix(rnorm(300), 3, dimnames = list(a = 1:3, NULL)), note = "kept")
  )
  for (z in marked) expect_same_transform(quote(fft(z)), script_env(z = z))
})

test_that("a long transform is as accurate as rounding allows, with any number of threads", {
  local_threaded()
  for (n in c(2^17, 3^11, 65537)) {
    env <- script_env(z = complex(argument = 2 * pi * (((seq_len(n) - 1) * 12345) %% n) / n))
    found <- lapply(1:2, function(threads) {
      withr::with_options(list(ggmlvk.threads = threads), script_outcome(quote(fft(z)), env)$value)
    })
    expect_identical(found[[1L]], found[[2L]])
    expect_lt(max(Mod(found[[1L]] / n - (seq_len(n) == 12346))), 2e-15)
  }
})

test_that("values that are not finite, and bad arguments, are left to R", {
  local_threaded()
  set.seed(2)
  expect_same_bits(env = script_env(z = rnorm(300)), route = "cpu", alist(
    fft(c(z, NA)), fft(c(z, Inf)), fft(z * 1e307), mvfft(cbind(z, c(NaN, z[-1]))), mvfft(z),
    fft(as.character(z)), fft(z, NA), fft(z[1:255]), fft(numeric()), fft(factor(z)), fft()
  ))
})
