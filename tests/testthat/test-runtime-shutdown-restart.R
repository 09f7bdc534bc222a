skip_on_cran()
need_proc()

test_that("100 restarts leave no threads or descriptors behind, and memory levels off", {
  need_devices(2)
  # The validation layer keeps memory of its own. With an arena for each thread and a threshold that
  # moves, glibc's heap wanders by tens of megabytes, which would hide a leak.
  env <- c(GGML_VK_DEBUG = "", MALLOC_ARENA_MAX = "1", MALLOC_MMAP_THRESHOLD_ = "65536")
  used <- in_child(env = env, timeout = 900, function(helper) {
    source(helper)
    w <- matrix(as.double(1:192), 64)
    t(vapply(1:100, FUN.VALUE = c(threads = 0, files = 0, mib = 0), function(cycle) {
      y <- ggml_vulkan_split_mul_mat(w, c(1, 2, cycle), n_devices = 2)
      stopifnot(y == c(1, 2, cycle) %*% t(w), ggml_vulkan_report()$bands$device == 0:1)
      ggml_vulkan_shutdown()
      gc(full = FALSE)
      c(length(dir("/proc/self/task")), length(dir("/proc/self/fd")), resident_mib())
    }))
  }, normalizePath(test_path("helper-memory.R")))
  # A thread that has been joined may stay listed for a moment, so each stretch gives its least.
  growth <- apply(used[91:100, ], 2, min) - apply(used[41:50, ], 2, min)
  expect_lte(min(used[91:100, "threads"]), min(used[1:10, "threads"]))
  expect_lte(min(used[91:100, "files"]), min(used[1:10, "files"]))
  expect_lt(growth[["mib"]], 16)
})

test_that("a shutdown lets go of the software driver only, unless told to keep it", {
  need_devices()
  driver <- if (on_software()) "libvulkan_lvp" else "libvulkan_(?!lvp)|nvidia|amdvlk"
  stays_mapped <- function(env) {
    in_child(driver, env = c(GGML_VK_DEBUG = "", env), work = function(driver) {
      mapped <- function() any(grepl(driver, readLines("/proc/self/maps"), perl = TRUE))
      as_gpu_matrix(diag(2), 0)
      stopifnot(mapped())
      ggml_vulkan_shutdown()
      mapped()
    })
  }
  expect_identical(stays_mapped(NULL), !on_software())
  expect_true(stays_mapped(c(GGML_VK_DISABLE_DYNAMIC_LIBRARY_UNLOADING = "1")))
  expect_true(stays_mapped(c(GGML_VK_FORCE_LEGACY_TERMINATION = "true")))
})
