# Opens matrices that were saved in format 1. Such an object is no R matrix: it has only these
# slots.

#' @include matrix-class.R
NULL

format_1_slots <- c(
  # Doubles, column by column, and the type that they stand for.
  ".values", ".type", ".shape",
  # The dimnames, or an empty list.
  ".labels", ".prec", ".devices", ".weights", ".version"
)

is_format_1 <- function(x) is.object(x) && !is.null(attr(x, ".values", exact = TRUE))

# The same matrix in today's format.
upgrade <- function(x) {
  if (is.atomic(x) || is.list(x) || !isS4(x)) {
    abort(
      "input", "`x` is no longer a valid GPU matrix, because a function changed its attributes.\n",
      "Call that function on as_gpu_matrix(x)."
    )
  }
  old <- attributes(x)
  check_version(old$.version)
  labels <- if (length(old$.labels)) old$.labels
  is_automatic <- isTRUE(attr(old$.devices, "chosen")) && !length(old$.weights)
  like <- placed_on(if (!is_automatic) old$.devices, old$.weights, old$.prec)
  new <- .Call(wrap__resident_from_kept, old$.values, old$.shape, labels, like)
  if (is.null(new)) {
    plain <- allocating(array(as.vector(old$.values, old$.type), old$.shape, labels))
    new <- .Call(wrap__resident_holding, plain, like, old$.prec)
    .Call(wrap__resident_keep_upgrade, x, new)
  }
  with_extras(new, old[!names(old) %in% c(format_1_slots, structural_attributes)])
}

upgraded <- function(x) if (is_format_1(x)) upgrade(x) else x

# An index in format 1, which base R cannot read, or NULL.
old_index <- function(...) {
  if (...length() > 0L && !missing(..1) && is_format_1(..1)) {
    ..1
  } else if (...length() > 1L && !missing(..2) && is_format_1(..2)) {
    ..2
  }
}

# base::ifelse() takes the result's shape from this if `test` is in format 1.
methods::setAs("ggmlvk_matrix", "logical", function(from) {
  plain <- if (is.matrix(from)) as.matrix(from) else as.vector(from)
  if (is_format_1(from)) `storage.mode<-`(plain, "logical") else methods::as(plain, "logical")
})
