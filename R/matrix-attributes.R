# The attributes that a matrix has beside its shape and dimnames, such as those that scale() sets.

# R checks `names` and `tsp` against the shape, so they cannot be passed on as the others are.
structural_attributes <- c("class", ".ggmlvk", "dim", "dimnames", "names", "tsp")

extras_of <- function(x) {
  all <- attributes(x)
  all[!names(all) %in% structural_attributes]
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
  other_classes <- classes[classes != "ggmlvk_matrix"]
  # Code that puts a class before class(x) would have found these there. I() reads the attribute.
  if (length(all[["dim"]]) == 2L && !all(classes[1L] %in% c("ggmlvk_matrix", "AsIs"))) {
    other_classes <- union(other_classes, if ("ggmlvk_matrix" %in% classes) c("matrix", "array"))
  }
  all[["class"]] <- if (length(other_classes)) other_classes
  all[[".ggmlvk"]] <- NULL
  all
}
