# Triangular systems.

#' @include ops-declare.R
NULL

declare_triangular <- function(name, triangle, checks = NULL) {
  declare_op(
    name, c(triangle, "x", "k", "upper.tri", "transpose"), c(triangle, "x"), stays = all,
    checks = checks, convert = function(job) as_system(job),
    marks = function(job) if (!is.matrix(job$.frame$x) && any(job$.shape == 1L)) list(dim = NULL),
    errors = list(singular = function(figure) pivot_error(base::backsolve(0, 0), figure))
  )
}

declare_triangular("base::backsolve", "r", list(
  solvers = checks_of(backsolve(u, rhs), roundoffs = 128) # nolint: object_usage_linter.
))
declare_triangular("base::forwardsolve", "l")

# The default that the methods package supplies takes `ncol(r)` before `r` is a matrix.
# nolint start: object_name_linter. The arguments are base R's.
setMethod("backsolve", c("ANY", "ANY"), function(r, x, k = ncol(r), upper.tri = TRUE,
                                                 transpose = FALSE, ...) {
  r <- as.matrix(r)
  base::backsolve(r, x, k, upper.tri, transpose, ...)
})
# nolint end
