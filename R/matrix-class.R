# The class of resident matrices.

format_version <- 1L

#' @rdname as_gpu_matrix
#' @name ggmlvk_matrix-class
#' @aliases ggmlvk_matrix
#' @importFrom methods setClass setMethod setGeneric
#' @exportClass ggmlvk_matrix
setClass("ggmlvk_matrix", slots = c(
  # Slots are attributes, and the dots keep them from those that users set.
  # Doubles, column by column. An ordinary vector is valid too, and is uploaded when it is used.
  .values = "numeric",
  .shape = "integer",
  # The dimnames, or an empty list.
  .labels = "list",
  # What as.matrix() gives: "double", "integer" or "logical".
  .type = "character",
  .prec = "character",
  # Where the bands lie. With no ids the package chooses, and with no weights they are equal.
  .devices = "integer",
  .weights = "numeric",
  .version = "integer"
), prototype = list(.type = "double", .prec = "f64", .version = format_version))

# new() takes longer than a small operation does, so new matrices are copies of another.
blank_resident <- methods::new("ggmlvk_matrix")

# inherits() is slow on S4 objects, so the usual case is tried first.
is_resident <- function(x) {
  isS4(x) && (class(x)[1L] == "ggmlvk_matrix" || inherits(x, "ggmlvk_matrix"))
}

# A matrix on the devices of `like`, whose `values` come from the native code.
new_resident <- function(values, like, shape = like@.shape, dimnames = NULL, type = "double",
                         prec = like@.prec) {
  x <- like
  attr(x, ".values") <- values
  attr(x, ".shape") <- as.integer(shape)
  attr(x, ".labels") <- if (is.null(dimnames)) list() else dimnames
  attr(x, ".type") <- type
  attr(x, ".prec") <- prec
  if (length(attributes(x)) > slot_count) with_scaling(x, NULL) else x
}

slot_count <- length(attributes(blank_resident))

scaling_names <- c("scaled:center", "scaled:scale")

# `x` with the attributes that scale() has left on `from`, and no others of that kind.
with_scaling <- function(x, from) {
  for (name in scaling_names) {
    attr(x, name) <- attr(from, name, exact = TRUE)
  }
  x
}

# The plain matrix `x` as a resident one like `like`, which stays on the host until it is used.
# If `strict`, a value that overflows the precision is an error.
host_resident <- function(x, like, prec = like@.prec, strict = FALSE) {
  values <- if (prec == "f64") as.double(x) else checked(.Call(wrap__round_to, x, prec, strict))
  if (prec != "f64" && !strict && any(is.infinite(values) & is.finite(x))) {
    warn_of_overflow(prec)
  }
  new_resident(values, like, dim(x), dimnames(x), typeof(x), prec)
}

# The highest precision among the resident matrices in the list `operands`.
highest_prec <- function(operands) {
  best <- 3L
  for (x in operands) {
    if (isS4(x)) {
      best <- min(best, match(x@.prec, precisions))
    }
  }
  precisions[best]
}

# For a plain object on which a function such as `mode<-` has put this class.
refuse_remains <- function() {
  abort(
    "input", "`x` is no longer a valid GPU matrix, because a function changed its attributes.\n",
    "Call that function on as.matrix(x)."
  )
}

#' @export
dim.ggmlvk_matrix <- function(x) if (isS4(x)) x@.shape else refuse_remains()

#' @export
dimnames.ggmlvk_matrix <- function(x) if (length(x@.labels)) x@.labels

#' @export
length.ggmlvk_matrix <- function(x) length(x@.values)

resident_signatures <- list(
  c("ggmlvk_matrix", "ANY"), c("ANY", "ggmlvk_matrix"), c("ggmlvk_matrix", "ggmlvk_matrix")
)

# The precision in which matrices stored in `prec` are summed.
working_prec <- function(prec) if (prec == "f16") "f32" else prec

is_single <- function(x) isS4(x) && x@.prec != "f64"

cell_bytes <- function(prec) c(f64 = 8, f32 = 4, f16 = 2)[[prec]]

# Marks a matrix whose owner wants it on the host.
host_only <- -1L

placed_on <- function(ids, weights, like = blank_resident) {
  attr(like, ".devices") <- ids
  attr(like, ".weights") <- as.double(weights)
  like
}

check_version <- function(x) {
  if (!isS4(x)) {
    refuse_remains()
  }
  if (x@.version > format_version) {
    abort(
      "input", "This matrix was saved in format ", x@.version, " by a newer ggmlvk.\n",
      "Update the package to read it."
    )
  }
}
