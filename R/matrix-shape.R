# Changes to the shape and the names of a resident matrix.

#' @export
`dim<-.ggmlvk_matrix` <- function(x, value) {
  if_small("dim<-", list(x), `dim<-`(own_plain(x), value), reshaped(current_form(x), value))
}

reshaped <- function(x, value) {
  shape <- dim(as_base_r(`attributes<-`(seq_along(x), list(dim = value))))
  if (length(shape) != 2L) {
    return(`dim<-`(own_plain(x), value))
  }
  if (all(shape == dim(x))) {
    return(relabelled(x, NULL))
  }
  on_devices <- function() {
    handle <- await(.Call(wrap__reshape, native_options("dim<-", with_operands), x, shape))
    with_extras(new_resident(handle, x, shape, NULL, typeof(x)), extras_of(x))
  }
  operation("dim<-", list(x = x), {
    run_routed("dim<-", reduction_route(x), on_devices(), `dim<-`(as_plain(x), value), x)
  })
}

#' @export
`dimnames<-.ggmlvk_matrix` <- function(x, value) {
  # ts() would go on to give its own class to an S4 object, whose arithmetic loses the shape.
  if (identical(sys.function(sys.parent()), stats::ts)) {
    return(`dimnames<-`(own_plain(x), value))
  }
  relabelled(current_form(x), value)
}

# R would make the result a view of `x`, which would show what C code writes into that.
relabelled <- function(x, dimnames) {
  current_form(as_base_r(`attr<-`(separate_copy(x), "dimnames", dimnames)))
}

#' @export
`names<-.ggmlvk_matrix` <- function(x, value) {
  if (is.null(value) && is.null(names(x))) x else `names<-`(own_plain(x), value)
}
