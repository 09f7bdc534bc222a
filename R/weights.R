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
  sharing <- tabulate(ids + 1L)[ids + 1L]
  speed <- vapply(ids, function(id) 1 / device_rates(id, prec)[1L], 0) / sharing
  free <- vapply(ids, function(id) ggml_vulkan_device_memory(id)$free, 0) / sharing
  room <- pmin(free, getOption("ggmlvk.memory_limit", Inf))
  balance(speed, 0.8 * room / bytes)
}

# Shares in proportion to `speed`, of which none is above its `limit` if that can be helped.
balance <- function(speed, limit) {
  limit[is.na(limit)] <- Inf
  if (sum(limit) <= 1) {
    return(limit + .Machine$double.xmin)
  }
  # A slow device has to fetch the other factor whole and can gain little, so it is left out
  # unless its memory is needed. The rest err towards the fastest, which is soonest done.
  pace <- speed / max(speed)
  slow <- pace < 0.2
  pace <- ifelse(pace < 0.8, 0.8 * pace, 1) * (!slow | sum(limit[!slow]) < 1)
  full <- rep(FALSE, length(pace))
  repeat {
    shares <- ifelse(full, limit, (1 - sum(limit[full])) * pace / sum(pace[!full]))
    if (all(shares <= limit)) {
      return(shares)
    }
    full <- full | shares > limit
  }
}
