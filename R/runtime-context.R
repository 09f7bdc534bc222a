# The devices that calls use when they name none.

#' Choose the devices and queues
#'
#' Chooses the [devices][ggmlvk-package] (GPUs) that calls use when they name none, and opens them,
#' which makes them ready for work. These devices and their settings are called the *context*. A
#' call that names other devices opens those as well.
#'
#' This is the second of two optional set-up steps; [ggml_vulkan_initialize()] is the first. Without
#' it, calls use the best GPU with as many compute queues as make it fastest, which is two on an
#' NVIDIA card and otherwise one, and [ggml_vulkan_split_mul_mat()] uses every device.
#'
#' Once devices are open, calling this with the same settings does nothing. Its defaults count as
#' the settings of a GPU that opened by itself, which then keeps one queue. To change the settings,
#' call [ggml_vulkan_shutdown()] first, or you get an error. A shutdown keeps the settings, so the
#' next operation uses the same devices and queues, unless you call either set-up function again.
#'
#' A *compute queue* is a list of calculations that are waiting for a device. A large product is cut
#' into blocks, which are shared among the device's compute queues. A device sorts its queues into
#' numbered *families*, by the kinds of work that they can do. Queues that only copy data to and
#' from a device are always used where it has them, and are not counted here. Asking for a device, a
#' number of queues or a family that does not exist is an error.
#'
#' @param device_ids The devices to open, counted from 0. If an id is given twice, that GPU is used
#'   as if it were two devices. It overrides `device_count`.
#' @param device_count How many devices to open, starting from id 0. It overrides `multi_device`.
#' @param queue_counts The number of compute queues on a device: one number for all devices, or one
#'   for each. It overrides `multi_queue`.
#' @param queue_families A list with a vector for each of `device_ids`. The vector has an element
#'   for each compute queue to use, which gives its family (see [ggml_vulkan_device_caps()]). It
#'   overrides `queue_counts`.
#' @param use_cpu Whether to include software devices, which imitate a GPU on the CPU, as
#'   `GGML_VK_USE_CPU=1` does. They are numbered after the real ones.
#' @param multi_device Whether to open every device.
#' @param multi_queue Whether to use two compute queues on each device, or three on an NVIDIA GPU. A
#'   device that has fewer uses all that it has.
#' @return A list of class `ggmlvk_context`, which describes the context at the time of the call.
#'   Its `devices` is a data frame of the open devices, the context's own first, with their id in
#'   `device`, their `name`, and their number of compute `queues`. `ggml_vulkan_context()` returns
#'   `NULL` if no device is open.
#' @seealso `vignette("lifecycle", package = "ggmlvk")`
#' @examples
#' ggml_vulkan_shutdown()
#' if (ggml_vulkan_available()) {
#'   print(ggml_vulkan_make_context(multi_device = TRUE, multi_queue = TRUE))
#'   y <- ggml_matmul(diag(4), matrix(1:8, 4), device = "gpu")
#' }
#' ggml_vulkan_context()$devices
#'
#' # Back to the defaults
#' ggml_vulkan_shutdown()
#' ggml_vulkan_initialize()
#' @export
ggml_vulkan_make_context <- function(device_ids = NULL, device_count = NULL, queue_counts = NULL,
                                     queue_families = NULL, use_cpu = FALSE, multi_device = FALSE,
                                     multi_queue = FALSE) {
  settings <- before <- state$settings
  settings$use_cpu <- check_flag(use_cpu, "use_cpu")
  check_flag(multi_device, "multi_device")
  check_flag(multi_queue, "multi_queue")
  if (!is.null(queue_families) && is.null(device_ids)) {
    abort("input", "`queue_families` needs `device_ids`, since families differ among devices.")
  }
  open <- devices_are_open()
  if (open) {
    require_unchanged(settings, "use_cpu")
  }
  # Ids depend on `use_cpu`, so that has to apply before the rest can be checked.
  checked(apply_settings(settings))
  on.exit(apply_settings(before))
  settings$ids <- chosen_ids(device_ids, device_count, multi_device)
  infos <- device_list()
  settings$families <- if (is.null(queue_families)) {
    counted_families(infos, settings$ids, queue_counts, multi_queue)
  } else {
    named_families(infos, settings$ids, queue_families)
  }
  if (open) {
    current <- before
    if (is.null(current$ids)) {
      current[c("ids", "families")] <- list(0L, counted_families(infos, 0L, NULL, FALSE))
    }
    if (!identical(settings[c("ids", "families")], current[c("ids", "families")])) {
      refuse_change("The context's devices and queues")
    }
  } else {
    end_deviceless_context()
  }
  checked(apply_settings(settings))
  opened <- .Call(wrap__open_devices, settings$ids)
  if (failed(opened) && !open) {
    tear_down(for_good = FALSE)
  }
  checked(opened)
  on.exit()
  use_devices(settings$ids)
  print_log()
  ggml_vulkan_context()
}

#' @rdname ggml_vulkan_make_context
#' @export
ggml_vulkan_context <- function() {
  devices <- open_device_table()
  if (nrow(devices)) structure(list(devices = devices), class = "ggmlvk_context")
}

#' @export
print.ggmlvk_context <- function(x, ...) {
  count <- nrow(x$devices)
  writeLines(paste("A Vulkan context with", count, ngettext(count, "device", "devices")))
  print(x$devices, row.names = FALSE, right = FALSE)
  invisible(x)
}

chosen_ids <- function(ids, count, all) {
  if (!is.null(ids)) {
    return(check_ids(ids, "device_ids"))
  }
  if (!is.null(count)) {
    return(first_ids(count, "device_count"))
  }
  if (!device_count()) {
    abort("device", "A context needs a device, but ", devices_available(0L), ".", see_status)
  }
  if (all) seq_len(device_count()) - 1L else 0L
}

# The family of each compute queue that a device has, in the order in which they are taken.
compute_queues <- function(info) {
  table <- info$queue_families
  families <- rep(table$family, table$queues * table$compute)
  families[order(families != info$default_family)]
}

see_families <- "\nSee ggml_vulkan_device_caps()$queue_families for what it has."

counted_families <- function(infos, ids, counts, several) {
  if (!is.null(counts) && !(is_count(counts, 1) && length(counts) %in% c(1L, length(ids)))) {
    abort(
      "input", "`queue_counts` must be one whole number, at least 1, or one for each of the ",
      length(ids), " devices."
    )
  }
  lapply(seq_along(ids), function(i) {
    info <- infos[[ids[i] + 1L]]
    queues <- compute_queues(info)
    if (is.null(counts)) {
      return(utils::head(queues, if (several) 2L + (info$vendor == "NVIDIA") else 1L))
    }
    count <- rep_len(counts, length(ids))[i]
    if (count > length(queues)) {
      abort(
        "device", "`queue_counts` asks for ", count, " compute queues, but device ", ids[i],
        " has ", length(queues), ".", see_families
      )
    }
    queues[seq_len(count)]
  })
}

named_families <- function(infos, ids, families) {
  valid <- function(x) length(x) > 0L && is_count(x)
  if (!is.list(families) || length(families) != length(ids) || !all(vapply(families, valid, NA))) {
    abort(
      "input", "`queue_families` must be a list with a vector of families, counted from 0, for ",
      "each of the ", length(ids), " `device_ids`."
    )
  }
  lapply(seq_along(ids), function(i) {
    wanted <- as.integer(families[[i]])
    queues <- compute_queues(infos[[ids[i] + 1L]])
    for (family in unique(wanted)) {
      if (sum(wanted == family) > sum(queues == family)) {
        abort(
          "device", "`queue_families` asks for ", sum(wanted == family), " of the compute queues ",
          "in family ", family, ", but device ", ids[i], " has ", sum(queues == family), ".",
          see_families
        )
      }
    }
    wanted
  })
}
