#' Keep a matrix on the GPU
#'
#' `as_gpu_matrix()` moves a matrix to one or several devices, where R's usual matrix code then
#' runs, so that an iterative method moves its data once. `as.matrix()` brings it back, bit for bit
#' in double precision. A resident matrix has R's value semantics, and the same code gives the same
#' answers on a machine with no device.
#'
#' A product or solve with a plain operand gives a plain result, and so does anything that gives a
#' vector or a scalar. Every other matrix is resident, on the devices of the first resident operand
#' and in the highest precision among the resident operands. Such operations are queued and return
#' at once; an error surfaces when the result is read, or at [ggml_vulkan_synchronize()].
#'
#' A resident matrix survives [ggml_vulkan_shutdown()], [saveRDS()], [save.image()] and a trip to
#' a cluster worker: it goes back to its devices when it is next used, or to others if those are
#' gone. When a device is full, R collects garbage, and then the least recently used matrices move
#' to the host. If an operation still does not fit, it runs on the host with a message, unless you
#' named the devices, in which case it is an error. After a device is lost, or in a forked child, a
#' matrix that has no host copy gives an error. Its slots are private.
#'
#' @param x A double, integer or logical matrix, anything that [as.matrix()] makes one of, or a
#'   resident matrix.
#' @param device `"auto"` or `"gpu"` for the context's devices, which by default is the best GPU,
#'   or device ids, each of which keeps a band of the rows. With `"auto"` and no suitable device,
#'   or with `"cpu"`, the matrix stays on the host.
#' @param prec `"f64"`, `"f32"` or `"f16"`. A value that overflows it is an error. For a resident
#'   `x`, the default is its own.
#' @param weights The relative size of each device's band; equal by default. `"auto"` sizes the
#'   bands by the devices' measured speed and free memory.
#' @param ... Ignored.
#' @return `as_gpu_matrix()` returns an object of the S4 class `ggmlvk_matrix`, and `as.matrix()` a
#'   plain matrix of the type that it was made from.
#' @examples
#' x <- as_gpu_matrix(matrix(rnorm(40), 10))
#' gram <- crossprod(x)
#' as.matrix(gram)
#' x %*% c(1, 0, 0, 0)
#' @export
as_gpu_matrix <- function(x, device = "auto", prec = "f64", weights = NULL) {
  x <- as_matrix_operand(x, "x")
  prec <- if (isS4(x) && missing(prec)) x@.prec else check_prec(prec)
  if (isS4(x) && identical(check_device(device), "auto") && is.null(weights)) {
    in_precision(x, prec)
  } else {
    allocating(make_resident(x, device, prec, weights))
  }
}

# A resident matrix in another precision, on its own devices if they can take that.
in_precision <- function(x, prec) {
  if (prec == x@.prec) {
    x
  } else if (at_home(x, prec)) {
    relocate(x, x@.devices, x@.weights, prec)
  } else {
    make_resident(x, if (identical(x@.devices, host_only)) "cpu" else "auto", prec, NULL)
  }
}

make_resident <- function(x, device, prec, weights) {
  intercepted("as_gpu_matrix", list(x = x, device = device, prec = prec), {
    route <- resident_route(device, prec)
    weights <- band_weights(weights, route$ids, prec, length(x) * cell_bytes(prec))
    if (isS4(x) && length(route$ids)) {
      relocate(x, use_devices(marked_ids(route)), weights, prec)
    } else {
      place(as_plain(x), route, weights, prec)
    }
  })
}

cell_bytes <- function(prec) c(f64 = 8, f32 = 4, f16 = 2)[[prec]]

resident_route <- function(device, prec, family = NULL) {
  device <- wished_device(device)
  if (identical(device, "auto")) available_route(prec, family = family) else named_route(device)
}

# Marks a matrix whose owner wants it on the host.
host_only <- -1L

placed_on <- function(ids, weights, like = blank_resident) {
  attr(like, ".devices") <- ids
  attr(like, ".weights") <- as.double(weights)
  like
}

# A plain matrix as a resident one.
place <- function(x, route, weights, prec) {
  if (length(route$ids)) {
    ready()
    route <- follow(route, values <- upload(x, dim(x), route$ids, weights, prec, route$reason))
  }
  if (length(route$ids)) {
    like <- placed_on(marked_ids(route), weights)
    return(new_resident(values, like, dim(x), dimnames(x), typeof(x), prec))
  }
  like <- placed_on(if (isTRUE(route$wished)) host_only else integer(), NULL)
  on_host("as_gpu_matrix", route$reason, host_resident(x, like, prec, strict = TRUE))
}

upload <- function(x, shape, ids, weights, prec, reason = NULL) {
  use_devices(ids)
  await("as_gpu_matrix", reason = reason, function(task) {
    .Call(wrap__resident_upload, task, x, shape, ids, weights, prec)
  })
}

# A resident matrix on other devices or in another precision.
relocate <- function(x, ids, weights, prec) {
  if (identical(list(ids, as.double(weights), prec), list(x@.devices, x@.weights, x@.prec))) {
    return(x)
  }
  # Only the host checks for values that overflow a lower precision.
  narrows <- cell_bytes(prec) < cell_bytes(x@.prec)
  if (narrows || !ready(x)) {
    return(place(as.matrix(x), list(ids = ids, reason = "`x` was moved"), weights, prec))
  }
  like <- placed_on(ids, weights, x)
  values <- with_room(.Call(wrap__resident_move, x, ids, weights, prec))
  new_resident(values, like, x@.shape, dimnames(x), x@.type, prec)
}

#' @rdname as_gpu_matrix
#' @export
as.matrix.ggmlvk_matrix <- function(x, ...) {
  check_version(x)
  values <- .Call(wrap__resident_host_copy, x)
  if (is.null(values)) {
    values <- download(x, x@.shape, x@.labels)
  } else {
    dim(values) <- x@.shape
    dimnames(values) <- dimnames(x)
  }
  if (x@.type != "double") {
    allocating(storage.mode(values) <- x@.type)
  }
  if (length(attributes(x)) > slot_count) with_scaling(values, x) else values
}

as_plain <- function(x) if (is_resident(x)) as.matrix.ggmlvk_matrix(x) else x

# `x` is a resident matrix, its values or their handle. With one number in `shape`, the result is
# a vector.
download <- function(x, shape, dimnames = NULL) {
  result <- new_result(shape, dimnames)
  await("as.matrix", function(task) .Call(wrap__resident_download, task, x, result))
  result
}
