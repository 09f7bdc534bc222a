skip_on_cran()
need_proc()

rscript <- file.path(R.home("bin"), "Rscript")

# The command that runs `program` with this many MiB.
limited <- function(program, mib, flag = "-v") {
  c("sh", "-c", sprintf('ulimit %s %d && exec "$0" "$@"', flag, 1024L * mib), program)
}

# OpenBLAS, where the tests have it, tries a failed allocation again for ever. Each of its threads
# takes address space.
blas_variables <- function() {
  folder <- sub(" .*", "", Sys.getenv("GGMLVK_TEST_BLAS"))
  path <- if (nzchar(folder)) paste(folder, R.home("lib"), sep = ":")
  c(R_LD_LIBRARY_PATH = path, OPENBLAS_NUM_THREADS = "1")
}

test_that("under a tight limit, gpu-Rscript and the one line give the host's answer", {
  need_devices()
  launcher <- system.file("bin", "gpu-Rscript", package = "ggmlvk")
  commands <- list(
    limited(launcher, 450L), limited(launcher, 684L), limited(launcher, 450L, "-d"),
    limited(launcher, 2100L), limited(rscript, 550L), limited(rscript, 684L),
    limited(rscript, 1000L), limited(rscript, 450L, "-d")
  )
  for (command in commands) {
    run <- run_script(command = command, env = c(blas_variables(), LAUNCHER = command[4L]), {
      if (!endsWith(Sys.getenv("LAUNCHER"), "gpu-Rscript")) ggmlvk::ggml_accelerate()
      stopifnot(all.equal(solve(diag(300) + 1), diag(300) - 1 / 301))
      stopifnot(!any(grepl("libvulkan_", readLines("/proc/self/maps"))))
    })
    expect_succeeded(run)
  }
})

test_that("a refused start says why, and a wide limit leaves the devices in use", {
  need_devices()
  run <- function(mib) {
    run_script(command = limited(rscript, mib), env = blas_variables(), {
      ggmlvk::ggml_vulkan_status()
      stopifnot(ggmlvk::ggml_matmul(diag(9), diag(9), "gpu") == diag(9))
    })
  }
  refused <- run(1000L)
  expect_match(refused$stdout, "Starting Vulkan needs .* of address space", all = FALSE)
  expect_match(refused$stderr, "Raise `ulimit -v`", all = FALSE)
  skip_if_not(on_software(), "a real driver may reserve any amount")
  expect_succeeded(run(8000L))
})

test_that("a script that fills its address space gets errors from the devices, and no abort", {
  need_devices(2)
  skip_if_not(on_software(), "a real driver may reserve any amount")
  run <- run_script(command = limited(rscript, 8000L), env = blas_variables(), {
    x <- ggmlvk::as_gpu_matrix(diag(9), 0)
    room <- function() {
      used <- grep("^VmSize", readLines("/proc/self/status"), value = TRUE)
      8000 * 2^20 - 1024 * as.numeric(gsub("\\D", "", used))
    }
    # Its pages are never touched, so it takes no memory.
    fill <- function() .Call(ggmlvk:::wrap__unset_doubles, (room() - 40 * 2^20) / 8)
    # A driver's thread may take more in between.
    filler <- NULL
    for (turn in 1:20) if (is.null(filler)) filler <- tryCatch(fill(), error = function(e) NULL)
    attempt <- function(code) writeLines(tryCatch(toString(code), ggmlvk_error = conditionMessage))
    attempt(as.matrix(x %*% x))
    attempt(ggmlvk::as_gpu_matrix(diag(9), 1))
    rm(filler)
    invisible(gc())
    attempt(sum(x %*% x))
  })
  expect_succeeded(run)
  expect_match(run$stdout, "^Compiling a kernel needs", all = FALSE)
  expect_match(run$stdout, "^Opening a device needs", all = FALSE)
  expect_identical(run$stdout[length(run$stdout)], "9")
})
