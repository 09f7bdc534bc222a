# ifelse() for resident matrices. As in base R, a branch that no cell takes is not evaluated, and
# has no say in the result's type.

#' @include matrix-class.R
NULL

# A test nearly always takes both branches within this many cells. The rest of it can then wait, and
# run in one kernel with the branches.
sampled_cells <- 2^16

# Whether some cell of the matrix `test` is true, and whether some cell is false.
branches_taken <- function(test) {
  if (!needs_download(test) || !length(test)) {
    return(.Call(wrap__plain_truths, as_plain(test)))
  }
  among <- function(cells) await(.Call(wrap__truths, native_options("ifelse"), test, cells))
  on_devices <- function() {
    taken <- among(sampled_cells)
    if (all(taken) || length(test) <= sampled_cells) taken else among(length(test))
  }
  run_routed("ifelse", resident_route(list(test)), on_devices(), branches_taken(as_plain(test)))
}

resident_ifelse <- function(test, yes, no) {
  # Small work has no time for the general way.
  plain <- .Call(wrap__resident_plain_form, test)
  if (is.logical(plain) && !is.object(plain)) {
    taken <- .Call(wrap__plain_truths, plain)
  } else if (is_storable(test <- current_form(test))) {
    taken <- branches_taken(test)
  } else {
    return(base::ifelse(as_plain(test), as_plain(yes), as_plain(no)))
  }
  operands <- list(test, if (taken[1L]) yes else NA, if (taken[2L]) no else NA)
  if (!is.object(test) && !any_resident(operands[[2L]], operands[[3L]])) {
    return(base::ifelse(test, operands[[2L]], operands[[3L]]))
  }
  formula <- builtin_formula("ifelse", quote(ifelse(a1, a2, a3)))
  elementwise("ifelse", formula, operands, base::ifelse, 1L, NULL)
}

setGeneric("ifelse")
setMethod("ifelse", "ggmlvk_matrix", resident_ifelse)
setMethod("ifelse", "matrix", resident_ifelse)
