# Variances, covariances and correlations of resident matrices.

#' @include matrix-class.R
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
#' Kendall's method, and Spearman's with pairwise deletion, run base R's code on the CPU, and
#' [ggml_vulkan_report()] says so.
#'
#' @param x,y Matrices with a row for each observation, at least one of which is resident. The
#'   other may be a plain matrix, vector or data frame, and `y` may be `NULL`.
#' @param na.rm,use,method As in [stats::cor()].
#' @return A resident matrix with a row for each column of `x`, and a column for each of `y`.
#' @examples
#' x <- as_gpu_matrix(airquality[1:4])
#' as.matrix(cor(x, use = "pairwise.complete.obs"))
#' as.matrix(cor(x, use = "complete.obs", method = "spearman"))
#' as.matrix(var(x, airquality$Month, na.rm = TRUE))
#' @name ggmlvk_matrix-covariance
#' @aliases var cov cor
#' @aliases var,ggmlvk_matrix,ANY-method var,ANY,ggmlvk_matrix-method
#' @aliases var,ggmlvk_matrix,ggmlvk_matrix-method
#' @aliases cov,ggmlvk_matrix,ANY-method cov,ANY,ggmlvk_matrix-method
#' @aliases cov,ggmlvk_matrix,ggmlvk_matrix-method
#' @aliases cor,ggmlvk_matrix,ANY-method cor,ANY,ggmlvk_matrix-method
#' @aliases cor,ggmlvk_matrix,ggmlvk_matrix-method
#' @importFrom stats var cov cor
#' @exportMethod var cov cor
NULL

local(for (signature in resident_signatures) {
  where <- topenv()
  setMethod("var", signature, where = where, function(x, y = NULL, na.rm = FALSE, use) {
    if (missing(use)) {
      use <- as_base_r(if (na.rm) "na.or.complete" else "everything")
    }
    if_small(
      "var", list(x, y), stats::var(as_plain(x), as_plain(y), use = use),
      covariance("var", usable(x), usable(y), use, "pearson"), column_pairs(x, y)
    )
  })
  method_for <- function(op) {
    base <- get(op, asNamespace("stats"))
    function(x, y = NULL, use = "everything", method = c("pearson", "kendall", "spearman")) {
      if_small(
        op, list(x, y), base(as_plain(x), as_plain(y), use, method),
        covariance(op, usable(x), usable(y), use, as_base_r(match.arg(method))), column_pairs(x, y)
      )
    }
  }
  setMethod("cov", signature, where = where, method_for("cov"))
  setMethod("cor", signature, where = where, method_for("cor"))
})

column_pairs <- function(x, y) extent_of(x, 2L) * extent_of(if (is.null(y)) x else y, 2L)

covariance <- function(op, x, y, use, method) {
  base <- function(x, y = NULL) {
    as_base_r(switch(op,
      var = stats::var(x, y, use = use),
      cov = stats::cov(x, y, use, method),
      cor = stats::cor(x, y, use, method)
    ))
  }
  # Base R raises its errors for these, without the data having to come to the host.
  base(matrix(1:4, 2L))
  left <- as_observations(x, "x")
  right <- as_observations(y, "y")
  if (!is.null(left) && !is.null(right) && nrow(left) != nrow(right)) {
    base(cbind(1:2), cbind(1:3))
  }
  uses <- c("all.obs", "complete.obs", "pairwise.complete.obs", "everything", "na.or.complete")
  like <- if (is_resident(x)) x else y
  job <- list(
    op = op, use = uses[pmatch(use[1L], uses)], method = method, base = base,
    prec = highest_prec(Filter(is_resident, list(x, y)))
  )
  sides <- if (is.null(y)) list(left) else list(left, right)
  cells <- prod(ncol(left), ncol(sides[[length(sides)]]))
  operation(op, list(x = x, y = y, use = job$use, method = method), run_routed(
    op, resident_route(sides, covariance_obstacle(job, sides), cells),
    device_covariance(job, left, right, like),
    with_host_room(cells, base(as_plain(x), as_plain(y))), like, job$prec
  ))
}

# `x` as a matrix, or NULL if it is not numeric.
as_observations <- function(x, arg) {
  if (is.data.frame(x)) {
    x <- as.matrix(x)
  }
  if (is_resident(x)) {
    x
  } else if (is.atomic(x) && (is.numeric(x) || is.logical(x))) {
    as_matrix_operand(if (is.matrix(x)) x else as.vector(x), arg)
  }
}

# Why base R has to do the job, or NULL. `sides` holds one matrix or two.
covariance_obstacle <- function(job, sides) {
  if (job$method == "kendall") {
    no_gpu_code("Kendall's method")
  } else if (job$method == "spearman" && job$use == "pairwise.complete.obs") {
    no_gpu_code("Spearman's method on each pair's own rows")
  } else if (any(lengths(sides) == 0L) || nrow(sides[[1L]]) < 2L) {
    no_gpu_code("these operands")
  }
}

device_covariance <- function(job, x, y, like) {
  wanted <- list(use = job$use, correlates = job$op == "cor", ranks = job$method == "spearman")
  found <- await(.Call(wrap__covariance, native_options(job$op, with_operands), x, y, wanted))
  if (found$outcome == "too_few_rows") {
    return(declined("there are fewer than two complete rows"))
  }
  if (found$outcome == "has_missing") {
    # This raises base R's error.
    job$base(cbind(c(1, NA)))
  }
  if (found$zero_deviation) {
    warn(gettext("the standard deviation is zero", domain = "stats"))
  }
  y <- if (is.null(y)) x else y
  labels <- list(colnames(x), colnames(y))
  labels <- if (any(lengths(labels))) labels
  new_resident(found$values, like, c(ncol(x), ncol(y)), labels, prec = job$prec)
}
