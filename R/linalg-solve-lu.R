# General systems and determinants.

#' @include ops-declare.R
NULL

# Base R dispatches on `a` alone, and so would miss a plain `a` with a resident `b`.
declare_op(
  "base::solve", c("a", "b", "tol"), c("a", "b"), "solve.default", c("S3", "S4"), stays = all,
  left_to_r = c("missing or infinite values in `a`", "rarely, pivots that grow very large"),
  checks = list(solvers = checks_of(
    solve(shuffled, rhs), solve(shuffled, rhs[, 1]), # nolint: object_usage_linter.
    roundoffs = 128
  )),
  convert = function(job) as_system(job),
  marks = function(a, b) {
    if (missing(b)) {
      labelled(colnames(a), rownames(a))
    } else if (is.matrix(b)) {
      labelled(colnames(a), colnames(b))
    } else {
      list(dim = NULL, names = colnames(a))
    }
  },
  errors = list(
    singular = function(figure) pivot_error(solve.default(0), figure),
    ill_conditioned = function(figure) {
      abort_like(solve.default(diag(c(1, 0.125)), tol = 1), "0.125", sprintf("%g", figure))
    }
  )
)

declare_op(
  "base::determinant", c("x", "logarithm"), default = "determinant.matrix", methods = "S3",
  left_to_r = "missing or infinite values",
  value = function(diagonal, pivots, logarithm = TRUE) {
    swaps <- sum(pivots != seq_along(diagonal))
    singular <- any(diagonal == 0)
    modulus <- if (logarithm) sum(log(abs(diagonal))) else if (singular) 0 else prod(abs(diagonal))
    sign <- if (singular || (swaps + sum(diagonal < 0)) %% 2L == 0L) 1L else -1L
    modulus <- structure(modulus, logarithm = isTRUE(logarithm))
    structure(list(modulus = modulus, sign = sign), class = "det")
  }
)
