# The relative sizes of devices' bands.

# NULL, or a weight for each of `count` devices.
check_weights <- function(weights, count) {
  if (is.null(weights)) {
    return(NULL)
  }
  in_range <- function(extremes) all(is.finite(extremes)) && extremes[1L] >= 0 && extremes[2L] > 0
  if (!is.numeric(weights) || !length(weights) || !in_range(c(min(weights), max(weights)))) {
    abort("input", "`weights` must be finite, non-negative numbers, not all zero.")
  }
  if (length(weights) != count) {
    abort(
      "input", "`weights` has ", length(weights), " values, but needs one for each of ",
      count, " devices."
    )
  }
  allocating(as.double(weights))
}

# The `weights` argument as NULL or numbers for the devices `ids`, which are none on the host.
# `bytes` is the size of the matrix that the bands will keep on their devices.
band_weights <- function(weights, ids, prec, bytes = 0) {
  if (identical(weights, "auto")) {
    return(if (length(ids) > 1L) measured_weights(ids, prec, bytes))
  }
  check_weights(weights, if (length(ids)) length(ids) else length(weights))
}

measured_weights <- function(ids, prec, bytes) {
  options <- native_options("measure", list(ids = use_devices(ids)), prec)
  await(.Call(wrap__measured_weights, options, as.double(bytes)))
}
