skip_on_cran()

# Runs a long product that is asked to stop once it is being waited for, twice. Only a `marker` file
# asks for Ctrl-C, and the file "sent" beside it answers. Returns what happened in each round.
stopped_products <- function(software, marker = NULL) {
  n <- if (software) 1500 else 16384
  x <- matrix(1, n, n)
  small <- matrix(as.double(1:4096), 64)
  next_call <- function() identical(ggml_matmul(small, small, 0:1), small %*% small)
  next_call()
  ask <- function(round) {
    if (is.null(marker)) {
      return(setTimeLimit(elapsed = 1e-3, transient = TRUE))
    }
    suspendInterrupts({
      file.create(paste0(marker, round))
      while (!file.exists(paste0(marker, round, "sent"))) NULL
    })
  }
  # The package calls this after each of its short waits.
  after_each_wait <- function(f) utils::assignInNamespace("progress_delay", f, "ggmlvk")
  lapply(1:2, function(round) {
    # A card is done in a moment, unless it has to fetch each panel many times.
    options(ggmlvk.memory_limit = if (!software) 2^24)
    waits <- 0
    after_each_wait(function() {
      if ((waits <<- waits + 1) == 1) ask(round)
      Inf
    })
    stopped <- tryCatch(
      ggml_vulkan_split_mul_mat(x, x, n_devices = 2),
      interrupt = identity, error = identity
    )
    setTimeLimit()
    after_each_wait(function() Inf)
    options(ggmlvk.memory_limit = NULL)
    reason <- ggml_vulkan_report()$reason
    data.frame(waits, by = class(stopped)[1], reason, next_is_right = next_call())
  })
}

# Waits are counted and not timed: on a busy machine each is longer, so that there are fewer.
expect_prompt_stop <- function(rounds, by) {
  testthat::expect_identical(rounds$by, rep(by, 2))
  testthat::expect_match(rounds$reason, "cancelled")
  testthat::expect_true(all(rounds$next_is_right))
  testthat::expect_lte(max(rounds$waits), 25)
}

test_that("a time limit stops a long product, and the next call is right", {
  need_devices(2)
  expect_prompt_stop(do.call(rbind, in_child(stopped_products, on_software())), "simpleError")
})

test_that("Ctrl-C stops a long product, and the next call is right", {
  need_devices(2)
  marker <- file.path(withr::local_tempdir(), "round")
  in_background <- function(..., timeout) callr::r_bg(...)
  child <- in_child(stopped_products, on_software(), marker, start = in_background)
  withr::defer(child$kill())
  for (round in 1:2) {
    while (!file.exists(paste0(marker, round)) && child$is_alive()) {
      Sys.sleep(0.02)
    }
    child$interrupt()
    file.create(paste0(marker, round, "sent"))
  }
  child$wait(600e3)
  expect_prompt_stop(do.call(rbind, child$get_result()), "interrupt")
})

test_that("check_interrupt() acts on a pending interrupt, and does nothing without one", {
  expect_null(check_interrupt())
  skip_on_windows("signals")
  outcome <- in_child(function() {
    check <- ggmlvk:::check_interrupt
    tryCatch(interrupt = function(e) "interrupted", {
      tools::pskill(Sys.getpid(), tools::SIGINT)
      check()
      "went on"
    })
  })
  expect_identical(outcome, "interrupted")
})

test_that("the waits for a synchronisation and for the report look for interrupts", {
  need_devices()
  # The first transpose waits for its known-answer test.
  x <- t(touch_devices(0))
  for (wait in c(ggml_vulkan_synchronize, ggml_vulkan_report)) {
    local({
      local_held_queues()
      local_stand_in("check_interrupt", function() stop("It looked."))
      t(x)
      expect_error(wait(), "It looked.")
    })
  }
})
