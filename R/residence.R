# Moves resident matrices to the host when they have to leave their devices, and back on use.

# Whether every resident matrix among the arguments is on its devices, after uploading those that
# are not. If FALSE, the operation has to run on the host. Call it just before each native call
# that takes them: it also shields them from eviction until it is next called.
ready <- function(...) {
  operands <- list(...)
  if (!is.null(state$host_reason) && any(vapply(operands, isS4, NA))) {
    return(FALSE)
  }
  for (position in .Call(wrap__resident_absent, operands)) {
    if (!restore(operands[[position]])) {
      return(FALSE)
    }
  }
  TRUE
}

restore <- function(x) {
  check_version(x)
  values <- .Call(wrap__resident_host_copy, x)
  if (is.null(values)) {
    # There is no copy to restore it from, so this raises the reason.
    download(x, x@.shape)
  }
  if (identical(x@.devices, host_only)) {
    return(FALSE)
  }
  home <- at_home(x)
  ids <- if (home) x@.devices else resident_route("auto", x@.prec)$ids
  if (length(ids)) {
    .Call(wrap__resident_release, x)
    uploaded <- upload(values, x@.shape, ids, if (home) x@.weights, x@.prec)
    checked(.Call(wrap__resident_attach, x, uploaded))
  }
  length(ids) > 0L
}

# Whether the devices that `x` was placed on exist here, and have the precision.
at_home <- function(x, prec = x@.prec) {
  if (!length(x@.devices) || identical(x@.devices, host_only)) {
    return(FALSE)
  }
  able <- devices_storing(prec)
  !failed(able) && isTRUE(all(able[x@.devices + 1L]))
}

check_version <- function(x) {
  if (!isS4(x)) {
    refuse_remains()
  }
  if (x@.version > format_version) {
    abort(
      "input", "This matrix was saved in format ", x@.version, " by a newer ggmlvk.\n",
      "Update the package to read it."
    )
  }
}

# Runs base R's code `value` for an operation with resident operands that has no device to run on,
# or no device form, and reports that. A matrix in the result is made resident like `like`, unless
# that is NULL.
resident_on_host <- function(op, value, like = NULL, prec = like@.prec,
                             reason = "an operand is on the host") {
  value <- on_host(op, c(state$host_reason, reason)[1L], as_base_r(value))
  keeps <- !is.null(like) && is.matrix(value) && (is.numeric(value) || is.logical(value))
  if (keeps) host_resident(value, like, prec) else value
}

# The native code calls this when R reads the values of a matrix that has no host copy.
keep_host_copy <- function(handle) {
  if (is.null(.Call(wrap__resident_host_copy, handle))) {
    .Call(wrap__resident_set_host_copy, handle, download(handle, handle_length(handle)))
  }
}

handle_length <- function(handle) prod(checked(.Call(wrap__resident_shape, handle)))

# Moves the least recently used matrices off the devices that have run out of room. Returns whether
# there were any.
evict <- function() {
  handles <- checked(.Call(wrap__resident_to_evict))
  for (handle in handles) {
    keep_host_copy(handle)
    .Call(wrap__resident_release, handle)
  }
  length(handles) > 0L
}

# Gives every resident matrix a host copy, or fails with none of them changed.
evacuate <- function() {
  stranded <- function() {
    handles <- .Call(wrap__resident_stranded)
    if (!failed(handles)) handles
  }
  if (length(stranded())) {
    gc(verbose = FALSE)
    wait_for_queued()
    handles <- stranded()
    check_host_room(sum(vapply(handles, handle_length, 0)), "Saving the resident matrices")
    for (handle in handles) {
      # One that is lost on the way must not keep the others, or the shutdown, from going on.
      tryCatch(keep_host_copy(handle), ggmlvk_error_device_lost = function(e) NULL)
    }
  }
}
