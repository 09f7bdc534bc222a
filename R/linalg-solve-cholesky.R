# The Cholesky factor of a resident matrix, and the inverse from it.

#' @include matrix-class.R
NULL

#' @rdname ggmlvk_matrix-solve
#' @export
chol.ggmlvk_matrix <- function(x, pivot = FALSE, ...) {
  operation("chol", list(x = x, pivot = pivot), {
    if (isTRUE(as.logical(pivot)[1L])) {
      # The result stays plain, since a resident matrix cannot carry its pivot and rank.
      run_routed("chol", host_route("`pivot` is TRUE"), on_host = chol(as.matrix(x), pivot, ...))
    } else {
      run_solver(
        "chol", list(x), is_square(x) && isFALSE(as.logical(pivot)), dim(x), dimnames(x),
        start = function(options, result) .Call(wrap__potrf, options, x, result),
        in_base_r = chol(as.matrix(x), pivot, ...),
        bad_pivot = function(number) abort_like(chol(-1), "1", number)
      )
    }
  })
}

#' @rdname ggmlvk_matrix-solve
setMethod("chol2inv", "ggmlvk_matrix", function(x, size = NCOL(x), ...) {
  count <- leading_count(size, min(dim(x)))
  operation("chol2inv", list(x = x, size = size), run_solver(
    "chol2inv", list(x), !is.na(count) && !...length(), c(count, count),
    start = function(options, result) .Call(wrap__potri, options, x, count, result),
    in_base_r = base::chol2inv(as.matrix(x), size, ...),
    bad_pivot = function(number) abort_like(base::chol2inv(matrix(0)), "1", number)
  ))
})
