#' Options and environment variables
#'
#' Everything that changes how the package behaves, apart from arguments. Terms such as *device* and
#' *resident* are explained in [the words used in this manual][ggmlvk-package].
#'
#' @section Options:
#' Each is read at the start of every operation, unless it says otherwise.
#'
#' * `ggmlvk.device`: what `device = "auto"` means: `"gpu"`, `"cpu"` or device ids. Set it to make
#'   work always run in the same place, and so give exactly the same result on every run. It also
#'   governs the calls that [ggml_accelerate()] masks, which `"gpu"` sends to the GPU whatever their
#'   size. A function that has only CPU threads takes no call under `"cpu"`. Under `"gpu"` it takes
#'   every call of 256 values or more, except that [copies and sums][ggmlvk-functions] need more.
#' * `ggmlvk.strict`: if `TRUE`, a masked call that would fall back to R's own code is an error,
#'   which gives the reason. Calls that are too small to gain, or that plainly belong to R, such as
#'   `var(1:9)` or `apply(x, 1, toString)`, still go to R.
#' * `ggmlvk.memory_limit`: the most memory to use on each device, in bytes. Larger products are
#'   done a piece at a time, and resident matrices move to the computer's main memory to make room.
#'   An operation on resident matrices may briefly go over the limit for its working space. The
#'   limit sets the size of the pieces, so changing it may change the last digits of a result. The
#'   package also keeps within the memory that the GPU's driver allows it, which is less when other
#'   programs use the GPU.
#' * `ggmlvk.threads`: the most CPU threads that the package uses, which changes no result. The
#'   default is one for each core that the process may use, up to 16, and 2 under `R CMD check`.
#' * `ggmlvk.reuse_memory`: `FALSE` keeps [ggml_accelerate()] from holding freed memory for reuse.
#'   Only that function reads it.
#' * `ggmlvk.hold_clocks`: `FALSE` lets one of NVIDIA's data-centre cards, such as the A100 or H100,
#'   slow down between calls. By default, on Linux, a small helper process keeps it at full speed
#'   until it has been idle for a minute, since a call on a slowed card takes three or four times as
#'   long. On an H100 that costs 52 W, and 519 MiB of the card's memory. The helper leaves alone
#'   all other cards, a machine that runs on a battery, and a card that is in exclusive mode or that
#'   `CUDA_VISIBLE_DEVICES` hides.
#' * `ggmlvk.emulate`: whether products use the GPU's matrix units (tensor cores), and whether
#'   `"f64"` products are computed with integers. `TRUE` does so wherever it is accurate enough, and
#'   `FALSE` never does. By default the package decides by speed, which it measures once in each R
#'   process. See [ggml_matmul()].
#'
#' @section Environment variables:
#' Set these before the first operation. To turn on one that is marked as a switch, set it to `1`,
#' `yes`, `true` or `on`, in upper or lower case.
#'
#' * `GGML_VK_USE_CPU` (a switch): lists software devices, such as llvmpipe, after the real ones.
#'   They imitate a GPU on the CPU for testing, and are far slower than R's own matrix code.
#' * `GGML_VK_VISIBLE_DEVICES`: the ids of the devices to keep, such as `2,3`, which are then
#'   numbered from 0. Vulkan ignores `CUDA_VISIBLE_DEVICES`. If an id is given twice, that GPU is
#'   listed twice. An id that no device has is ignored.
#' * `GGML_VK_DEBUG` (a switch) and `GGML_VK_LOG_LEVEL`: as `debug_mode` and `log_level` in
#'   [ggml_vulkan_initialize()].
#' * `GGML_VK_LAYERS`: built-in layers to add, such as `trace,check`. See [ggml_vulkan_add_layer()].
#' * `GGML_VK_TRACE_FILE`: the file to which the `"trace"` layer writes its record when it ends, as
#'   Chrome trace JSON. See [ggml_vulkan_trace()].
#' * `GGML_VK_DISABLE_DYNAMIC_LIBRARY_UNLOADING` (a switch): keeps every GPU driver loaded after a
#'   shutdown, so that a tool that looks for memory leaks can name the driver's functions.
#' * `GGML_VK_FORCE_LEGACY_TERMINATION` (a switch): skips all of the package's clean-up when R
#'   exits, including each layer's `deinit`, and turns on the switch above. R may then crash as it
#'   exits.
#' * `R_USER_CACHE_DIR`: moves the package's cache, `tools::R_user_dir("ggmlvk", "cache")`. That has
#'   up to 16 MiB of compiled GPU code, which makes later scripts start sooner, and the file that
#'   [ggml_vulkan_tune()] writes. You may delete it at any time.
#'
#' The Vulkan loader, the system library that finds GPU drivers, has variables of its own, such as
#' `VK_DRIVER_FILES`. Variables that start with `GGMLVK_TEST_` are for this package's tests, and may
#' change.
#'
#' @section Installation:
#' * `--configure-args="--enable-hard-exit"` lets `ggml_vulkan_shutdown(hard = TRUE)` end the R
#'   process, and `--disable-hard-exit` does not. See [ggml_vulkan_shutdown()].
#' * `GGML_VK_HARD_EXIT` (a switch): the same on Windows.
#'
#' @section Errors:
#' Every error inherits from `ggmlvk_error`, and from one of these:
#'
#' * `ggmlvk_error_input`: a bad argument, or what base R would refuse too.
#' * `ggmlvk_error_device`: a device does not exist, or cannot do what was asked.
#' * `ggmlvk_error_memory`: a device or the computer itself has too little memory. On Linux, the
#'   package checks the computer's free memory before it makes a large result, and allows for limits
#'   set by `ulimit` or by a control group (as in a container).
#' * `ggmlvk_error_device_lost`: a device or a cluster worker stopped working. The next operation
#'   opens the device again.
#' * `ggmlvk_error_fallback`: a masked call would have run on the CPU under `ggmlvk.strict`.
#' * `ggmlvk_error_fork`: a call asked for a device in a forked child process, such as
#'   [parallel::mclapply()] makes.
#' * `ggmlvk_error_kernel`: code for the GPU did not compile, or gave a wrong result.
#' * `ggmlvk_error_internal`: a bug in this package. It is always raised, and never hidden by
#'   running the work on the CPU instead. It also has the class `ggmlvk_error_device`.
#'
#' To catch an error of `f()` by its class, write `x <- f(); solve(x)` and not `solve(f())`. The
#' reason is that R removes the class from any error that arises in an argument of an S4 generic.
#' Attaching this package, like attaching Matrix, makes S4 generics of [solve()], [colSums()] and
#' others.
#' @examples
#' old <- options(ggmlvk.device = "cpu")
#' ggml_matmul(diag(2), 1:2)
#' ggml_vulkan_report()$reason
#' options(old)
#'
#' tryCatch(ggml_matmul("a", 1), ggmlvk_error_input = conditionMessage)
#' @name ggmlvk-options
NULL
