# Makes resident matrices from pieces of others, for indexing, assignment and binding.

# Copies a grid of cells of the resident matrix `source`. `from` and `to` each list rows and
# columns, as places, as one place that is repeated, as run_from(), or as NULL for 1, 2, 3 and on.
grid_piece <- function(source, shape, from = list(NULL, NULL), to = list(NULL, NULL)) {
  list(
    source = source, shape = shape, from_rows = from[[1L]], from_cols = from[[2L]],
    to_rows = to[[1L]], to_cols = to[[2L]]
  )
}

run_from <- function(first) list(first = first)

# Copies `count` cells, which `from` and `to` give by position. NULL stands for a whole column.
cells_piece <- function(source, count, from = NULL, to = NULL) {
  list(source = source, count = count, from = from, to = to)
}

# Fills the grid `to` with the one cell of `source`.
filler_piece <- function(source, shape, to = list(NULL, NULL)) {
  grid_piece(source, shape, list(1L, 1L), to)
}

# The matrix that the `pieces` cover, a later one over an earlier, as `on_devices` for run_routed().
from_pieces <- function(op, like, shape, pieces, dimnames = NULL, type = typeof(like),
                        prec = prec_of(like)) {
  if (!ready(c(list(like), lapply(pieces, `[[`, "source")))) {
    return(declined(in_main_memory))
  }
  options <- native_options(op, with_operands, prec)
  values <- await(.Call(wrap__assemble, options, like, shape, pieces))
  new_resident(values, like, shape, dimnames, type, prec)
}

# Plain numbers as the source of a piece of a matrix like `like`.
as_source <- function(x, like, prec, shape = c(length(x), 1L)) {
  host_resident(`attributes<-`(x, list(dim = shape)), like, prec, strict = TRUE)
}

widest_type <- function(operands) {
  intersect(c("double", "integer", "logical"), vapply(operands, typeof, ""))[1L]
}

# A matrix of its own cells' positions, which takes no memory. Base R applies its rules for indices
# and dimnames to this, and raises its errors.
position_matrix <- function(shape, dimnames = NULL) {
  `attributes<-`(seq_len(prod(shape)), list(dim = shape, dimnames = dimnames))
}

# The dimnames as base R would store them.
valid_dimnames <- function(shape, dimnames) {
  if (!is.null(dimnames)) dimnames(as_base_r(position_matrix(shape, dimnames)))
}
