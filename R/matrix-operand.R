# Turns what users give into operands.

# `x` as the native code can take it. A matrix that was read from a file, or that other code has
# computed, has the class on ordinary cells. Since C code may change those unseen, they are uploaded
# for each use. What has the class but is no matrix of numbers becomes plain.
#
# An unasked result is copied, since an argument that is evaluated later may make it plain.
current_form <- function(x) {
  if (.Call(wrap__resident_is_current, x) && !is_unasked(x)) x else separate_copy(x)
}

# Puts such copies in the `frame` of a method, for the variables in the `code` of its `operands`.
hold_unasked <- function(operands, code, frame) {
  for (k in if (is.call(code)) seq_along(operands)) {
    if (is_unasked(operands[[k]]) && is.name(name <- code[[k + 1L]])) {
      assign(as.character(name), separate_copy(operands[[k]]), frame)
    }
  }
}

# The resident matrix `x` as an object that shows no later change to `x`, even one by C code. It
# shares the cells where it can.
separate_copy <- function(x) {
  x <- upgraded(x)
  copy <- .Call(wrap__resident_duplicate, x)
  if (is.null(copy)) .Call(wrap__resident_holding, own_plain(x), x, prec_of(x)) else copy
}

# A resident matrix, or a double, integer or logical matrix or vector. Only what is none of these
# is converted, so a double matrix is never copied.
as_operand <- function(x, arg) {
  x <- current_form(x)
  if (is_storable(x)) x else converted_operand(x, arg)
}

converted_operand <- function(x, arg) {
  numeric <- function(x) is.atomic(x) && (is.numeric(x) || is.logical(x))
  plain <- if (is.object(x) && !numeric(x)) dense_matrix(x, arg) else x
  if (!numeric(plain)) {
    found <- if (is.data.frame(x)) "a data frame with other columns" else typeof(x)
    abort(
      "input", "`", arg, "` must be a numeric or logical matrix, vector or data frame, not ",
      if (is.factor(x)) "a factor" else found, ".\nConvert it to real numbers first."
    )
  }
  kept <- attributes(plain)[names(attributes(plain)) %in% c("dim", "dimnames", "names")]
  asS4(`attributes<-`(plain, kept), FALSE, FALSE)
}

# The sparse classes of Matrix, spam, SparseM, slam and SparseArray.
sparse_classes <- c(
  "sparseMatrix", "sparseVector", "spam", "matrix.csr", "matrix.csc", "matrix.coo",
  "simple_triplet_matrix", "SparseArray"
)

# From this many bytes on, a message tells that a sparse matrix is made dense.
noted_dense_bytes <- 2^20

# as.matrix(x), or NULL if `x` has no such form.
dense_matrix <- function(x, arg) {
  if (inherits(x, sparse_classes)) {
    shape <- if (is.null(dim(x))) c(length(x), 1L) else dim(x)
    bytes <- prod(shape) * if (inherits(x, c("lMatrix", "nMatrix"))) 4 else 8
    if (bytes >= noted_dense_bytes) {
      check_host_room(bytes / 8, paste0("The dense form of the sparse `", arg, "`"))
      inform(
        "`", arg, "` is sparse, and is made dense: ",
        paste(sprintf("%.0f", as.double(shape)), collapse = " x "), " cells take ",
        format_bytes(bytes), "."
      )
    }
  }
  tryCatch(as.matrix(x), error = function(e) {
    reclass_allocation_error(e)
    NULL
  })
}

# As as_operand(), and a vector becomes a column.
as_matrix_operand <- function(x, arg) {
  x <- as_operand(x, arg)
  if (length(dim(x)) == 2L) x else with_host_room(length(x), as.matrix(x), paste0("`", arg, "`"))
}

is_plain_numbers <- function(x) {
  !is.object(x) && (is.numeric(x) || is.logical(x))
}

# Whether a resident matrix can take in `x` with no more than a change of type.
is_storable <- function(x) is_resident(x) || is_plain_numbers(x)
