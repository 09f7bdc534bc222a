#' Keep a matrix on the GPU
#'
#' `as_gpu_matrix()` copies a matrix to one or several devices (GPUs), where it stays. The result is
#' called a *resident* matrix, and an ordinary R matrix is called *plain*: see
#' [the words used in this manual][ggmlvk-package]. R's usual matrix code then runs on the devices,
#' so an iterative method copies its data only once. It is still an R matrix, and
#' [any other function][ggmlvk_matrix-methods] takes it too. `as.matrix()` gives the plain matrix,
#' and in double precision that is exactly what went in.
#'
#' As with any R matrix, changing a copy leaves the original alone. The same code gives the same
#' answers on a machine with no device.
#'
#' A product or solve with a plain operand gives a plain result, and so does anything that gives a
#' vector or a scalar. Every other matrix result is resident. It is kept on the devices of the first
#' resident operand, in the highest precision among the resident operands. Such operations return at
#' once, and the device works while R carries on. If one fails, you get the error when you read the
#' result, or call [ggml_vulkan_synchronize()].
#'
#' A resident matrix can be saved with [saveRDS()] or [save.image()], sent to a cluster worker, and
#' used after [ggml_vulkan_shutdown()]. It goes back to its devices when it is next used, or to
#' others if those are not there. A saved matrix is its numbers with a few attributes, so
#' `unclass()` recovers it without this package. One that has been read from a file, or sent to a
#' worker, is uploaded for each use until you call `x <- as_gpu_matrix(x)`.
#'
#' When a device's memory is full, R collects garbage, and then the least recently used matrices
#' move to the computer's main memory. If an operation still does not fit, it runs on the CPU with a
#' message. If you gave the devices' ids, it is an error instead.
#'
#' Using a matrix that has no copy in main memory is an error after its device has stopped working,
#' or in a forked child process such as [parallel::mclapply()] makes.
#'
#' @param x A double, integer or logical matrix, anything that [as.matrix()] turns into one, or a
#'   resident matrix.
#' @param device `"auto"` or `"gpu"` for the best GPU, or the devices chosen with
#'   [ggml_vulkan_make_context()]. Or device ids, counted from 0: each device then keeps a band (a
#'   block of consecutive rows). With `"auto"` and no suitable device, or with `"cpu"`, the matrix
#'   stays in main memory. With `"auto"`, so does one of up to 65,536 cells, until larger work needs
#'   it.
#' @param prec The precision: `"f64"` (double), `"f32"` (single, about 7 digits) or `"f16"` (half,
#'   about 3). A value that is too large for it is an error. A resident `x` keeps its own precision
#'   by default.
#' @param weights Each device's relative share of the rows; equal by default. `"auto"` sets the
#'   shares by the devices' measured speed and free memory.
#' @param ... Ignored.
#' @return `as_gpu_matrix()` returns an object of the S4 class `ggmlvk_matrix`, which contains
#'   `"matrix"` and has the type and attributes of `x`. `as.matrix()` returns a plain matrix.
#' @examples
#' x <- as_gpu_matrix(matrix(rnorm(40), 10))
#' gram <- crossprod(x)
#' as.matrix(gram)
#' x %*% c(1, 0, 0, 0)
#' @export
as_gpu_matrix <- function(x, device = "auto", prec = "f64", weights = NULL) {
  use_methods()
  x <- as_matrix_operand(x, "x")
  if (is_resident(x)) {
    x <- asked_copy(x)
  }
  prec <- if (is_resident(x) && missing(prec)) prec_of(x) else check_prec(prec)
  if (is_resident(x) && identical(check_device(device), "auto") && is.null(weights)) {
    in_precision(x, prec)
  } else {
    allocating(make_resident(x, device, prec, weights))
  }
}

# A copy of the resident matrix `x` that keeps its class, whatever other code does with it.
asked_copy <- function(x) {
  copy <- separate_copy(x)
  if (is_unasked(copy)) .Call(wrap__resident_reclassed, copy, placed_on(NULL, NULL)) else copy
}

# A resident matrix in another precision, on its own devices if they can take that.
in_precision <- function(x, prec) {
  if (prec == prec_of(x)) {
    x
  } else if (at_home(x, prec)) {
    relocate(x, devices_of(x), home_of(x)$weights, prec)
  } else {
    make_resident(x, if (identical(devices_of(x), host_only)) "cpu" else "auto", prec, NULL)
  }
}

make_resident <- function(x, device, prec, weights) {
  operation("as_gpu_matrix", list(x = x, device = device, prec = prec), {
    is_automatic <- identical(wished_device(device), "auto") && is.null(weights)
    is_small <- is_automatic && is_small_work(list(), length(x))
    route <- if (is_small) host_route(small_reason) else device_route(device, prec)
    route$weights <- band_weights(weights, route$ids, prec, length(x) * cell_bytes(prec))
    if (is_resident(x) && length(route$ids)) {
      relocate(x, use_devices(marked_ids(route)), route$weights, prec)
    } else {
      place(fetched_plain(x), route, prec)
    }
  })
}

# The ids of a route, marked if the package chose them, or if the caller asked for any GPU.
marked_ids <- function(route) {
  structure(route$ids, chosen = if (isTRUE(route$optional)) TRUE, forced = route$is_forced)
}

# A matrix remembers devices that the package chose only if it has weights for them.
placed_by <- function(ids, weights, prec) {
  placed_on(if (!isTRUE(attr(ids, "chosen")) || length(weights)) ids, weights, prec)
}

# A plain matrix as a resident one.
place <- function(x, route, prec) {
  run_routed("as_gpu_matrix", route, upload(x, route, prec), {
    # C code may change `x` in place, so the matrix gets cells of its own.
    own <- if (prec == "f64") `attributes<-`(c(x), attributes(x)) else x
    host_resident(own, placed_on(if (isTRUE(route$wished)) host_only, NULL), prec, strict = TRUE)
  })
}

upload <- function(x, route, prec) {
  handle <- copy_to_devices(list(x = x, shape = dim(x)), route, prec)
  moved(x, handle, placed_by(marked_ids(route), route$weights, prec))
}

# The matrix `x` with the cells of `handle` and the home of `like`.
moved <- function(x, handle, like) {
  with_extras(new_resident(handle, like, dim(x), dimnames(x), typeof(x)), extras_of(x, TRUE))
}

# A resident matrix on other devices or in another precision.
relocate <- function(x, ids, weights, prec) {
  like <- placed_by(ids, weights, prec)
  if (identical(home_of(like), home_of(x))) {
    return(x)
  }
  route <- list(ids = ids, weights = weights, reason = "`x` was moved")
  # Only the host checks for values that overflow a lower precision.
  narrows <- cell_bytes(prec) < cell_bytes(prec_of(x))
  if (narrows || !ready(list(x))) {
    return(place(fetched_plain(x), route, prec))
  }
  moved(x, copy_to_devices(list(x = x), route, prec), like)
}
