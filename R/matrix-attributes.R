# The attributes that a matrix has beside its shape and dimnames, such as those that scale() sets.

# R checks `names` and `tsp` against the shape, so they cannot be passed on as the others are.
structural_attributes <- c("class", ".ggmlvk", "dim", "dimnames", "names", "tsp")

# A result that has the `same_shape`, and no other operand, gets those two as well.
extras_of <- function(x, same_shape = FALSE) {
  all <- attributes(x)
  all[!names(all) %in% setdiff(structural_attributes, if (same_shape) c("names", "tsp"))]
}

# `x` with each of the `extras` that it lacks. Base R has seen to those of a result that is plain,
# unless a device made it.
with_extras <- function(x, extras, plain_too = FALSE) {
  for (name in names(extras)) {
    if ((plain_too || is_resident(x)) && is.null(attr(x, name, exact = TRUE))) {
      attr(x, name) <- extras[[name]]
    }
  }
  x
}

# The attributes of the plain form of `x`.
plain_attributes <- function(x) {
  all <- attributes(x)
  classes <- all[["class"]]
  others <- classes[!classes %in% own_classes]
  if (length(others) && length(others) < length(classes)) {
    # Code that adds a class to class(x) would have found these there. I() reads the attribute.
    implicit <- c("matrix", "array")
    is_added <- length(all[["dim"]]) == 2L && !all(others %in% c("AsIs", implicit))
    others <- if (is_added) union(others, implicit) else setdiff(others, implicit)
  }
  all[["class"]] <- if (length(others)) others
  all[[".ggmlvk"]] <- NULL
  all
}
