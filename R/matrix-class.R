# The class of resident matrices: an R matrix whose cells are an ALTREP vector of the native code.

format_version <- 2L

#' @rdname as_gpu_matrix
#' @name ggmlvk_matrix-class
#' @aliases ggmlvk_matrix
#' @importFrom methods setClass setMethod setGeneric
#' @exportClass ggmlvk_matrix
setClass("ggmlvk_matrix", contains = "matrix")

# Other code may put the class on anything, so pass what users give through usable() first.
# inherits() is slow on S4 objects, so the usual case is tried first.
is_resident <- function(x) {
  is.object(x) && (class(x)[1L] == "ggmlvk_matrix" || inherits(x, "ggmlvk_matrix"))
}

# These two are quicker than dim(), and are for what is not in format 1.
is_resident_matrix <- function(x) is.object(x) && length(attr(x, "dim")) == 2L && is_resident(x)

extent_of <- function(x, margin) {
  shape <- attr(x, "dim", exact = TRUE)
  if (length(shape) == 2L) as.double(shape[margin]) else 1
}

resident_signatures <- list(
  c("ggmlvk_matrix", "ANY"), c("ANY", "ggmlvk_matrix"), c("ggmlvk_matrix", "ggmlvk_matrix")
)

# Matrix has methods for its own classes beside a plain matrix, which S4 would prefer to the above.
signatures_with_matrix <- list(c("ggmlvk_matrix", "Matrix"), c("Matrix", "ggmlvk_matrix"))

# A matrix's home has its precision and its devices. With no `devices` the package chooses, and with
# no `weights` their bands are equal. The usual home is NULL, so that it needs no attribute.
new_home <- function(prec, devices = NULL, weights = NULL) {
  if (prec != "f64" || length(devices)) {
    list(version = format_version, prec = prec, devices = devices, weights = as.double(weights))
  }
}

home_of <- function(x) attr(x, ".ggmlvk", exact = TRUE)

prec_of <- function(x) {
  home <- attr(x, ".ggmlvk", exact = TRUE)
  if (is.null(home)) "f64" else home$prec
}

devices_of <- function(x) home_of(x)$devices

# The `devices` of a matrix whose owner wants it on the host.
host_only <- -1L

# A stand-in for a matrix with this home, for a `like` argument.
placed_on <- function(ids, weights, prec = "f64") {
  structure(list(), .ggmlvk = new_home(prec, ids, weights))
}

home_like <- function(like, prec) {
  home <- attr(like, ".ggmlvk", exact = TRUE)
  if (identical(home$prec, prec)) home else new_home(prec, home$devices, home$weights)
}

# A matrix on the devices of `like`, for a `handle` from the native code.
new_resident <- function(handle, like, shape = dim(like), dimnames = NULL, type = "double",
                         prec = prec_of(like)) {
  .Call(wrap__resident_new, handle, type, as.integer(shape), dimnames, home_like(like, prec))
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
  .Call(wrap__resident_holding, x, home_like(like, prec))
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
