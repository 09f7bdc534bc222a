# General systems and determinants with a resident operand.

#' @include matrix-class.R
NULL

#' @rdname ggmlvk_matrix-solve
#' @method solve ggmlvk_matrix
#' @export
solve.ggmlvk_matrix <- function(a, b, tol, ...) {
  inverts <- missing(b)
  limit <- if (missing(tol)) .Machine$double.eps else tol
  if_small(
    "solve", if (inverts) list(a) else list(a, b),
    if (inverts) solve.default(as_plain(a), tol = limit, ...) else
      solve.default(as_plain(a), as_plain(b), limit, ...),
    resident_solve(a, b, tol, ...), stays = is_resident(a) && (inverts || is_resident(b))
  )
}

resident_solve <- function(a, b, tol, ...) {
  operands <- list(a = matrix_operand(a, "a"))
  if (!missing(b)) {
    operands$b <- solve_operand(b, "b")
  }
  if (missing(tol)) {
    tol <- if (highest_prec(operands) == "f64") .Machine$double.eps else 2^-23
  }
  operation("solve", c(operands, list(tol = tol)), solve_system(operands, tol, ...))
}

# `operands` holds `a`, and `b` unless the inverse is wanted.
solve_system <- function(operands, tol, ..., route = NULL) {
  a <- operands$a
  b <- operands$b
  given <- shape_as_matrix(if (is.null(b)) a else b)
  is_vector <- !is.null(b) && length(dim(b)) != 2L
  labels <- list(colnames(a), if (is.null(b)) rownames(a) else if (!is_vector) colnames(b))
  regular <- all(is_square(a), given[1L] == nrow(a), given[2L] > 0L, is_number(tol))
  x <- run_solver(
    "solve", operands, regular, given[c(TRUE, !is_vector)], if (any(lengths(labels))) labels,
    start = function(options, result) .Call(wrap__gesv, options, a, b, as.double(tol), result),
    in_base_r = do.call(solve.default, c(lapply(operands, as_plain), list(tol = tol, ...))),
    bad_pivot = function(number) abort_like(solve.default(0), "1", number), route = route
  )
  if (is_vector) {
    names(x) <- colnames(a)
  }
  x
}

# Base R dispatches on `a` alone, and so would miss a plain `a` with a resident `b`.
local(for (signature in c(resident_signatures, signatures_with_matrix[1L])) {
  setMethod("solve", signature, where = topenv(), function(a, b, ...) solve_method(a, b, ...))
})

solve_method <- function(a, b, ...) {
  if (is.object(a) && !is_resident(a) && !is.data.frame(a)) {
    run_routed("solve", host_route("`a` has its own method"), on_host = solve(a, own_plain(b), ...))
  } else if (is_unasked(a) && !missing(b) && inherits(b, "Matrix")) {
    run_routed("solve", host_route("`b` has its own method"), on_host = solve(own_plain(a), b, ...))
  } else {
    solve.ggmlvk_matrix(a, b, ...)
  }
}

#' @rdname ggmlvk_matrix-solve
#' @export
determinant.ggmlvk_matrix <- function(x, logarithm = TRUE, ...) {
  if_small(
    "determinant", list(x), determinant(as_plain(x), logarithm, ...),
    lu_determinant(usable(x), logarithm, ...)
  )
}

lu_determinant <- function(x, logarithm, ..., route = NULL) {
  on_devices <- function(route, in_logs) {
    lu <- await(.Call(wrap__getrf, native_options("determinant", route), x))
    if (lu$outcome == "factored") as_determinant(lu, in_logs) else declined(not_finite_reason)
  }
  operation("determinant", list(x = x, logarithm = logarithm), {
    in_logs <- as.logical(logarithm)
    route <- solver_route(list(x), is_square(x) && is_flag(in_logs), route)
    run_routed(
      "determinant", route, on_devices(route, in_logs), determinant(as_plain(x), logarithm, ...)
    )
  })
}

as_determinant <- function(lu, logarithm) {
  factors <- lu$diagonal
  swaps <- sum(lu$pivots != seq_along(factors))
  singular <- any(factors == 0)
  modulus <- if (logarithm) sum(log(abs(factors))) else if (singular) 0 else prod(abs(factors))
  sign <- if (singular || (swaps + sum(factors < 0)) %% 2L == 0L) 1L else -1L
  structure(list(modulus = structure(modulus, logarithm = logarithm), sign = sign), class = "det")
}
