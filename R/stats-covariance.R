# Variances, covariances and correlations of resident matrices.

#' @include ops-declare.R
NULL

#' Covariances and correlations of resident matrices
#'
#' These methods for [resident][ggmlvk-package] matrices, those from [as_gpu_matrix()], have the
#' arguments, dimnames, warnings and errors of [stats::var()], [stats::cov()] and [stats::cor()].
#' Write `cor(x)` and not `stats::cor(x)`, which does not find these methods.
#'
#' Columns are centred before they are multiplied, so a large mean loses no accuracy. A constant
#' column has `NA` correlations, with a warning, and every other correlation lies within
#' \[-1, 1\]. Matrices in `"f16"` are worked on in single precision.
#'
#' With `use = "pairwise.complete.obs"`, the sums over the rows that each pair of columns shares are
#' also computed as matrix products. That would lose accuracy for a pair whose shared rows lie far
#' from a column's mean, so such a pair is centred and summed again on its own.
#'
#' Kendall's method, and Spearman's with pairwise deletion, count in whole numbers on one GPU, so
#' their sums are exact. Columns in the same order have a correlation of exactly 1, which base R's
#' rounding sometimes misses. The time for Kendall's method grows with the square of the number of
#' rows. It takes up to 2^23 rows, and pairwise Spearman up to 2^21. With more, base R's code runs
#' on the CPU, and [ggml_vulkan_report()] says so.
#'
#' One operand must be resident. The other may be a plain matrix, vector or data frame.
#'
#' @return A resident matrix with a row for each column of `x`, and a column for each of `y`.
#' @examples
#' x <- as_gpu_matrix(airquality[1:4])
#' as.matrix(cor(x, use = "pairwise.complete.obs"))
#' as.matrix(cor(x, use = "complete.obs", method = "spearman"))
#' as.matrix(cor(x, use = "pairwise.complete.obs", method = "kendall"))
#' as.matrix(var(x, airquality$Month, na.rm = TRUE))
#' @name ggmlvk_matrix-covariance
#' @evalRd method_aliases("var", "cov", "cor")
#' @importFrom stats var cov cor
NULL

declare_covariance <- function(name, options, operands, more_left = NULL, ...) {
  declare_op(
    paste0("stats::", name), c("x", "y", "use", options), operands, stays = any, ...,
    for_plain = list(left_to_r = c(
      "fewer than 32 rows, or no operand with 8 columns", "infinite values, unless they are ranked",
      "missing values, unless `use` leaves them out", more_left
    )),
    proof = function() {
      x <- matrix(uneven_values(490), 35L)
      gaps <- replace(x, c(5L, 67L, 300L), NA)
      list(
        list(x = x), list(x = x[, 1:9], y = x + 1), list(x = gaps, use = "complete.obs"),
        list(x = gaps, use = "pairwise"), list(x = x + 1, y = gaps[, 1:3], use = "pairwise")
      )
    },
    convert = function(job) {
      for (name in operand_names(job)) job[[name]] <- as_observations(job[[name]], name)
    },
    marks = function(x, y = NULL) {
      if (is.null(y)) y <- x
      if (is.null(c(dim(x), dim(y)))) list(dim = NULL) else labelled(colnames(x), colnames(y))
    },
    errors = list(missing = function() as_base_r(stats::var(cbind(c(1, NA)), use = "all.obs")))
  )
}

# nolint start: object_usage_linter. The checks' names are selftest_data()'s.
declare_covariance(
  "cor", "method", c("y", "x"),
  c("a constant column, unless `use` is pairwise", "Kendall's method, or pairwise Spearman"),
  left_to_r = c(
    "two vectors, except by Kendall's method", "Kendall's method above 2^23 rows",
    "pairwise Spearman above 2^21 rows"
  ),
  checks = list(products = checks_of(
    cor(x, method = "kendall"), cor(gaps, use = "pairwise", method = "spearman"), roundoffs = 8
  ))
)
# nolint end
declare_covariance(
  "cov", "method", c("y", "x"), "Kendall's method",
  left_to_r = c("two vectors, except by Kendall's method", "Kendall's method above 2^23 rows")
)
# sd() would lead to this one.
declare_covariance("var", "na.rm", c("x", "y"), leads = FALSE, left_to_r = "one vector, or two")

# Numbers of any class or shape as an operand. Anything else is left for base R's error.
as_observations <- function(x, arg) {
  if (is.data.frame(x)) {
    x <- as.matrix(x)
  }
  is_plain <- !is_resident(x) && is.atomic(x) && (is.numeric(x) || is.logical(x))
  if (is_plain) as_operand(if (is.matrix(x)) x else as.vector(x), arg) else x
}
