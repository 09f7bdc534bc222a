skip_on_cran()
two_devices <- function() {
  need_devices(2)
  if (on_software()) c(GGML_VK_VISIBLE_DEVICES = "0,1")
}

test_that("a script with work in flight gives its own status and all its output", {
  skip_if_not_installed("callr")
  env <- c(callr::rcmd_safe_env(), two_devices())
  cases <- list(c("queued", "end", 0), c("streamed", "quit", 3), c("banded", "error", 1))
  for (case in cases) {
    run <- callr::rscript(
      test_path("exit-cases.R"), c(2, case[1:2]),
      env = env, show = FALSE, fail_on_status = FALSE, timeout = 120
    )
    expect_identical(run$status, as.integer(case[3]))
    expect_match(run$stdout, paste0("in flight; the status must be ", case[3], "$"))
    expect_no_match(run$stderr, "caught|Warning")
  }
})

# A script whose two layers tell when they end. `ENDING` is its last line.
run_with_layers <- function(env) {
  run_rscript(env = c(two_devices(), env), {
    ggml_vulkan_add_layer("old", deinit = function() {
      open <- nrow(ggmlvk::ggml_vulkan_context()$devices)
      cat("old ends with", sum(as.matrix(x)), "on", open, "\n")
    })
    ggml_vulkan_add_layer("new", deinit = function() {
      cat("new ends\n")
      stop("a planned failure")
    })
    x <- as_gpu_matrix(matrix(1, 64, 2), 0:1)
    eval(str2lang(Sys.getenv("ENDING")))
  })
}

test_that("layers end once, newest first and with working devices, however R ends", {
  endings <- c("quit(status = 3)", "{unloadNamespace('ggmlvk'); quit(status = 3)}")
  for (ending in endings) {
    run <- run_with_layers(c(ENDING = ending))
    expect_identical(run$status, 3L)
    expect_match(run$stdout, "^new ends\\s+old ends with 128 on 2\\s+$")
    expect_match(run$stderr, "a planned failure")
  }
})

test_that("a hard exit ends the layers too, and shows their warnings", {
  run <- run_with_layers(c(ENDING = "ggml_vulkan_shutdown(hard = TRUE, status = 5)"))
  expect_identical(run$status, if (ggml_vulkan_hard_exit_available()) 5L else 0L)
  expect_match(run$stdout, "^new ends\\s+old ends with 128 on 2\\s+$")
  expect_match(run$stderr, "a planned failure")
})

test_that("the legacy switch turns off the teardown at exit, and no other", {
  legacy <- c(GGML_VK_FORCE_LEGACY_TERMINATION = "Yes", GGML_VK_DEBUG = "")
  # With no teardown, nothing waits for the thread that prepares the compiler. A kernel does.
  run <- run_with_layers(c(legacy, ENDING = "{as.matrix(-x); cat('done'); quit()}"))
  expect_identical(run$stdout, "done")
  run <- run_with_layers(c(legacy, ENDING = "ggml_vulkan_shutdown()"))
  expect_match(run$stdout, "old ends with 128")
})

test_that("an exit finalizer from before the package loaded saves resident results", {
  file <- withr::local_tempfile()
  # The last ending is that of an R whose finalizers cannot be reordered.
  endings <- c(
    "NULL", "quit(status = 3)", "stop('planned')", "unloadNamespace('ggmlvk')",
    "assign('finalizes_last', FALSE, ggmlvk:::state)"
  )
  for (ending in endings) {
    unlink(file)
    run <- run_script(env = c(two_devices(), FILE = file, ENDING = ending), {
      save <- function(e) saveRDS(list(product, deferred, ones), Sys.getenv("FILE"))
      reg.finalizer(globalenv(), save, onexit = TRUE)
      ones <- ggmlvk::as_gpu_matrix(matrix(1, 64, 64), 0:1)
      product <- ones %*% ones
      deferred <- product + 1
      eval(str2lang(Sys.getenv("ENDING")))
    })
    expect_identical(run$status, c(0L, 3L, 1L, 0L, 0L)[endings == ending])
    expect_identical(lapply(readRDS(file), as.matrix), lapply(c(64, 65, 1), matrix, 64, 64))
  }
})

test_that("an exit finalizer can compute, and the exit itself downloads nothing", {
  run <- run_script(env = two_devices(), {
    late <- function(e) cat(sum(x %*% x), ggmlvk::ggml_vulkan_report()$route, "")
    invisible(reg.finalizer(globalenv(), late, onexit = TRUE))
    x <- ggmlvk::as_gpu_matrix(diag(64), 0:1)
    utils::assignInNamespace("keep_host_copy", function(handle) cat("download"), "ggmlvk")
    invisible(ggmlvk::ggml_vulkan_add_layer("last", deinit = function() cat("ends\n")))
  })
  expect_succeeded(run)
  expect_identical(run$stdout, "64 gpu ends")
})

test_that("the finalizer of an object that is collected reads the resident matrix in it", {
  need_devices()
  seen <- NULL
  read <- function(owner) seen <<- as.matrix(owner$x)
  local({
    owner <- new.env()
    reg.finalizer(owner, read)
    owner$x <- as_gpu_matrix(diag(64), 0)
    NULL
  })
  invisible(gc())
  expect_identical(seen, diag(64))
})

test_that("the package works after unloading with work in flight, and exits cleanly", {
  run <- run_rscript(env = two_devices(), {
    invisible(ggml_vulkan_make_context(device_ids = 1))
    x <- as_gpu_matrix(matrix(1, 128, 128), 0:1)
    y <- x %*% x
    unloadNamespace("ggmlvk")
    invisible(gc())
    library(ggmlvk)
    stopifnot(is.null(ggml_vulkan_context()), as.matrix(y) == 128)
    invisible(gc())
    stopifnot(ggml_matmul(diag(3), 1:3, "gpu") == 1:3, ggml_vulkan_report()$bands$device == 0)
    z <- y %*% x
    cat("done")
  })
  expect_identical(run[c("status", "stdout")], list(status = 0L, stdout = "done"))
})
