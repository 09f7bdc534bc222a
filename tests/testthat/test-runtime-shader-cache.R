# The files that a script with a few kernels leaves in the cache under `home`, with their times.
cached_by_script <- function(home, ..., command = file.path(R.home("bin"), "Rscript")) {
  env <- cache_variables(home)
  run <- run_script(command = command, env = replace(env, ...names(), c(...)), {
    x <- matrix(1:6 / 4, 2)
    resident <- ggmlvk::as_gpu_matrix(x, 0L)
    found <- exp(resident %*% t(resident))
    stopifnot(all.equal(as.matrix(found), exp(x %*% t(x))))
    stopifnot(ggmlvk::ggml_vulkan_report()$route == "gpu")
  })
  expect_succeeded(run)
  testthat::expect_identical(c(run$stdout, run$stderr), character())
  files <- list.files(home, recursive = TRUE, full.names = TRUE)
  structure(file.mtime(files), names = files)
}

cache_variables <- function(home) {
  c(R_USER_CACHE_DIR = home, `_R_CHECK_PACKAGE_NAME_` = NA, `_R_CHECK_LIMIT_CORES_` = NA)
}

test_that("a later process reads the shaders of an earlier one, and mends damaged ones", {
  need_devices()
  home <- withr::local_tempdir()
  files <- names(cached_by_script(home))
  expect_gte(length(files), 2L)
  whole <- tools::md5sum(files)
  Sys.setFileTime(files, "2001-01-01")
  is_old <- function(times) unname(times < as.POSIXct("2002-01-01"))
  expect_identical(is_old(cached_by_script(home)), rep(TRUE, length(files)))

  bytes <- readBin(files[1L], "raw", 1e6)
  writeBin(replace(bytes, length(bytes) - 0:99, as.raw(7)), files[1L])
  writeBin(raw(), files[2L])
  expect_identical(is_old(cached_by_script(home)), seq_along(files) > 2L)
  expect_identical(tools::md5sum(files), whole)
})

test_that("a cache that cannot be written costs nothing but time", {
  need_devices()
  home <- withr::local_tempdir()
  file.create(file.path(home, "R"))
  expect_named(cached_by_script(home), file.path(home, "R"))
})

test_that("a missing home, a limit on the size of files and a pipe in the cache do no harm", {
  need_devices()
  skip_on_os("windows")
  home <- withr::local_tempdir()
  expect_gte(length(cached_by_script(home, HOME = file.path(home, "missing"))), 2L)

  home <- withr::local_tempdir()
  folder <- file.path(home, "R", "ggmlvk")
  dir.create(folder, recursive = TRUE)
  pipe <- file.path(folder, "tuning.dcf")
  system2("mkfifo", shQuote(pipe))
  limited <- c("sh", "-c", 'ulimit -f 2 && exec "$@"', "sh", file.path(R.home("bin"), "Rscript"))
  expect_named(cached_by_script(home, command = limited, MESA_SHADER_CACHE_DISABLE = "true"), pipe)
})

test_that("a user's kernel is kept although no device has been opened", {
  home <- withr::local_tempdir()
  expect_succeeded(run_script(env = cache_variables(home), {
    invisible(ggmlvk::ggml_vulkan_kernel("return x(i, j) * 3.0;", c(x = "matrix")))
  }))
  expect_gte(length(list.files(home, recursive = TRUE)), 1L)
})

test_that("the kernels that the preloaded library needs are kept", {
  need_devices()
  skip_if(Sys.info()[["sysname"]] != "Linux", "the library is for Linux")
  home <- withr::local_tempdir()
  launcher <- system.file("bin", "gpu-Rscript", package = "ggmlvk")
  expect_succeeded(run_script(command = launcher, env = cache_variables(home), {
    options(ggmlvk.device = "gpu")
    invisible(base::chol(base::diag(300)))
  }))
  expect_gte(length(list.files(home, recursive = TRUE)), 1L)
})

test_that("R CMD check leaves no shader behind", {
  need_devices()
  expect_length(cached_by_script(withr::local_tempdir(), `_R_CHECK_PACKAGE_NAME_` = "ggmlvk"), 0L)
})
