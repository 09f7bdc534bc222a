# Questions whose first asking starts Vulkan. A driver may be slow to answer, or never do so.

# The `reply` of a native call, made once Vulkan has started. The wait can be interrupted.
once_started <- function(reply) {
  while (isFALSE(started <- .Call(wrap__start_vulkan))) {
    check_interrupt()
  }
  if (failed(started)) started else reply
}

# For each device, whether it can store `prec`. A failure is returned.
devices_storing <- function(prec) once_started(.Call(wrap__devices_storing, prec))

# A failure is returned.
vulkan_status <- function() once_started(.Call(wrap__vulkan_status))

device_list <- function() checked(once_started(.Call(wrap__device_list)))

devices_are_open <- function() {
  usage <- .Call(wrap__device_usage, FALSE)
  !failed(usage) && length(usage$device) > 0L
}
