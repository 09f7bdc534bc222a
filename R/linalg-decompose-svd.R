# The singular value decomposition.

#' @include ops-declare.R
NULL

declare_op(
  "base::svd", c("x", "nu", "nv"), spills = TRUE,
  value = function(values, u = NULL, v = NULL) Filter(length, list(d = values, u = u, v = v))
)

declare_op(
  "base::La.svd", c("x", "nu", "nv"), spills = TRUE,
  checks = list(solvers = checks_of(
    with(La.svd(x), u %*% (d * vt)), # nolint: object_usage_linter.
    roundoffs = 512
  )),
  value = function(values, u = NULL, v = NULL) Filter(length, list(d = values, u = u, vt = v))
)

# The generics have base R's defaults, which name two of base R's local variables. They never
# evaluate them, but R CMD check looks for them.
utils::globalVariables(c("n", "p"))
