# Runs an operation on the devices or on the host. All operations that have the choice come here.

in_main_memory <- "an operand is in main memory, not on a GPU"

no_gpu_code <- function(what) paste("the package has no GPU code for", what)

# The route of work that goes where its resident operands are.
with_operands <- list(reason = "an operand is already on the GPU")

small_reason <- "the work is too small for a GPU to help"

# Whether the package may choose where to work on the list `operands`, and chooses the host for a
# result of this many `cells`.
is_small_work <- function(operands, cells = 0) .Call(wrap__small_work, operands, cells)

# The route for the list `operands`, of which some are resident. An `obstacle` is a reason to use
# the host instead.
resident_route <- function(operands, obstacle = NULL, cells = 0) {
  if (!is.null(obstacle)) {
    host_route(obstacle)
  } else if (is_small_work(operands, cells)) {
    host_route(small_reason)
  } else {
    c(with_operands, list(operands = operands))
  }
}

# What a method starts with, since finding a route takes longer than small work does. The value is
# that of `in_base_r` if the work is small, or if no operand is a resident matrix after all. A
# matrix from that is made resident if it `stays`. In any other case the value is that of
# `otherwise`.
if_small <- function(op, operands, in_base_r, otherwise, cells = 0, stays = TRUE) {
  started <- .Call(wrap__begin_small, operands, cells, state$bare)
  if (is.null(started)) {
    hold_unasked(operands, substitute(operands), parent.frame())
    otherwise
  } else if (is.double(started)) {
    value <- withCallingHandlers(in_base_r, error = reclass_base_error, warning = as_callers)
    .Call(wrap__end_small, op, small_reason, started, value, stays)
  } else {
    reported_on_host(op, "no operand is a resident matrix", as_base_r(in_base_r))
  }
}

# The value of small work whose plain operands a shortcut has given in the list `x`.
on_small <- function(op, f, x, stays = TRUE) {
  started <- .Call(wrap__clock)
  # do.call() takes longer than the work may.
  value <- withCallingHandlers(error = reclass_base_error, warning = as_callers, {
    switch(min(length(x), 3L), f(x[[1L]]), f(x[[1L]], x[[2L]]), do.call(f, x))
  })
  .Call(wrap__end_small, op, small_reason, started, value, stays)
}

# What the devices' code may give to hand the work to the host. If that `is_fault` of the call, base
# R has an error for it. See host_route() for `is_choice`.
declined <- function(reason, is_fault = FALSE, is_choice = FALSE) {
  structure(mget(c("reason", "is_fault", "is_choice")), class = "ggmlvk_declined")
}

is_declined <- function(x) is.list(x) && inherits(x, "ggmlvk_declined")

# The value of `code` once the devices of the `route` are ready for it, or declined().
on_route <- function(route, code) {
  tryCatch(
    if (prepare(route)) code else declined(in_main_memory),
    ggmlvk_error = function(e) declined(leave_route(route, e))
  )
}

# Whether the devices of the `route`, or those of the resident matrix `x`, have no doubles.
lacks_doubles <- function(x, route) {
  if (is_resident(x) && (!is_single(x) || identical(devices_of(x), host_only))) {
    return(FALSE)
  }
  able <- devices_storing("f64")
  ids <- if (at_home(x)) devices_of(x) else route$ids
  !failed(able) && length(able) && if (length(ids)) !all(able[ids + 1L]) else !any(able)
}

# The value of the operation `op`. It is that of `on_devices` if the route has devices. It is that
# of `on_host`, which is base R's code, if there are none, if they decline, or if they fail and the
# caller has not named them. A matrix from the host is made resident like `like`, unless that is
# NULL.
run_routed <- function(op, route, on_devices, on_host, like = NULL, prec = prec_of(like)) {
  reason <- route$reason
  if (is.null(route$is_host)) {
    value <- on_route(route, on_devices)
    if (!is_declined(value)) {
      return(value)
    }
    reason <- value$reason
  }
  value <- reported_on_host(op, reason, as_base_r(without_preload(on_host)))
  keeps <- !is.null(like) && is.matrix(value) && is_plain_numbers(value)
  if (keeps) host_resident(value, like, prec) else value
}

# Whether the route's devices are open and have its operands.
prepare <- function(route) {
  if (is.null(route$operands)) {
    use_devices(route$ids)
  }
  ready(as.list(route$operands))
}

# Whether work that does not fit goes to the host, though the caller has asked for a GPU.
spills <- function(route, residents) {
  is_forced <- vapply(residents, function(x) isTRUE(attr(devices_of(x), "forced")), NA)
  isTRUE(route$spills) || any(is_forced) && all(is_forced | vapply(residents, is_movable, NA))
}

# The reason to go on on the host after the error `e`, which is raised again if there is none.
leave_route <- function(route, e) {
  residents <- Filter(is_resident, route$operands)
  is_full <- inherits(e, "ggmlvk_error_memory")
  if (isTRUE(route$optional) || is_full && spills(route, residents)) {
    return(reason_after(e))
  }
  if (!length(residents) || !all(vapply(residents, is_movable, NA))) {
    stop(e)
  }
  # A device that is lost takes its matrices with it.
  reason_after(e, c("memory", "device"), once = TRUE)
}

# An operation on `x` that only base R has code for. A matrix in the result stays resident.
via_host <- function(op, x, value) {
  route <- host_route(no_gpu_code(paste0(op, "()")))
  like <- if (is.matrix(x)) current_form(x)
  operation(op, list(x = x), run_routed(op, route, on_host = value, like = like))
}
