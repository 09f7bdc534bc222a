#' Test copying between two devices
#'
#' `ggml_vulkan_p2p_selftest()` copies test data from one [device][ggmlvk-package] (GPU) to another,
#' times the copy, and checks every byte. `ggml_vulkan_device_groups()` lists the devices that their
#' driver has linked into groups, as NVIDIA's SLI does.
#'
#' A copy between devices always passes through the computer's main memory, which is called *host
#' staging*. The second device receives one part while the first is sending the next. The transports
#' `"opaque-fd"` and `"device-group"` are accepted so that scripts written for ggmlR still run. They
#' use host staging too, and a message says so once. The reason is that with some drivers, memory
#' that two GPUs share directly is read as zeros.
#'
#' @param src_device,dst_device The ids of the devices to copy from and to. If they are equal, that
#'   GPU is used as if it were two devices.
#' @param bytes The size of the test data, rounded up to a multiple of 4.
#' @param iters How many copies to time.
#' @param transport How to copy: `"host-staging"`, `"opaque-fd"` or `"device-group"`.
#' @return `ggml_vulkan_p2p_selftest()` returns a list of `status`, which is 0 if the data arrived
#'   unchanged and 1 if not; `gbps`, the speed in 10^9 bytes per second; and `report`, a text that
#'   names the transport that was really used.
#'
#'   `ggml_vulkan_device_groups()` returns a list of `n_groups` and `report`, a text with a line
#'   for each group. A device that is linked to none is a group by itself.
#' @examples
#' cat(ggml_vulkan_device_groups()$report)
#' if (ggml_vulkan_available()) {
#'   cat(ggml_vulkan_p2p_selftest(0, 0, bytes = 2^20, iters = 2)$report)
#' }
#' @export
ggml_vulkan_p2p_selftest <- function(src_device, dst_device, bytes = 64 * 1024^2, iters = 50L,
                                     transport = c("host-staging", "opaque-fd", "device-group")) {
  name <- "ggml_vulkan_p2p_selftest"
  if (!is.numeric(bytes) || length(bytes) != 1L || !is_count(ceiling(bytes / 4), least = 1)) {
    abort("input", "`bytes` must be one number from 1 to 8 GiB.")
  }
  words <- ceiling(bytes / 4)
  iters <- check_count(iters, "iters")
  check_transport(transport)
  ids <- c(check_id(src_device, "src_device"), check_id(dst_device, "dst_device"))
  operation(name, list(devices = ids, bytes = bytes), {
    route <- named_route(ids)
    prepare(route)
    found <- await(.Call(wrap__link_test, native_options(name, route), words, iters))
    gbps <- 4e-9 * words / found$seconds
    wrong <- found$wrong_bytes
    verdict <- if (wrong == 0) "verified" else paste(wrong, "bytes are wrong")
    report <- sprintf(
      "Device %d to device %d by host-staging: %s, %s, %.2f GB/s\n",
      ids[1L], ids[2L], format_bytes(4 * words), verdict, gbps
    )
    list(status = as.integer(wrong > 0), gbps = gbps, report = report)
  })
}

#' @rdname ggml_vulkan_p2p_selftest
#' @export
ggml_vulkan_device_groups <- function() {
  groups <- if (ggml_vulkan_available()) checked(.Call(wrap__device_groups)) else integer()
  ids <- seq_along(groups) - 1L
  groups[is.na(groups)] <- -1L - ids[is.na(groups)]
  members <- split(ids, match(groups, groups))
  lines <- vapply(members, function(ids) {
    paste0(ids, " (", vapply(ids, ggml_vulkan_device_description, ""), ")", collapse = ", ")
  }, "")
  report <- paste(sprintf("Group %d: %s\n", seq_along(lines) - 1L, lines), collapse = "")
  list(
    n_groups = length(members),
    report = if (length(members)) report else "No Vulkan device is available.\n"
  )
}

check_transport <- function(transport) {
  transport <- check_choice(transport, "transport", c("host-staging", "opaque-fd", "device-group"))
  if (transport != "host-staging") {
    inform_once(
      "transport", "using \"host-staging\" in place of `transport = \"", transport, "\"`, because ",
      "memory shared between cards reads back as zeros on some drivers. The result is the same."
    )
  }
}
