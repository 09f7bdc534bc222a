# Eigenvalues and eigenvectors of a symmetric matrix.

#' @include ops-declare.R
NULL

declare_op(
  "base::eigen", c("x", "symmetric", "only.values"), spills = TRUE,
  left_to_r = "a matrix that is not symmetric",
  checks = list(solvers = checks_of(
    with(eigen(spd, TRUE), vectors %*% (values * t(vectors))), # nolint: object_usage_linter.
    roundoffs = 512
  )),
  run = function(job) {
    # R's own test of symmetry takes longer than the decomposition does.
    if_symmetric <- function(x) {
      if (!could_be_symmetric(x)) {
        declined(no_gpu_code("a matrix that is not symmetric"))
      } else if (ready(list(x))) {
        start_job(job, x = x)
      } else {
        declined(in_main_memory)
      }
    }
    if (!is.null(job$symmetric)) {
      start_job(job)
    } else if (is_resident(job$x)) {
      if_symmetric(job$x)
    } else {
      on_resident_copy(job, if_symmetric)
    }
  },
  value = function(values, vectors = NULL) {
    result <- base::eigen(1, only.values = is.null(vectors))
    result[] <- list(values, vectors)
    result
  }
)

# Whether the resident matrix `x` passes the test of isSymmetric(), whatever its dimnames. It may
# also pass if it is not finite, since that is an error either way.
could_be_symmetric <- function(x) {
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
