need_faults <- function() {
  if (is.na(.Call(ggmlvk:::wrap__inject_fault, -1L, FALSE))) {
    if (nzchar(Sys.getenv("GGMLVK_TEST_REQUIRE_FAULTS"))) {
      stop("This test needs a build with the feature fault-injection.")
    }
    testthat::skip("needs a build with fault injection")
  }
  need_devices(2)
}

# Fails the first Vulkan call of `work`, then the second, and so on until it has no more. Each
# round starts from a shutdown. Returns a row for each round. A `stride` skips calls.
fail_each_call <- function(work, lose_device, stride = 1L) {
  inject <- function(calls) .Call(ggmlvk:::wrap__inject_fault, calls, lose_device)
  outcome <- function() {
    tryCatch(if (work()) "right" else "wrong", error = function(e) {
      if (inherits(e, "ggmlvk_error") && !grepl("Internal error", conditionMessage(e))) {
        class(e)[1]
      } else {
        conditionMessage(e)
      }
    })
  }
  rounds <- list()
  repeat {
    inject(stride * length(rounds))
    first <- outcome()
    # The fault may strike in work that is still queued.
    try(ggml_vulkan_synchronize(), silent = TRUE)
    spared <- inject(-1L)
    second <- outcome()
    gc()
    ggml_vulkan_synchronize()
    held <- sum(.Call(ggmlvk:::wrap__device_usage, FALSE)$used)
    ggml_vulkan_shutdown()
    threads <- length(dir("/proc/self/task"))
    rounds[[length(rounds) + 1L]] <- data.frame(first, second, held, threads)
    if (spared) {
      return(do.call(rbind, rounds))
    }
  }
}

workloads <- list(
  "a split product" = function() {
    w <- matrix(as.double(1:12000), 200)
    identical(ggml_vulkan_split_mul_mat(w, 1:60, n_devices = 2), 1:60 %*% t(w))
  },
  "resident matrices that cross devices" = function() {
    x <- matrix(as.double(1:4096), 64)
    identical(as.matrix(t(as_gpu_matrix(x, 0:1))), t(x))
  }
)

# Leaks of Vulkan's objects are for the validation layer to find, which tools/test turns on.
for (name in names(workloads)) {
  for (lose_device in c(FALSE, TRUE)) {
    fault <- if (lose_device) "device loss" else "lack of memory"
    test_that(paste(name, "survive", fault, "at each Vulkan call"), {
      need_faults()
      work <- workloads[[name]]
      environment(work) <- globalenv()
      env <- if (on_software()) c(GGML_VK_VISIBLE_DEVICES = "0,1")
      rounds <- in_child(fail_each_call, work, lose_device, env = env, timeout = 1200)
      errors <- paste0("ggmlvk_error_", c("memory", "device_lost"))
      expect_gt(nrow(rounds), 20)
      expect_identical(setdiff(rounds$first, c("right", errors)), character())
      expect_true(errors[1 + lose_device] %in% rounds$first)
      expect_identical(unique(rounds$second), "right")
      expect_identical(unique(rounds$held), 0)
      expect_lte(min(utils::tail(rounds$threads, 5)), rounds$threads[1] + 1)
    })
  }
}

test_that("replicas, pipelines and split matrices survive a device that is lost midway", {
  need_faults()
  work <- function() {
    x <- matrix(as.double(1:12), 4)
    stages <- lapply(0:1, function(device) list(device = device, f = function(x) t(t(x))))
    split <- as_gpu_matrix(x, 0:1)
    identical(ggml_tp_dp_forward(x, x[1:2, ], list(0, 1)), x[1:2, ] %*% t(x)) &&
      identical(ggml_vulkan_pipeline(stages, x, 2), x) &&
      identical(crossprod(split, 1:4), crossprod(x, 1:4))
  }
  environment(work) <- globalenv()
  env <- if (on_software()) c(GGML_VK_VISIBLE_DEVICES = "0,1")
  rounds <- in_child(fail_each_call, work, TRUE, 13L, env = env, timeout = 1200)
  expect_setequal(setdiff(rounds$first, "right"), "ggmlvk_error_device_lost")
  expect_identical(unique(rounds$second), "right")
  expect_identical(unique(rounds$held), 0)
})

test_that("queued work that fails on several devices fails one synchronisation, not the next", {
  need_faults()
  x <- as_gpu_matrix(matrix(1, 64, 64), 0:1)
  as.matrix(t(x))
  for (calls in 0:11) {
    x <- as_gpu_matrix(matrix(1, 64, 64), 0:1)
    local({
      # All is queued before anything runs, so the fault cannot strike in R's own allocations.
      local_held_queues()
      for (i in 1:6) x <- t(x)
      .Call(wrap__inject_fault, calls, TRUE)
      withr::defer(.Call(wrap__inject_fault, -1L, FALSE))
      expect_error(ggml_vulkan_synchronize(), class = "ggmlvk_error_device_lost")
    })
    as_gpu_matrix(diag(2), 0:1)
    expect_no_error(ggml_vulkan_synchronize())
  }
})
