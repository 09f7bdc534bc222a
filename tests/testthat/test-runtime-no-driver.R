# Machines on which Vulkan offers nothing, each made with a child process's environment.

driver_files <- function(path) c(VK_DRIVER_FILES = path, VK_ICD_FILENAMES = path)

# `status` is what ggml_vulkan_status() has to say about the machine.
expect_works_without_device <- function(env, status) {
  result <- withr::local_tempfile()
  child <- run_rscript(env = c(env, RESULT = result, GGML_VK_DEBUG = "0"), {
    options(warn = 2)
    W <- matrix(1:6, 3)
    X <- matrix(1:4 / 8, 2)
    failure <- function(code) tryCatch(code, error = identity)
    seen <- list(
      available = ggml_vulkan_available(),
      count = ggml_vulkan_device_count(),
      devices = ggml_vulkan_list_devices(),
      status = paste(capture.output(ggml_vulkan_status()), collapse = "\n"),
      errors = list(
        failure(ggml_vulkan_split_mul_mat(W, X, n_devices = 1)),
        failure(ggml_vulkan_split_mul_mat(W, X, device_ids = 0)),
        failure(ggml_vulkan_device_description()),
        failure(ggml_vulkan_device_memory()),
        failure(ggml_vulkan_device_caps())
      ),
      first = ggml_vulkan_split_mul_mat(W, X),
      shutdown = ggml_vulkan_shutdown(),
      second = ggml_vulkan_split_mul_mat(W, X),
      route = ggml_vulkan_report()$route,
      expected = X %*% t(W)
    )
    saveRDS(seen, Sys.getenv("RESULT"))
  })
  expect_identical(child$status, 0L, info = child$stderr)
  seen <- readRDS(result)

  expect_false(seen$available)
  expect_identical(seen$count, 0L)
  expect_identical(seen$devices, list())
  expect_match(seen$status, status)
  expect_match(seen$status, "To use (a|the) GPU, install")
  for (error in seen$errors) expect_s3_class(error, "ggmlvk_error_device")
  for (error in seen$errors[-1]) expect_match(conditionMessage(error), "Invalid device index")

  expect_identical(seen$first, seen$expected)
  expect_identical(seen$second, seen$expected)
  expect_identical(seen$route, "cpu")
  expect_length(grep("running on the host", strsplit(child$stderr, "\n")[[1]]), 1)
}

test_that("Windows with no loader runs on the host", {
  # No variable hides a library of the system's, but Wine can be started without one.
  skip_if(!nzchar(Sys.getenv("GGMLVK_TEST_NO_LOADER")), "is for tools/windows, with no loader")
  expect_works_without_device(character(), "Vulkan loader: not found")
})

test_that("with no GPU the script runs as before, and says so once", {
  if (!nzchar(Sys.getenv("GGMLVK_TEST_NO_LOADER"))) skip_on_windows("sure way to hide drivers")
  run <- run_script(env = c(driver_files("/none"), GGML_VK_DEBUG = ""), {
    ggmlvk::ggml_accelerate(resident = TRUE)
    X <- matrix(rnorm(520 * 520), 520)
    for (i in 1:3) stopifnot(identical(cor(X), stats::cor(X)), identical(solve(X), base::solve(X)))
    ggmlvk::ggml_accelerate()
  })
  expect_succeeded(run)
  expect_length(run$stderr, 1L)
  expect_match(run$stderr, "running on the host, because")
})

skip_if(
  Sys.info()[["sysname"]] %in% c("Windows", "Darwin"),
  "Windows and macOS have no variable that hides the loader and all drivers"
)

test_that("a machine with no loader runs on the host", {
  # The search for a library stops at a file of the right name, even an empty one.
  folder <- withr::local_tempdir()
  file.create(file.path(folder, "libvulkan.so.1"))
  path <- paste(folder, R.home("lib"), sep = ":")
  search_path <- paste(path, Sys.getenv("LD_LIBRARY_PATH"), sep = ":")
  # Debian's R puts the first variable in front of the second, and conda-forge's ignores it.
  env <- c(R_LD_LIBRARY_PATH = path, LD_LIBRARY_PATH = search_path)
  expect_works_without_device(env, "Vulkan loader: not found")
})

test_that("a machine with a loader but no driver runs on the host", {
  need_devices()
  expect_works_without_device(driver_files(withr::local_tempfile()), "Vulkan driver: not found")
})

test_that("a machine whose driver was removed, but not its manifest, runs on the host", {
  need_devices()
  manifest <- withr::local_tempfile(fileext = ".json")
  writeLines(c(
    '{"file_format_version": "1.0.0",',
    ' "ICD": {"api_version": "1.3.0", "library_path": "./removed.so"}}'
  ), manifest)
  expect_works_without_device(driver_files(manifest), "Vulkan driver: not found")
})

test_that("software devices are not used unasked, and the status says how to ask", {
  need_devices()
  skip_if(ggml_vulkan_device_caps(0)$type != "software", "needs a machine with no GPU")
  expect_works_without_device(c(GGML_VK_USE_CPU = "0"), "Not used: .*GGML_VK_USE_CPU")
})

test_that("loading the package starts no thread and opens no loader", {
  need_proc()
  # A threaded BLAS starts its threads with R.
  child <- run_rscript(env = c(OPENBLAS_NUM_THREADS = "1", OMP_NUM_THREADS = "1"), {
    cat(any(grepl("libvulkan", readLines("/proc/self/maps"))), length(dir("/proc/self/task")))
  })
  expect_identical(child$stdout, "FALSE 1")
})
