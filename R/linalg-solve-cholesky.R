# The Cholesky factor, and the inverse from it.

#' @include ops-declare.R
NULL

# nolint start: object_usage_linter. The checks' names are selftest_data()'s.
declare_op(
  "base::chol", c("x", "pivot"), default = "chol.default", methods = "S3", stays = all,
  left_to_r = c("`pivot = TRUE`", "missing or infinite values"),
  checks = list(solvers = checks_of(chol(spd), roundoffs = 128)),
  marks = function(x) marks_like(x),
  errors = list(indefinite = function(figure) pivot_error(chol.default(-1), figure)),
  convert = function(job, pivot = FALSE) job$.stays <- isFALSE(pivot)
)

declare_op(
  "base::chol2inv", c("x", "size"), stays = all, left_to_r = "missing or infinite values",
  checks = list(solvers = checks_of(chol2inv(u), roundoffs = 128)),
  errors = list(singular = function(figure) pivot_error(base::chol2inv(matrix(0)), figure))
)
# nolint end
