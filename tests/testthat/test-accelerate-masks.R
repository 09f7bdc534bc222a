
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

test_that("a loop of quick calls does without their masks, which then come back", {
  expect_succeeded(run_script({
    ggmlvk::ggml_accelerate()
    is_masked <- function(name) exists(name, "ggmlvk:accelerate", inherits = FALSE)
    # Whether the mask of the function that `turn()` calls goes within a long loop.
    rests <- function(name, turn, turns = 1e6) {
      for (i in seq_len(turns)) if (length(turn()) && !is_masked(name)) return(TRUE)
      FALSE
    }
    stopifnot(rests("rnorm", function() rnorm(1)))
    stopifnot(is_masked("rnorm"), !length(getTaskCallbackNames()))
    stopifnot(rests("t", function() t(1)), is.matrix(gc()), is_masked("t"))
    invisible(rnorm(2e6))
    stopifnot(ggmlvk::ggml_vulkan_report()$route == "threads")
    # A mask stays if it has work, or if R's function is slow anyway.
    stopifnot(!rests("rnorm", function() rnorm(300), 4000))
    stopifnot(!rests("chol", function() chol(1), 4000))
    options(ggmlvk.device = "gpu")
    stopifnot(!rests("runif", function() runif(1), 4000))
    options(ggmlvk.device = NULL)
    stopifnot(rests("rexp", function() rexp(1)), ggmlvk::ggml_accelerate(FALSE), is.matrix(gc()))
    stopifnot(!length(getTaskCallbackNames()), !"ggmlvk:accelerate" %in% search())
  }))
})

test_that("the collection that brings masks back leaves no operand shared", {
  skip_if_not(capabilities("profmem"), "This R cannot trace copies.")
  expect_succeeded(run_script({
    ggmlvk::ggml_accelerate()
    rests <- function() !exists("rnorm", "ggmlvk:accelerate", inherits = FALSE)
    for (start in 1:12) {
      x <- array(0.5, c(800, 700))
      for (turn in 1:1e6) if (length(rnorm(1)) && rests()) break
      for (turn in 1:30) t(x)
      place <- tracemem(x)
      x[1] <- 0
      stopifnot(identical(tracemem(x), place))
    }
  }))
})

test_that("a mask that resident matrices need is there once there is one", {
  need_devices()
  expect_succeeded(run_script({
    ggmlvk::ggml_accelerate()
    is_masked <- function() exists("dnorm", "ggmlvk:accelerate", inherits = FALSE)
    local({
      for (i in 1:1e6) if (dnorm(i) >= 0 && !is_masked()) break
      stopifnot(i < 1e6)
      x <- ggmlvk::as_gpu_matrix(matrix(1:6 / 7, 2), 0L)
      stopifnot(is_masked())
      for (i in 1:4000) dnorm(i)
      stopifnot(is_masked(), inherits(dnorm(x), "ggmlvk_matrix"))
    })
  }))
})
