# The class of resident matrices: an R matrix whose cells are an ALTREP vector of the native code.

format_version <- 3L

#' @rdname as_gpu_matrix
#' @name ggmlvk_matrix-class
#' @aliases ggmlvk_matrix ggmlvk_double-class ggmlvk_integer-class ggmlvk_logical-class
#' @importFrom methods setClass setMethod setGeneric
#' @exportClass ggmlvk_matrix ggmlvk_double ggmlvk_integer ggmlvk_logical
setClass("ggmlvk_matrix", contains = "matrix")

# The subclasses of unasked results, each with the classes that S3 dispatch tries for a plain matrix
# of its type after "matrix" and "array".
unasked_classes <- list(
  ggmlvk_double = c("double", "numeric"), ggmlvk_integer = c("integer", "numeric"),
  ggmlvk_logical = "logical"
)

local(for (name in names(unasked_classes)) {
  setClass(name, contains = "ggmlvk_matrix", where = topenv())
})

own_classes <- c("ggmlvk_matrix", names(unasked_classes))

# Other code may put the class on anything, so pass what users give through current_form() first.
# inherits() is slow on S4 objects, so the usual case is tried first.
is_resident <- function(x) {
  is.object(x) && (any(class(x) == "ggmlvk_matrix") || inherits(x, "ggmlvk_matrix"))
}

# Whether `x` is a result that an accelerated script has left on a device.
is_unasked <- function(x) {
  is.object(x) && length(class(x)) == 4L && !is.null(unasked_classes[[class(x)[1L]]])
}

resident_signatures <- list(
  c("ggmlvk_matrix", "ANY"), c("ANY", "ggmlvk_matrix"), c("ggmlvk_matrix", "ggmlvk_matrix")
)

# Matrix has methods for its own classes beside a plain matrix, which S4 would prefer to the above.
signatures_with_matrix <- list(c("ggmlvk_matrix", "Matrix"), c("Matrix", "ggmlvk_matrix"))

# A matrix's home has its precision and its devices. With no `devices` the package chooses, and with
# no `weights` their bands are equal. The usual home is NULL. Any other is an attribute of the
# class, or in format 2 of the matrix.
home_of <- function(x) {
  home <- attr(oldClass(x), ".ggmlvk", exact = TRUE)
  if (is.null(home)) attr(x, ".ggmlvk", exact = TRUE) else home
}

prec_of <- function(x) {
  home <- home_of(x)
  if (is.null(home)) "f64" else home$prec
}

devices_of <- function(x) home_of(x)$devices

# The `devices` of a matrix whose owner wants it on the host.
host_only <- -1L

# A stand-in for a matrix with this home, for a `like` argument.
placed_on <- function(ids, weights, prec = "f64") {
  home <- list(version = format_version, prec = prec, devices = ids, weights = as.double(weights))
  `attr<-`(list(), ".ggmlvk", if (prec != "f64" || length(ids)) home)
}

# A stand-in for an unasked result, for a `like` argument.
like_unasked <- function() .Call(wrap__resident_holding, matrix(0, 0L, 0L), NULL, "f64")

# A matrix on the devices of `like`, for a `handle` from the native code, which knows its `prec`.
new_resident <- function(handle, like, shape = dim(like), dimnames = NULL, type = "double",
                         prec = NULL) {
  .Call(wrap__resident_new, handle, type, as.integer(shape), dimnames, like)
}

# The plain matrix `x` as a resident one like `like`, which stays on the host until it is used.
# If `strict`, a value that overflows the precision is an error.
host_resident <- function(x, like, prec = prec_of(like), strict = FALSE) {
  if (prec != "f64") {
    values <- checked(.Call(wrap__round_to, x, prec, strict))
    if (!strict && any(is.infinite(values) & is.finite(x))) {
      warn_of_overflow(prec)
    }
    x <- `attributes<-`(suppressWarnings(as.vector(values, typeof(x))), attributes(x))
  }
  .Call(wrap__resident_holding, x, like, prec)
}

# The highest precision among the resident matrices in the list `operands`.
highest_prec <- function(operands) {
  best <- 3L
  for (x in operands) {
    if (is_resident(x)) {
      best <- min(best, match(prec_of(x), precisions))
    }
  }
  precisions[best]
}

# The precision in which matrices stored in `prec` are summed.
working_prec <- function(prec) if (prec == "f16") "f32" else prec

is_single <- function(x) is_resident(x) && prec_of(x) != "f64"

cell_bytes <- function(prec) c(f64 = 8, f32 = 4, f16 = 2)[[prec]]

check_version <- function(version) {
  if (isTRUE(version > format_version)) {
    abort(
      "input", "This matrix was saved in format ", version, " by a newer ggmlvk.\n",
      "Update the package to read it."
    )
  }
}
