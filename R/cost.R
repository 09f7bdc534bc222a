# The cost model behind `device = "auto"`, and the measurements that feed it.

# Whether no device could answer as soon as the slowest BLAS. It is a bound, found without
# working out the product's form, which would take longer than the product.
is_tiny <- function(op, x, y) {
  cells <- as.double(length(x))
  other <- if (is.null(y)) cells else length(y)
  shape <- dim(x)
  depth <- if (length(shape) == 2L) shape[1L + (op != "crossprod")] else 1
  cells + other <= 7e4 && depth > 0 && cells * other <= 3e5 * depth
}

# A choice that holds for all operands of the same shapes, until the rates change.
lasting_host_route <- function(reason) c(host_route(reason), lasting = TRUE)

fastest_route <- function(form, prec) {
  size <- product_size(form)
  measured <- isTRUE(state$rates$measured)
  if (!measured && size[["flops"]] < 2e7 && sum(size[-1L]) < 2e6) {
    return(lasting_host_route("the work is small"))
  }
  host <- sum(size * host_rates())
  if (host < device_latency) {
    return(lasting_host_route("the work is small"))
  }
  if (!measured) {
    # Starting and measuring pays once the host has spent about as long as that takes.
    state$host_seconds <- state$host_seconds + host
    if (state$host_seconds < if (devices_are_open()) 0.05 else 0.4) {
      return(host_route("the work is too small to repay starting a device"))
    }
    .Call(wrap__verdicts_forget)
  }
  compare_with_devices(size, prec, host)
}

compare_with_devices <- function(size, prec, host) {
  route <- available_route(prec, family = "products")
  route <- follow(route, rates <- lapply(route$ids, device_rates, prec))
  state$rates$measured <- TRUE
  if (!length(route$ids)) {
    return(route)
  }
  devices <- device_seconds(size, rates)
  reason <- sprintf(
    "expected %.3g ms on the devices, %.3g ms on R's BLAS", devices * 1e3, host * 1e3
  )
  # The host has to lose clearly, since it is what the caller would otherwise have used.
  if (1.4 * devices >= host) {
    return(lasting_host_route(reason))
  }
  route$reason <- reason
  route
}

# Operations, cells read and cells written.
product_size <- function(form) {
  extents <- as.double(form[[3L]])
  share <- if (form[[4L]][3L]) 0.5 else 1
  c(
    flops = 2 * share * prod(extents),
    read = share * (extents[1L] + extents[2L]) * extents[3L],
    written = extents[1L] * extents[2L]
  )
}

# R's own work around a call to a device, and the waits for threads that compete with the
# BLAS's own.
device_latency <- 1e-3

# Devices take equal bands, so the slowest sets the pace. They share the host's copying.
device_seconds <- function(size, rates) {
  count <- length(rates)
  stages <- size * do.call(pmax, rates) * c(1 / count, (count + 1) / 2, 1)
  # The stages overlap only once there are several panels.
  overlap <- min(1, sum(size[-1L]) / 4e7) / 2
  device_latency + max(stages) + (sum(stages) - max(stages)) * (1 - overlap)
}

devices_are_open <- function() {
  usage <- .Call(wrap__device_usage, FALSE)
  !failed(usage) && length(usage$device) > 0L
}

# Seconds for each of the three things that product_size() counts.
device_rates <- function(id, prec) {
  key <- paste(id, prec)
  if (is.null(state$rates[[key]])) {
    use_devices(id)
    found <- await("measure", function(task) .Call(wrap__measure_rates, task, id, prec))
    state$rates[[key]] <- c(1 / found[1L], found[2:3])
  }
  state$rates[[key]]
}

# As device_rates(), for R's BLAS.
host_rates <- function() {
  if (is.null(state$rates$host)) {
    for (n in c(128L, 320L, 768L)) {
      x <- matrix(0.5, n, n)
      seconds <- shortest_time(x %*% x)
      if (seconds > 2e-3) {
        break
      }
    }
    x <- matrix(0.5, 1024L, 512L)
    per_cell <- shortest_time(x %*% x[1L, ]) / length(x)
    per_flop <- max(seconds - 3 * n^2 * per_cell, seconds / 2) / (2 * n^3)
    state$rates$host <- c(per_flop, per_cell, per_cell)
  }
  state$rates$host
}

shortest_time <- function(code) {
  code <- substitute(code)
  caller <- parent.frame()
  min(vapply(1:3, function(run) {
    started <- .Call(wrap__clock)
    eval(code, caller)
    .Call(wrap__clock) - started
  }, 0))
}

# Ids may mean other devices after a restart, and another tile changes a device's rate.
forget_device_rates <- function() {
  state$rates <- list(host = state$rates$host)
  state$host_seconds <- 0
  .Call(wrap__verdicts_forget)
}
