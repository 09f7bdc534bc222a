# Spares an accelerated script's loops over single cells, rows or columns.
#
# Such a script never asked for resident matrices, and indexing one takes a thousand times as long
# as indexing a plain one. So a matrix that is indexed again and again, with no other work on the
# devices between, becomes plain.

# One indexing takes as long as fetching about this many cells, and working on them on the host.
cells_per_indexing <- 2e4

may_become_plain <- function(x) {
  identical(state$masks$mode, "resident") && is.null(home_of(x)) && !is_format_1(x)
}

# The `value` of an indexing of `x`, which is the changed matrix if it `replaces` cells.
indexing <- function(x, value, replaces = FALSE) {
  if (is.null(state$masks) || !may_become_plain(x)) {
    return(value)
  }
  count <- if (identical(state$indexed_in, .Call(wrap__resident_turn))) state$indexings else 0
  force(value)
  state$indexings <- count + 1
  looped <- if (replaces) value else x
  if (count > 50 + length(x) / cells_per_indexing && is_resident(looped)) {
    .Call(wrap__resident_demote, looped, as_plain(looped))
    state$indexings <- 0
  }
  state$indexed_in <- .Call(wrap__resident_turn)
  value
}
