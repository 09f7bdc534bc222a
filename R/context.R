# The devices that calls use when they name none.

#' Choose the devices and queues
#'
#' The second of two optional stages; [ggml_vulkan_initialize()] is the first.
#' `ggml_vulkan_make_context()` opens devices, which calls that name none then use. A call that
#' names others opens those as well. Without this stage, the context is the best GPU with one
#' compute queue, and [ggml_vulkan_split_mul_mat()] uses every device.
#'
#' Once devices are open, a call with the same settings does nothing, and one with others is an
#' error until [ggml_vulkan_shutdown()]. The settings outlive a shutdown, so the next operation
#' starts the same context, until either stage is called again.
#'
#' A product that is large enough to be cut into tiles deals them out among a device's compute
#' queues. Queues for uploads and downloads are always used where a device has them, and are not
#' counted here. A device, count or family that is not there is an error.
#'
#' @param device_ids The devices to open, counted from 0. An id that is given twice opens two
#'   logical devices on one card. It overrides `device_count`.
#' @param device_count How many devices to open, from id 0 on. It overrides `multi_device`.
#' @param queue_counts The number of compute queues: one for all devices, or one for each. It
#'   overrides `multi_queue`.
#' @param queue_families A list with a vector for each of `device_ids`, which holds the family of
#'   each compute queue (see [ggml_vulkan_device_caps()]). It overrides `queue_counts`.
#' @param use_cpu Whether software devices count too, as with `GGML_VK_USE_CPU=1`. They come last.
#' @param multi_device Whether to open every device.
#' @param multi_queue Whether to use two compute queues on each device, or three on NVIDIA's, or as
#'   many as it has if that is fewer.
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

# Runs an operation that users call. `args` is a named list, evaluated only if it is needed.
# `value` may be evaluated twice, so it must not assign to a variable that it reads.
operation <- function(name, args, value) {
  code <- substitute(value)
  frame <- parent.frame()
  intercepted(name, args, or_on_host(args, value, code, frame))
}

# As operation(), for one that has no form on the host, or that calls or_on_host() itself.
intercepted <- function(name, args, value) if (state$bare) value else layered(name, args, value)

# The devices of an explicit context, or NULL.
context_ids <- function() state$settings$ids

# Comes before any native call that opens the devices `ids`.
use_devices <- function(ids) {
  if (is.null(state$tuning)) {
    load_tuning()
  }
  if (is.null(state$live)) {
    start_context(ids)
  }
  ids
}

start_context <- function(ids) {
  checked(apply_settings(state$settings))
  with_room(.Call(wrap__open_devices, as.integer(context_ids())))
  with_room(.Call(wrap__open_devices, ids))
  go_live()
  check_debug_mode()
  if (!log_level_variable() %in% c("", log_levels)) {
    inform_once("log level", "GGML_VK_LOG_LEVEL is ignored: use one of ", toString(log_levels), ".")
  }
}

go_live <- function() {
  read_layers_variable()
  state$live <- in_force(state$settings)
  start_layers()
}

# Layers may have started where no device could be opened. New settings end that context.
end_deviceless_context <- function() {
  if (!is.null(state$live)) {
    ggml_vulkan_shutdown()
  }
}
