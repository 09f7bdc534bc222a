# Where an operation runs. A route has the device `ids`, or none for the host, and a `reason`.
# It is `optional` if the caller left the choice to the package.

host_route <- function(reason) list(ids = integer(), reason = reason, optional = TRUE)

# A `device` argument as ids, or as one word in full.
check_device <- function(device, arg = "device") {
  if (is.character(device)) check_choice(device, arg, c("auto", "gpu", "cpu")) else device
}

# As check_device(), with "auto" replaced by what the option makes of it.
wished_device <- function(device) {
  device <- check_device(device)
  if (identical(device, "auto")) {
    device <- check_device(getOption("ggmlvk.device", "auto"), "options(ggmlvk.device)")
  }
  device
}

# A checked `device` other than "auto".
named_route <- function(device) {
  if (!is.character(device)) {
    return(list(ids = check_ids(device, "device"), reason = "the devices were named"))
  }
  if (device == "cpu") {
    return(c(host_route("`device` is \"cpu\""), wished = TRUE))
  }
  if (!device_count()) {
    abort("device", "`device` is \"", device, "\", but no Vulkan device is available.", see_status)
  }
  list(ids = if (is.null(context_ids())) 0L else context_ids(), reason = "`device` is \"gpu\"")
}

# The devices that have `prec`, among an explicit context's, or else all of them or the best.
# With none, the host. Those that have failed a test of the `family` of kernels are left out, and
# with no family, those that have failed none are preferred. Plain "products" can emulate doubles,
# on devices that a context names or where no device has real ones.
available_route <- function(prec, all = FALSE, family = NULL) {
  able <- devices_storing(prec)
  if (failed(able)) {
    reason <- if (able$kind == "fork") "this is a forked child" else "Vulkan did not start"
    return(fall_back(reason))
  }
  if (!length(able)) {
    return(fall_back("no Vulkan device is available"))
  }
  ids <- context_ids()
  failures <- .Call(wrap__device_failures)
  has_failed <- function(family) vapply(failures, function(found) family %in% found$family, NA)
  if (identical(family, "products") && can_emulate(prec)) {
    able <- able | (!is.null(ids) || !any(able)) & !has_failed("matrix units")
  }
  ids <- if (is.null(ids)) which(able) - 1L else ids[ids < length(able) & able[ids + 1L]]
  if (!length(ids)) {
    return(fall_back(paste("no Vulkan device has the precision", prec)))
  }
  faulty <- if (is.null(family)) lengths(lapply(failures, `[[`, "family")) else has_failed(family)
  sound <- ids[!faulty[ids + 1L]]
  if (!length(sound) && !is.null(family)) {
    return(fall_back(paste0("no device has passed the known-answer test (", family, ")")))
  }
  ids <- if (length(sound)) sound else ids
  if (!all && is.null(context_ids())) {
    ids <- ids[1L]
  }
  list(ids = ids, reason = "a device is available", optional = TRUE)
}

can_emulate <- function(prec) prec == "f64" && !isFALSE(getOption("ggmlvk.emulate"))

fall_back <- function(reason) {
  inform_once(reason, "running on the host, because ", reason, ". See ggml_vulkan_status().")
  host_route(reason)
}
