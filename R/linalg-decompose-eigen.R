# Eigenvalues and eigenvectors of a symmetric matrix.

#' @include matrix-class.R
NULL

setMethod("eigen", "ggmlvk_matrix", function(x, symmetric, only.values = FALSE, EISPACK = FALSE) {
  if_small(
    "eigen", list(x), base::eigen(as_plain(x), symmetric, only.values),
    eigen_decomposition(usable(x), symmetric, only.values)
  )
})

# eigen() of a plain or resident `x`. See vector_room() for `kept`.
eigen_decomposition <- function(x, symmetric, only.values = FALSE, kept = NULL) {
  is_told <- !missing(symmetric)
  regular <- all(is_real_matrix(x) && is_square(x), is_flag(only.values)) &&
    (!is_told || is_flag(symmetric))
  on_devices <- function(route) {
    if (!(if (is_told) symmetric else could_be_symmetric(x))) {
      return(declined(no_gpu_code("a matrix that is not symmetric")))
    }
    room <- if (!only.values) vector_room(dim(x), kept)
    if (!ready(list(x))) {
      return(declined(in_main_memory))
    }
    found <- await(.Call(wrap__syevd, native_options("eigen", route), x, room))
    result <- base::eigen(1, only.values = only.values)
    result$values <- require_finite(found, base::eigen)$values
    result["vectors"] <- list(vectors_in(room, found$vectors[[1L]]))
    result
  }
  operation("eigen", list(x = x, only.values = only.values), {
    route <- decomposition_route(x, regular, work_of("eigen", x, if (only.values) 0L else nrow(x)))
    run_routed("eigen", route, on_devices(route), base::eigen(as_plain(x), symmetric, only.values))
  })
}

# Whether `x` passes the test of isSymmetric(), whatever its dimnames. A resident matrix may also
# pass if it is not finite, since that is an error either way.
could_be_symmetric <- function(x) {
  if (!is_resident(x)) {
    return(isSymmetric.matrix(unname(x)))
  }
  flipped <- t(x)
  differs <- x != flipped
  on.exit(discard(flipped, differs))
  if (!isTRUE(any(differs))) {
    return(TRUE)
  }
  tolerance <- 100 * if (is_single(x)) 2^-23 else .Machine$double.eps
  near <- function(mean_size, mean_gap, slack = 1) {
    # all.equal() compares numbers this small by their absolute difference.
    least <- slack * 100 * .Machine$double.eps
    !isTRUE(mean_gap > if (isTRUE(mean_size > least)) slack * tolerance * mean_size else least)
  }
  edge_is_near <- function(i, row = as.double(x[i, ]), column = as.double(x[, i])) {
    apart <- row != column
    near(mean(abs(row[apart])), mean(abs(row - column)[apart]), slack = 8)
  }
  edges <- unique(c(1L, 2L, nrow(x) - 1:0))
  all(vapply(edges, edge_is_near, NA)) && {
    count <- sum(differs)
    near(absolute_sum(x * differs) / count, absolute_sum(difference(x, flipped)) / count)
  }
}

# A difference of integers could overflow.
difference <- function(x, y) if (is.double(x)) x - y else x / 1 - y

# `terms` is a resident matrix that nothing else uses.
absolute_sum <- function(terms) {
  sizes <- abs(terms)
  on.exit(discard(terms, sizes))
  as.double(sum(sizes))
}
