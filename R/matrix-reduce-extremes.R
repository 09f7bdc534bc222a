# Finds where the extremes of a resident matrix lie.

#' @include matrix-class.R
NULL

#' @rawNamespace export(which.max, which.min, max.col)
#' @rawNamespace exportMethods(which.max, which.min, max.col)
NULL

setGeneric("which.max")
setGeneric("which.min")
setGeneric("max.col")

first_extreme <- function(op, x, base_function) {
  on_devices <- function() {
    candidates <- extremes(op, x)
    best <- candidates[base_function(candidates)]
    if (!length(best)) {
      return(integer())
    }
    hits <- x == best
    on.exit(discard(hits))
    if (ready(list(hits))) as_positions(find_cells(op, hits)[1L], x) else declined(in_main_memory)
  }
  if_small(op, list(x), base_function(as_plain(x)), {
    x <- current_form(x)
    operation(op, list(x = x), {
      run_routed(op, reduction_route(x), on_devices(), base_function(as_plain(x)))
    })
  })
}

setMethod("which.max", "ggmlvk_matrix", function(x) first_extreme("which.max", x, base::which.max))
setMethod("which.min", "ggmlvk_matrix", function(x) first_extreme("which.min", x, base::which.min))

# nolint start: object_name_linter. The arguments are base R's.
setMethod("max.col", "ggmlvk_matrix", function(m, ties.method = c("random", "first", "last")) {
  if_small(
    "max.col", list(m), base::max.col(as_plain(m), ties.method),
    row_argmax(current_form(m), as_base_r(match.arg(ties.method)))
  )
})
# nolint end

row_argmax <- function(x, ties) {
  on_devices <- function() {
    found <- new_result(nrow(x))
    await(.Call(wrap__row_argmax, native_options("max.col", with_operands), x, ties, found))
    # Base R breaks the ties, so that it draws the same random numbers as for the whole matrix.
    tied <- base::which(found == 0)
    if (length(tied)) {
      found[tied] <- base::max.col(result_of(take_grid("max.col", x, list(tied, NULL))), ties)
    }
    as.integer(found)
  }
  is_wide <- ncol(x) > .Call(wrap__max_argmax_columns)
  route <- if (is_wide) host_route(no_gpu_code("so many columns")) else reduction_route(x)
  operation("max.col", list(m = x, ties.method = ties), {
    run_routed("max.col", c(route, optional = TRUE), on_devices(), base::max.col(as_plain(x), ties))
  })
}
