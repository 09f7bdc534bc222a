# Questions about a resident matrix, and changes to its shape and names.

#' @export
`dim<-.ggmlvk_matrix` <- function(x, value) {
  shape <- dim(as_base_r(`attributes<-`(seq_along(x), list(dim = value))))
  if (length(shape) != 2L) {
    return(`dim<-`(as.matrix(x), value))
  }
  values <- x@.values
  if (any(shape != x@.shape)) {
    values <- operation("dim<-", list(x = x), run_routed(
      "dim<-", reduction_route(x),
      await(.Call(wrap__reshape, native_options("dim<-", with_operands), x, shape)), as.double(x)
    ))
  }
  with_scaling(new_resident(values, x, shape, NULL, x@.type), x)
}

#' @export
`dimnames<-.ggmlvk_matrix` <- function(x, value) {
  labels <- valid_dimnames(x@.shape, value)
  attr(x, ".labels") <- if (is.null(labels)) list() else labels
  x
}

# Code that asks these questions would otherwise treat a resident matrix as a vector.

#' @export
is.matrix.ggmlvk_matrix <- function(x) TRUE

#' @export
is.array.ggmlvk_matrix <- function(x) TRUE

#' @export
is.numeric.ggmlvk_matrix <- function(x) x@.type != "logical"
