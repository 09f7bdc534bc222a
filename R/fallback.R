# Moves work to the host when a device cannot do it and the caller left the choice to the package.

# Evaluates `work` on the route's devices and returns the route. If that fails for want of a
# working device and the route is optional, it says so and returns the host's.
follow <- function(route, work) {
  if (!isTRUE(route$optional)) {
    force(work)
    return(route)
  }
  give_up <- function(e) {
    if (inherits(e, "ggmlvk_error_internal")) {
      stop(e)
    }
    inform("running on the host, because the device failed: ", conditionMessage(e))
    host_route("the device failed")
  }
  tryCatch(
    {
      force(work)
      route
    },
    ggmlvk_error_device = give_up, ggmlvk_error_device_lost = give_up, ggmlvk_error_memory = give_up
  )
}

# The ids of a route, marked if the package chose them. A resident matrix keeps the mark.
marked_ids <- function(route) {
  if (isTRUE(route$optional)) structure(route$ids, chosen = TRUE) else route$ids
}

# Whether the owner of a resident matrix has named no device for it that exists here.
is_movable <- function(x) isTRUE(attr(x@.devices, "chosen")) || !at_home(x)

# The `value` of an operation on the list `operands`. If a device has no room for it or cannot be
# trusted with it, and the resident operands are all movable, its `code` is evaluated again in
# `frame` with ready() answering FALSE.
or_on_host <- function(operands, value, code = substitute(value), frame = parent.frame()) {
  tryCatch(value, ggmlvk_error = function(e) {
    residents <- if (is_refusal(e)) Filter(is_resident, operands)
    if (!length(residents) || !all(vapply(residents, is_movable, NA))) {
      stop(e)
    }
    why <- sub("\n.*", "", conditionMessage(e))
    inform_once(why, "running on the host, because the device failed: ", why)
    before <- state$host_reason
    on.exit(state$host_reason <- before)
    state$host_reason <- paste("the device failed:", why)
    eval(code, frame)
  })
}

# Whether a device declined some work, which leaves every matrix as it was.
is_refusal <- function(e) {
  isTRUE(e$native) && class(e)[1L] %in% c("ggmlvk_error_memory", "ggmlvk_error_device")
}
