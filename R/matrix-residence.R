# Puts resident matrices on their devices when they are used.

# Whether every resident matrix in the list `operands` is on its devices, after uploading those that
# are not. If FALSE, the operation has to run on the host. Call it just before each native call
# that takes them: it also shields them from eviction until it is next called.
ready <- function(operands) {
  for (position in .Call(wrap__resident_absent, operands)) {
    if (!restore(operands[[position]])) {
      return(FALSE)
    }
  }
  TRUE
}

restore <- function(x) {
  values <- .Call(wrap__resident_cells_to_upload, x)
  if (is.null(values)) {
    # There is no copy to restore it from, so this raises the reason.
    download(x)
  }
  if (identical(devices_of(x), host_only)) {
    return(FALSE)
  }
  home <- at_home(x)
  ids <- if (home) devices_of(x) else device_route("auto", prec_of(x))$ids
  if (length(ids)) {
    .Call(wrap__resident_release, x)
    route <- list(ids = use_devices(ids), weights = if (home) home_of(x)$weights)
    uploaded <- copy_to_devices(list(x = values, shape = dim(x)), route, prec_of(x))
    checked(.Call(wrap__resident_attach, x, uploaded))
  }
  length(ids) > 0L
}

# Whether the devices that `x` was placed on exist here, and have the precision.
at_home <- function(x, prec = prec_of(x)) {
  if (!length(devices_of(x)) || identical(devices_of(x), host_only)) {
    return(FALSE)
  }
  able <- devices_storing(prec)
  !failed(able) && isTRUE(all(able[devices_of(x) + 1L]))
}

# Whether the owner of a resident matrix has named no device for it that exists here.
is_movable <- function(x) isTRUE(attr(devices_of(x), "chosen")) || !at_home(x)

# The handle of a new resident matrix. `from` has the source `x`, with its `shape` if it is plain,
# and may have the two ends of the `rows` to copy, counted from 0.
copy_to_devices <- function(from, route, prec, op = "as_gpu_matrix", wait = NULL) {
  await(.Call(wrap__copy_matrix, native_options(op, route, prec, wait), from, list()))
}

# Frees the device memory of matrices that nothing will read again, which R's garbage collector is
# in no hurry to do. Anything that is not resident is passed over.
discard <- function(...) {
  for (x in list(...)) {
    if (is_resident(x)) {
      .Call(wrap__resident_release, x)
    }
  }
}
