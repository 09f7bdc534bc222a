#' Find Vulkan devices
#'
#' These functions describe the [devices][ggmlvk-package] (GPUs) that the package can use. None of
#' them opens a device for work. `ggml_vulkan_available()` and `ggml_vulkan_device_count()` never
#' fail or warn: if Vulkan, a GPU driver or a GPU is missing, they give `FALSE` and 0.
#'
#' Ids start at 0. Separate (discrete) graphics cards come first, then GPUs that are integrated with
#' the CPU, and virtual ones. Software devices, such as Mesa's llvmpipe, imitate a GPU on the CPU.
#' They are listed last, and only if the environment variable `GGML_VK_USE_CPU` is `1`. Setting
#' `GGML_VK_VISIBLE_DEVICES=2,3` hides all devices but 2 and 3, which are then numbered from 0. Once
#' a device has been opened, changes to these two variables take effect only after
#' [ggml_vulkan_shutdown()].
#'
#' @param device A device id, counted from 0.
#' @return
#' * `ggml_vulkan_available()`: whether a usable device exists.
#' * `ggml_vulkan_device_count()`: their number, as an integer.
#' * `ggml_vulkan_list_devices()`: a list with `index`, `name`, `free_memory` and `total_memory`
#'   for each device.
#' * `ggml_vulkan_device_description()`: the device's name.
#' * `ggml_vulkan_device_memory()`: a list of `free` and `total`, in bytes.
#' * `ggml_vulkan_device_caps()`: a list of the device's capabilities. Most users need only `fp64`.
#'   * `type`, `vendor`, `driver` and `api_version`: the kind of device, its maker, its driver and
#'     its version of Vulkan.
#'   * `fp64` and `fp16`: whether it has double precision, and half precision.
#'   * `integer_dot_product`: whether it has instructions for dot products of small integers.
#'   * `coopmat_support`: whether it has matrix units (tensor cores), which Vulkan calls cooperative
#'     matrices.
#'   * `subgroup_size`: the number of threads in a subgroup, a set of GPU threads that run in step.
#'   * `queue_families`: a data frame of its kinds of queues (see [ggml_vulkan_make_context()]).
#'
#' The remaining fields of `ggml_vulkan_device_caps()` have the names and types that ggmlR gives
#' them:
#'
#' * `bf16`: whether GPU code can use the number type bfloat16. This package does not use it.
#' * `arch`: the family of chips, as far as the driver's properties tell: `"AMD_GCN"`, `"AMD_RDNA1"`
#'   to `"AMD_RDNA4"`, `"INTEL_XE2"`, `"NVIDIA_PRE_TURING"` or `"OTHER"`.
#' * `subgroup_min_size` and `subgroup_max_size`: the range of subgroup sizes, or 0 if the driver
#'   does not tell.
#' * `subgroup_shuffle` and `subgroup_vote`: whether the threads of a subgroup can exchange values,
#'   and test a condition together.
#' * `coopmat_m`, `coopmat_n` and `coopmat_k`: the dimensions of the first product that the device
#'   lists for its matrix units with half-precision entries and single-precision sums, or 0 if it
#'   lists none.
#' * `max_push_constants_size`: how many bytes of arguments can be passed directly to GPU code.
#'   `supports_256_push_constants` is whether that is at least 256.
#' @seealso [ggml_vulkan_status()] says why a device is missing.
#' @examples
#' ggml_vulkan_device_count()
#' str(ggml_vulkan_list_devices())
#' if (ggml_vulkan_available()) {
#'   print(ggml_vulkan_device_description(0))
#'   print(ggml_vulkan_device_memory(0))
#'   str(ggml_vulkan_device_caps(0))
#' }
#' @export
ggml_vulkan_available <- function() ggml_vulkan_device_count() > 0L

#' @rdname ggml_vulkan_available
#' @export
ggml_vulkan_device_count <- function() {
  found <- devices_storing("f32")
  if (failed(found)) 0L else length(found)
}

#' @rdname ggml_vulkan_available
#' @export
ggml_vulkan_list_devices <- function() {
  lapply(seq_len(ggml_vulkan_device_count()) - 1L, function(id) {
    memory <- ggml_vulkan_device_memory(id)
    name <- ggml_vulkan_device_description(id)
    list(index = id, name = name, free_memory = memory$free, total_memory = memory$total)
  })
}

#' @rdname ggml_vulkan_available
#' @export
ggml_vulkan_device_description <- function(device = 0L) device_info(device)$name

#' @rdname ggml_vulkan_available
#' @export
ggml_vulkan_device_memory <- function(device = 0L) {
  total <- device_info(device)$total_memory
  list(free = checked(.Call(wrap__device_free_memory, as.integer(device))), total = total)
}

#' @rdname ggml_vulkan_available
#' @export
ggml_vulkan_device_caps <- function(device = 0L) {
  info <- device_info(device)
  shown <- c(
    "vendor", "driver", "api_version", "fp64", "fp16", "integer_dot_product", "coopmat_support",
    "subgroup_size"
  )
  c(
    list(type = info$kind), info[shown], list(queue_families = list2DF(info$queue_families)),
    checked(.Call(wrap__device_details, as.integer(device)))
  )
}

device_info <- function(device) {
  id <- check_id(device, "device")
  device_list()[[id + 1L]]
}

# As ggml_vulkan_device_count(), but a failure to start Vulkan is an error.
device_count <- function() length(checked(devices_storing("f32")))

see_status <- "\nSee ggml_vulkan_status() for the devices that were found or refused."

devices_available <- function(count) {
  switch(min(count, 2L) + 1L,
    "no Vulkan device is available",
    "1 Vulkan device is available",
    paste(count, "Vulkan devices are available")
  )
}

# Ids of devices that exist, as integers.
check_ids <- function(ids, arg) {
  if (!length(ids) || !is_count(ids)) {
    abort("input", "Invalid device index: `", arg, "` must hold whole numbers, counted from 0.")
  }
  count <- device_count()
  if (any(ids >= count)) {
    abort(
      "device", "Invalid device index ", ids[ids >= count][1L], " in `", arg, "`: ids start at 0, ",
      "and ", devices_available(count), ".", see_status
    )
  }
  as.integer(ids)
}

check_id <- function(id, arg) {
  if (length(id) != 1L) {
    abort("input", "Invalid device index: `", arg, "` must be one id, counted from 0.")
  }
  check_ids(id, arg)
}

# The ids of the first `n` devices.
first_ids <- function(n, arg) {
  n <- check_count(n, arg)
  count <- device_count()
  if (n > count) {
    abort("device", "`", arg, "` is ", n, ", but ", devices_available(count), ".", see_status)
  }
  seq_len(n) - 1L
}

open_device_table <- function() {
  if (!devices_are_open()) {
    return(data.frame(device = integer(), name = character(), queues = integer()))
  }
  open <- checked(.Call(wrap__device_usage, FALSE))
  labels <- vapply(device_list(), function(info) info$name, "")
  logical_devices <- function(ids) make.unique(as.character(ids))
  rows <- order(match(logical_devices(open$device), logical_devices(context_ids())))
  ids <- open$device[rows]
  data.frame(device = ids, name = labels[ids + 1L], queues = open$queues[rows])
}
