# Turns what users give into operands.

# A resident matrix, or a double, integer or logical matrix or vector. Only what is none of these
# is converted, so a double matrix is never copied.
as_operand <- function(x, arg) {
  usable <- if (is.object(x)) is_resident(x) else is.numeric(x) || is.logical(x)
  if (usable) x else converted_operand(x, arg)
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
  asS4(unclass(plain), FALSE, FALSE)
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
  (is.numeric(x) || is.logical(x)) && !isS4(x)
}

# Whether a resident matrix can take in `x` with no more than a change of type.
is_storable <- function(x) is_resident(x) || !is.object(x) && (is.numeric(x) || is.logical(x))
