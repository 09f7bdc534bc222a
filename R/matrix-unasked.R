# Makes a resident matrix plain where it would only be in the way of an accelerated script, which
# never asked for one.

keeps_results <- function() !is.null(state$masks) && state$masks$mode == "resident"

is_unasked <- function(x) is_resident_matrix(x) && is.null(home_of(x)) && keeps_results()

# A small result, which R's own code works on far sooner than the package's methods do.
plain_if_small <- function(x) {
  if (is_unasked(x) && is_small_work(list(x))) own_plain(x) else x
}

# Makes `x` plain wherever it is held.
demote <- function(x) .Call(wrap__resident_demote, x, as_plain(x))

# One indexing takes as long as fetching about this many cells, and working on them on the host.
cells_per_indexing <- 2e4

# The `value` of an indexing of `x`, which is the changed matrix if it `replaces` cells. That takes
# a thousand times as long as it does on a plain matrix. So a matrix that is indexed again and
# again, with no other work on the devices between, becomes plain.
indexing <- function(x, value, replaces = FALSE) {
  if (is.null(state$masks) || !is_unasked(x)) {
    return(value)
  }
  count <- if (identical(state$indexed_in, .Call(wrap__resident_turn))) state$indexings else 0
  force(value)
  state$indexings <- count + 1
  looped <- if (replaces) value else x
  if (count > 50 + length(x) / cells_per_indexing && is_resident(looped)) {
    demote(looped)
    state$indexings <- 0
  }
  state$indexed_in <- .Call(wrap__resident_turn)
  plain_if_small(value)
}

# model.frame() asks this of each variable, and a fitted model keeps that frame, whoever fits it.
#' @importFrom stats makepredictcall
#' @export
makepredictcall.ggmlvk_matrix <- function(var, call) {
  if (keeps_results() && is_resident_matrix(var)) {
    demote(var)
  }
  makepredictcall(own_plain(var), call)
}
