route_of <- function(call, env = script_env()) script_outcome(call, env)$report$route

test_that("the option chooses the route, and by default size does", {
  local_threaded(device = "auto")
  set.seed(1)
  env <- script_env(x = runif(2e6))
  expect_identical(route_of(quote(rnorm(1e6))), "threads")
  expect_identical(route_of(quote(median(x)), env), "threads")
  expect_identical(route_of(quote(median(x[1:300])), env), "cpu")
  expect_identical(script_outcome(quote(sort(x[1:9])), env)$report$op, "median")
  withr::local_options(ggmlvk.device = "cpu")
  expect_same_bits(alist(rnorm(1e5), median(x), order(x[1:1e5])), env, "cpu")
  withr::local_options(ggmlvk.device = "fast")
  expect_error(eval(quote(rnorm(300)), env), "ggmlvk.device", class = "ggmlvk_error_input")
  withr::local_options(ggmlvk.device = "gpu", ggmlvk.threads = 0)
  expect_error(eval(quote(order(x)), env), "ggmlvk.threads", class = "ggmlvk_error_input")
})

test_that("the strict option refuses a fall back, unless it is for the size or for R's error", {
  local_threaded()
  withr::local_options(ggmlvk.strict = TRUE)
  set.seed(2)
  env <- script_env(x = matrix(rnorm(300), 20))
  for (call in alist(rbinom(300, 90, 0.5), sample(300), fft(c(x, NA)), sort(x, partial = 2))) {
    expect_error(eval(call, env), "would run on the host", class = "ggmlvk_error_fallback")
  }
  expect_same_bits(alist(rbinom(30, 90, 0.5), apply(x, 1, toString), quantile(x, 7)), env, "cpu")
})

test_that("layers, the log and the profile see work on the threads", {
  local_threaded()
  set.seed(3)
  env <- script_env(x = runif(300))
  profile <- eval(quote(ggmlvk::ggml_profile({
    rnorm(300)
    sort(x)
    rbinom(300, 90, 0.5)
  })), env)
  expect_identical(profile$op, c("rnorm", "sort", "rbinom"))
  expect_identical(profile$route, c("threads", "threads", "cpu"))
  expect_output(print(profile), "Ran on the host's threads")
})

test_that("a result can be changed with no copy, and so can the operand", {
  skip_if_not(capabilities("profmem"), "This R cannot trace copies.")
  local_threaded()
  for (call in alist(rnorm(600), rank(x), sort(x), apply(x, 2, rank), as.dist(x), fft(x))) {
    changes <- bquote({
      x <- matrix(stats::runif(625), 25)
      y <- .(call)
      tracemem(x)
      tracemem(y)
      x[1] <- 0
      if (!is.object(y)) y[1] <- 0
    })
    # The first call has the proof.
    eval(call, script_env(x = diag(25)))
    expect_silent(eval(changes, script_env()))
  }
})

test_that("a time limit stops long work and leaves the seed as it was", {
  local_threaded()
  withr::local_options(ggmlvk.threads = 2)
  set.seed(4)
  seed <- globalenv()$.Random.seed
  # However fast the machine is, the limit has passed before the work starts.
  late <- function(value) {
    setTimeLimit(elapsed = 1e-6, transient = TRUE)
    value
  }
  withr::defer(setTimeLimit())
  expect_error(eval(quote(rbinom(2e8, 59, late(0.5))), script_env(late = late)), "time limit")
  setTimeLimit()
  expect_identical(globalenv()$.Random.seed, seed)
  expect_same_bits(alist(rbinom(1e5, 59, 0.5)))
})

test_that("Ctrl-C stops long work in the package, and leaves the seed as it was", {
  skip_on_windows("signals")
  run <- run_script({
    ggmlvk::ggml_accelerate()
    options(ggmlvk.device = "gpu", ggmlvk.threads = 2)
    set.seed(1)
    invisible(rbinom(1e5, 59, 0.5))
    system(sprintf("(sleep 0.5; kill -INT %d)", Sys.getpid()), wait = FALSE)
    stopped <- tryCatch(interrupt = function(e) TRUE, for (turn in 1:200) {
      seed <- .Random.seed
      rbinom(1e8, 59, 0.5)
    })
    cat(stopped, identical(seed, .Random.seed), length(rnorm(1e5)), "\n")
  })
  expect_succeeded(run)
  expect_identical(run$stdout, "TRUE TRUE 100000 ")
})

test_that("forked children draw and sort after their parent has used its threads", {
  skip_on_windows("fork()")
  local_threaded()
  work <- function(seed) {
    set.seed(seed)
    list(eval(quote(sort(rnorm(1e5))), script_env()), ggml_vulkan_report()$route)
  }
  in_parent <- lapply(1:2, work)
  expect_identical(in_parent[[1L]][[2L]], "threads")
  expect_identical(parallel::mclapply(1:2, work, mc.cores = 2L), in_parent)
})

test_that("the threads keep to the option, to R CMD check's limit and to the process's cores", {
  skip_if(parallel::detectCores() < 2L || !nzchar(Sys.which("taskset")), "It needs two cores.")
  used <- function(...) {
    run <- run_script(..., {
      ggmlvk::ggml_accelerate()
      options(ggmlvk.device = "gpu")
      x <- rnorm(1e6)
      cat(ggmlvk::ggml_vulkan_report()$kernel, "\n")
      options(ggmlvk.threads = 1)
      x <- rnorm(1e6)
      cat(ggmlvk::ggml_vulkan_report()$kernel, "\n")
    })
    as.integer(sub(" .*", "", run$stdout))
  }
  checked <- used(env = c(`_R_CHECK_LIMIT_CORES_` = "TRUE"))
  expect_true(checked[1L] <= 2L && checked[2L] == 1L)
  core <- as.character(parallel::mcaffinity()[1L] - 1L)
  pinned <- c("taskset", "-c", core, file.path(R.home("bin"), "Rscript"))
  expect_identical(used(command = pinned), c(1L, 1L))
})
