#' Options and environment variables
#'
#' Everything that changes how the package behaves, apart from arguments.
#'
#' @section Options:
#' Each is read at the start of every operation.
#'
#' * `ggmlvk.device`: what `device = "auto"` means: `"gpu"`, `"cpu"` or device ids. Set it for fixed
#'   routing, and so for the same bits on every run.
#' * `ggmlvk.memory_limit`: the bytes to use on each device. Larger products stream through in
#'   panels, and resident matrices move to the host to make room. Beside resident matrices, a kernel
#'   may briefly take scratch memory beyond it. The limit shapes the panels, so another limit may
#'   change the last bits of a result. The package also keeps within the budget that the driver
#'   gives it, which is smaller when other programs use the card.
#' * `ggmlvk.threads`: the host threads that copy and convert data. The default is one for each
#'   core, up to 16.
#' * `ggmlvk.emulate`: `TRUE` to compute products on matrix units, and `"f64"` with integers,
#'   wherever that can be done accurately, and `FALSE` never to. By default, rates that are measured
#'   once in each process decide. See [ggml_matmul()].
#'
#' @section Environment variables:
#' A switch is on for `1`, `yes`, `true` and `on`, in any case. Set these before the first
#' operation.
#'
#' * `GGML_VK_USE_CPU` (a switch): lists software devices, such as llvmpipe, after the real ones.
#'   They are for testing, and far slower than any BLAS.
#' * `GGML_VK_VISIBLE_DEVICES`: the ids of the devices to keep, such as `2,3`, which are then
#'   numbered from 0. Vulkan ignores `CUDA_VISIBLE_DEVICES`. An id that is given twice lists its
#'   card twice, and one that names no device is passed over.
#' * `GGML_VK_DEBUG` (a switch) and `GGML_VK_LOG_LEVEL`: as `debug_mode` and `log_level` in
#'   [ggml_vulkan_initialize()].
#' * `GGML_VK_LAYERS`: built-in layers to add, such as `trace,check`. See [ggml_vulkan_add_layer()].
#' * `GGML_VK_TRACE_FILE`: where the trace layer writes Chrome trace JSON when it ends.
#' * `GGML_VK_DISABLE_DYNAMIC_LIBRARY_UNLOADING` (a switch): keeps every driver mapped after a
#'   shutdown, so that a leak checker can name its symbols.
#' * `GGML_VK_FORCE_LEGACY_TERMINATION` (a switch): turns off all teardown at R's exit, layers'
#'   `deinit` included, and implies the switch above. R may then crash as it exits.
#' * `R_USER_CACHE_DIR`: moves the file that [ggml_vulkan_tune()] writes. See [tools::R_user_dir()].
#'
#' The Vulkan loader has variables of its own, such as `VK_DRIVER_FILES`. Those that start with
#' `GGMLVK_TEST_` are for the package's tests, and may change.
#'
#' @section Installation:
#' * `--configure-args="--enable-hard-exit"`, and its opposite `--disable-hard-exit`: see
#'   [ggml_vulkan_shutdown()].
#' * `GGML_VK_HARD_EXIT` (a switch): the same on Windows.
#'
#' @section Errors:
#' Every error inherits from `ggmlvk_error`, and from one of these:
#'
#' * `ggmlvk_error_input`: a bad argument, or what base R would refuse too.
#' * `ggmlvk_error_device`: a device does not exist, or cannot do what was asked.
#' * `ggmlvk_error_memory`: a device or the host has no room. On Linux the host's room, within
#'   `ulimit` and the control group's limit, is checked before a large result is allocated.
#' * `ggmlvk_error_device_lost`: a device or a cluster worker stopped working. The next operation
#'   opens the device again.
#' * `ggmlvk_error_fork`: a device was named in a forked child.
#' * `ggmlvk_error_kernel`: a kernel did not compile, or gave a wrong result.
#' * `ggmlvk_error_internal`: a bug in this package, which is never hidden by moving the work to the
#'   host. It also has the class `ggmlvk_error_device`.
#'
#' R takes the class off any error that arises in an argument of an S4 generic, and attaching this
#' package, like attaching Matrix, makes generics of [solve()], [colSums()] and others. To catch an
#' error of `f()` by its class, write `x <- f(); solve(x)` and not `solve(f())`.
#' @examples
#' old <- options(ggmlvk.device = "cpu")
#' ggml_matmul(diag(2), 1:2)
#' ggml_vulkan_report()$reason
#' options(old)
#'
#' tryCatch(ggml_matmul("a", 1), ggmlvk_error_input = conditionMessage)
#' @name ggmlvk-options
NULL
