# Where an operation on plain matrices runs.
#
# A route has a `reason` for the report, and the `ids` of its devices or else `is_host`. It may have
# `weights` for their shares. It is `optional` if the caller left the choice to the package. If it
# `spills`, work that does not fit runs on the host whoever chose the devices. The host `is_choice`
# if it is expected to be faster, or was asked for. It `is_forced` if the caller asked for "gpu".

host_route <- function(reason) list(is_host = TRUE, ids = integer(), reason = reason)

named_route <- function(ids) list(ids = ids, reason = "the call chose the devices")

# A `device` argument as ids, or as one word in full.
check_device <- function(device, arg = "device") {
  if (is.character(device)) check_choice(device, arg, c("auto", "gpu", "cpu")) else device
}

# Whether a `device` argument asks for devices. Any ids must exist.
names_devices <- function(device) {
  if (is.character(device)) device == "gpu" else length(check_ids(device, "device")) > 0L
}

# As check_device(), with "auto" replaced by what the option makes of it.
wished_device <- function(device) {
  device <- check_device(device)
  # An accelerated script must go on working in a forked child, whatever the option says.
  if (identical(device, "auto") && (is.null(state$masks) || !.Call(wrap__is_forked))) {
    device <- check_device(getOption("ggmlvk.device", "auto"), "options(ggmlvk.device)")
  }
  device
}

# The route for a `device` argument. The other arguments are for automatic_route().
device_route <- function(device, prec, ...) {
  device <- wished_device(device)
  if (!is.character(device)) {
    named_route(check_ids(device, "device"))
  } else if (device == "auto") {
    automatic_route(prec, ...)
  } else if (device == "cpu") {
    c(host_route("`device` is \"cpu\""), wished = TRUE, is_choice = TRUE)
  } else if (device_count()) {
    ids <- if (is.null(context_ids())) 0L else context_ids()
    list(ids = ids, reason = "`device` is \"gpu\"", is_forced = TRUE)
  } else {
    abort("device", "`device` is \"gpu\", but no Vulkan device is available.", see_status)
  }
}

# The best device that has `prec` and runs this `family` of kernels, or `all` of them, or with none
# the host. Given the `work` of a plan, it is whichever of that device and the host is faster.
automatic_route <- function(prec, family = NULL, all = FALSE, work = NULL) {
  request <- list(family = family, all = all, work = work)
  ask <- function() await(.Call(wrap__route, native_options("route", prec = prec), request))
  found <- if (is.null(work)) {
    ask()
  } else {
    tryCatch(perhaps_opening(ask()), ggmlvk_error = function(e) list(reason = reason_after(e)))
  }
  if (isTRUE(found$news)) {
    inform_once(
      found$reason, "running on the host, because ", found$reason, ". See ggml_vulkan_status()."
    )
  }
  if (length(found$ids)) {
    list(ids = found$ids, reason = found$reason, optional = TRUE)
  } else {
    c(host_route(found$reason), is_choice = isFALSE(found$news))
  }
}

# Tells the user that the host takes over after the error `e`, and returns the reason for the
# report. An error that is not a device's is raised again. A bug of the package's own is one of
# those.
reason_after <- function(e, kinds = c("memory", "device", "device_lost"), once = FALSE) {
  if (!isTRUE(e$native) || !class(e)[1L] %in% paste0("ggmlvk_error_", kinds)) {
    stop(e)
  }
  reason <- paste("the device failed:", sub("\n.*", "", conditionMessage(e)))
  if (once) {
    inform_once(reason, "running on the host, because ", reason)
  } else {
    inform("running on the host, because the device failed: ", conditionMessage(e))
  }
  reason
}

no_doubles_reason <- "the work needs double precision, which the device lacks"
