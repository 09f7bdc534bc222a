# Turns acceleration on with two threads. With one, a pass stays with R.
local_passes <- function(env = parent.frame()) {
  withr::local_options(ggmlvk.threads = 2, .local_envir = env)
  local_threaded(device = "auto", env = env)
  used <- script_outcome(quote(runif(2e6)), script_env())$report$kernel
  skip_if(used == "1 thread", "needs two cores")
}

# The first call of a function stays with R until its kind would have spared the cost of a proof.
expect_passes <- function(calls, env) {
  for (call in calls) {
    for (turn in 1:40) {
      if (identical(script_outcome(call, env)$report$route, "threads")) break
    }
  }
  expect_same_bits(calls, env)
}

pass_data <- function(rows, cols) {
  x <- base::matrix(rnorm(rows * cols) * 10^runif(rows, -3, 3), rows)
  labels <- list(a = paste0("r", seq_len(rows)), b = paste0("c", seq_len(cols)))
  names(labels$b) <- labels$b
  holed <- replace(x, sample(length(x), 40), c(NA, NaN, Inf, -Inf, -0))
  holed[, 2] <- NA
  script_env(
    x = x, holed = holed, named = structure(x, dimnames = labels, note = "kept"),
    whole = base::matrix(sample(c(NA, -9:9), length(x), TRUE), rows), rows = rows, cols = cols,
    down = rnorm(rows), across = stats::setNames(rnorm(cols), labels$b)
  )
}

test_that("copies have R's cells and attributes", {
  local_passes()
  set.seed(1)
  for (shape in list(c(1031, 517), c(3, 175001))) {
    expect_passes(env = pass_data(shape[1], shape[2]), alist(
      t(holed), t(named), t(whole), t(whole > 0), matrix(named, cols),
      t(`dim<-`(x, c(a = rows, b = cols))), matrix(holed, ncol = rows),
      matrix(whole, cols, rows, TRUE), matrix(whole > 0), matrix(x, byrow = TRUE, nrow = rows),
      `diag<-`(named, 0L), `diag<-`(holed, down[seq_len(min(rows, cols))] > 0)
    ))
  }
  env <- script_env(v = c(NA, rnorm(729)))
  expect_passes(alist(diag(730), diag(730L), diag(v), diag(0.5, 730), diag(v, nrow = 733)), env)
})

test_that("sums, sweeps and scales have R's bits", {
  local_passes()
  set.seed(2)
  for (shape in list(c(1031, 517), c(175001, 3))) {
    env <- pass_data(shape[1], shape[2])
    for (f in alist(colSums, rowSums, colMeans, rowMeans)) {
      expect_passes(env = env, list(
        bquote(.(f)(named)), bquote(.(f)(holed)), bquote(.(f)(holed, na.rm = TRUE))
      ))
    }
    expect_passes(env = env, alist(
      sweep(named, 2, across), sweep(holed, 1, down, "/"), sweep(whole, 1L, down, `*`),
      sweep(x, 2, seq_len(cols), "+", FALSE), scale(named), scale(holed), scale(whole),
      scale(x, FALSE), scale(holed, scale = FALSE), scale(named, across, abs(across))
    ))
  }
})

test_that("an unusual or a wrong call has R's value and conditions", {
  local_passes()
  set.seed(3)
  env <- pass_data(1031, 517)
  expect_passes(alist(t(x), diag(800), colSums(x), sweep(x, 1, down), scale(x), matrix(x)), env)
  env$`-` <- function(a, b) "own"
  expect_same_bits(env = env, route = NULL, alist(
    matrix(x, 1000), matrix(x, rows, 2 * cols), matrix(x, "a"), matrix(x, rows, byrow = NA),
    matrix(x, 1, dimnames = list("a", NULL)), matrix(seq_along(x), rows), matrix(x, rows + 0.5),
    `diag<-`(x, 1:2), `diag<-`(x, "a"), `diag<-`(whole, 0.5), diag(730.5), diag(1:730), diag(NA),
    diag(x), diag(down, 2), diag(down, 800, 900), diag(c(a = 1), 800), diag(TRUE, 800),
    colSums(whole), colSums(x, NA), rowMeans(x, dims = 2), sweep(x, 2, across), sweep(x, 3, 1),
    sweep(x, 2, down, "+"), sweep(whole, 1, whole[, 1], "+"), scale(x, 1:2), scale(x, NA),
    scale(whole, FALSE, FALSE), t(unclass(ts(x))), sweep(x, 1, down, c("+", "*")),
    (function(n) diag(800, n))(), (function(skips) colSums(x, skips))(),
    sweep(x, 1, down, "+", TRUE, 1)
  ))
})

test_that("a pass changes no operand, and leaves none shared", {
  local_passes()
  skip_if_not(capabilities("profmem"))
  set.seed(4)
  env <- pass_data(1500, 1400)
  printed <- capture.output(eval(envir = env, quote({
    y <- x + 0
    z <- `diag<-`(y, 0)
    z <- t(y)
    z <- matrix(y, 1)
    tracemem(y)
    tracemem(z)
    y[1] <- z[1] <- x[1]
  })))
  expect_identical(grep("->", printed, value = TRUE), character())
  expect_identical(env$y, env$x)
})

test_that("a pass whose result is not worth a device goes to the threads, under a profile too", {
  local_passes()
  ggml_accelerate(resident = TRUE)
  local_rates(c(1e-13, 1e-12, 1e-12), c(1e-6, 1e-6, 1e-6))
  set.seed(5)
  env <- script_env(x = base::matrix(rnorm(8e5), 1000))
  expect_passes(alist(scale(x)), env)
  ggml_profile(found <- script_outcome(quote(scale(x)), env))
  expect_identical(found$report$route, "threads")
})
