
test_that("a mask that a loop has called often still follows its original, and still takes work", {
  local_threaded()
  set.seed(1)
  stats <- as.environment("package:stats")
  replace_mad <- function(f) {
    unlockBinding("mad", stats)
    stats$mad <- f
    lockBinding("mad", stats)
  }
  withr::defer(replace_mad(stats::mad))
  env <- script_env(x = c(1, 2, 4), long = rnorm(300))
  heat <- function() {
    eval(quote(for (i in 1:1100) mad(x)), env)
    expect_false(bindingIsActive("mad", as.environment(masks_name)))
  }
  heat()
  expect_same_bits(alist(mad(long)), env)
  expect_same_bits(alist(mad(x), mad(), mad("a")), env, "cpu")
  old <- eval(quote(mad), env)
  replace_mad(function(x, ...) -old(x, ...))
  expect_identical(eval(quote(c(mad(x, constant = 1), mad(x, constant = 2))), env), c(-1, -2))
  replace_mad(stats::mad)
  heat()
  expect_same_bits(alist(mad(long)), env)
})

test_that("a loop does without a mask that only resident matrices need, until there is one", {
  need_devices()
  expect_succeeded(run_script({
    ggmlvk::ggml_accelerate()
    is_masked <- function() exists("dnorm", "ggmlvk:accelerate", inherits = FALSE)
    stopifnot(is_masked())
    densities <- vapply(1:1500, function(i) dnorm(i / 500), 0)
    stopifnot(!is_masked(), identical(densities, stats::dnorm(1:1500 / 500)))
    x <- ggmlvk::as_gpu_matrix(matrix(1:6 / 7, 2), 0L)
    for (i in 1:1500) dnorm(i)
    stopifnot(is_masked(), inherits(dnorm(x), "ggmlvk_matrix"))
  }))
})
