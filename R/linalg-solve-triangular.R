# Triangular systems with a resident operand.

#' @include matrix-class.R
NULL

# nolint start: object_name_linter. The arguments are base R's.
resident_backsolve <- function(r, x, k = ncol(r), upper.tri = TRUE, transpose = FALSE, ...) {
  if (!is_resident_matrix(r)) r <- matrix_operand(r, "r")
  triangle_method("backsolve", r, x, k, upper.tri, transpose)
}

resident_forwardsolve <- function(l, x, k = ncol(l), upper.tri = FALSE, transpose = FALSE) {
  if (!is_resident_matrix(l)) l <- matrix_operand(l, "l")
  triangle_method("forwardsolve", l, x, k, upper.tri, transpose)
}

# The default that the methods package supplies takes `ncol(r)` before `r` is a matrix.
setMethod("backsolve", c("ANY", "ANY"), function(r, x, k = ncol(r), upper.tri = TRUE,
                                                 transpose = FALSE, ...) {
  r <- as.matrix(r)
  base::backsolve(r, x, k, upper.tri, transpose, ...)
})
# nolint end

#' @rdname ggmlvk_matrix-solve
setMethod("backsolve", c("ggmlvk_matrix", "ANY"), resident_backsolve)

#' @rdname ggmlvk_matrix-solve
setMethod("forwardsolve", c("ggmlvk_matrix", "ANY"), resident_forwardsolve)

local(for (signature in resident_signatures[-1L]) {
  setMethod("backsolve", signature, resident_backsolve, where = topenv())
  setMethod("forwardsolve", signature, resident_forwardsolve, where = topenv())
})

triangle_method <- function(op, r, x, k, upper, transpose) {
  if_small(
    op, list(r, x), base::backsolve(as_plain(r), as_plain(x), k, upper, transpose),
    solve_triangle(op, usable(r), x, k, upper, transpose),
    stays = is_resident(r) && is_resident(x)
  )
}

solve_triangle <- function(op, r, x, k, upper, transpose, route = NULL) {
  drops <- !is.matrix(x)
  x <- solve_operand(x, "x")
  given <- shape_as_matrix(x)
  count <- leading_count(k, min(dim(r), given[1L]))
  form <- lapply(list(upper = upper, transposed = transpose), as.logical)
  regular <- !is.na(count) && given[2L] > 0L && all(vapply(form, is_flag, NA))
  args <- list(r = r, x = x, k = k, upper.tri = upper, transpose = transpose)
  operation(op, args, {
    solution <- run_solver(
      op, list(r, x), regular, c(count, given[2L]),
      start = function(options, result) {
        .Call(wrap__trsm, options, r, c(form, size = count), x, result)
      },
      in_base_r = base::backsolve(as_plain(r), as_plain(x), k, upper, transpose),
      bad_pivot = function(number) abort_like(base::backsolve(0, 0), "1", number), route = route
    )
    if (drops) drop(solution) else solution
  })
}
