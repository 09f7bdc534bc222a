# The Cholesky factor of a resident matrix, and the inverse from it.

#' @include matrix-class.R
NULL

#' @rdname ggmlvk_matrix-solve
#' @export
chol.ggmlvk_matrix <- function(x, pivot = FALSE, ...) {
  if_small(
    "chol", list(x), chol.default(as_plain(x), pivot, ...), cholesky(usable(x), pivot, ...),
    stays = !isTRUE(as.logical(pivot)[1L])
  )
}

cholesky <- function(x, pivot, ..., route = NULL) {
  operation("chol", list(x = x, pivot = pivot), {
    if (isTRUE(as.logical(pivot)[1L])) {
      run_routed("chol", host_route("`pivot` is TRUE"), on_host = chol(as_plain(x), pivot, ...))
    } else {
      factor <- run_solver(
        "chol", list(x), is_square(x) && isFALSE(as.logical(pivot)), dim(x), dimnames(x),
        start = function(options, result) .Call(wrap__potrf, options, x, result),
        in_base_r = chol(as_plain(x), pivot, ...),
        bad_pivot = function(number) abort_like(chol(-1), "1", number), route = route
      )
      extras <- extras_of(x)
      if (length(extras)) factor <- .Call(wrap__stand_in_release, factor)
      with_extras(factor, extras, plain_too = !is.null(route))
    }
  })
}

#' @rdname ggmlvk_matrix-solve
setMethod("chol2inv", "ggmlvk_matrix", function(x, size = NCOL(x), ...) {
  if_small(
    "chol2inv", list(x), base::chol2inv(as_plain(x), size, ...),
    cholesky_inverse(usable(x), size, ...)
  )
})

cholesky_inverse <- function(x, size, ..., route = NULL) {
  count <- leading_count(size, min(dim(x)))
  operation("chol2inv", list(x = x, size = size), run_solver(
    "chol2inv", list(x), !is.na(count) && !...length(), c(count, count),
    start = function(options, result) .Call(wrap__potri, options, x, count, result),
    in_base_r = base::chol2inv(as_plain(x), size, ...),
    bad_pivot = function(number) abort_like(base::chol2inv(matrix(0)), "1", number), route = route
  ))
}
