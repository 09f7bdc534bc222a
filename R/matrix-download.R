# Fetches resident matrices.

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

# With one number in `shape`, the result is a vector.
download <- function(x, shape, dimnames = NULL) {
  result <- new_result(shape, dimnames)
  await(start_download(x, result))
  result
}
