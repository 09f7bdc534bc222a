# Variances, covariances and correlations of resident matrices.

#' Covariances and correlations of resident matrices
#'
#' Methods for [stats::var()], [stats::cov()] and [stats::cor()], with their arguments, dimnames,
#' warnings and errors. Call them without `stats::`, which would pass the methods by.
#'
#' Columns are centred before they are multiplied, so a large mean costs no digits. A constant
#' column has `NA` correlations, with a warning, and every other correlation lies within
#' \[-1, 1\]. Matrices in `"f16"` are worked on in single precision.
#'
#' With `use = "pairwise.complete.obs"`, the sums over each pair's shared rows are matrix products
#' too. A pair for which these would cancel, because its shared rows lie far from a column's mean,
#' is centred and summed again on its own.
#'
#' Kendall's method, and Spearman's with pairwise deletion, run base R's code on the host, and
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

local(for (signature in list(
  c("ggmlvk_matrix", "ANY"), c("ANY", "ggmlvk_matrix"), c("ggmlvk_matrix", "ggmlvk_matrix")
)) {
  where <- topenv()
  setMethod("var", signature, where = where, function(x, y = NULL, na.rm = FALSE, use) {
    if (missing(use)) {
      use <- as_base_r(if (na.rm) "na.or.complete" else "everything")
    }
    covariance("var", x, y, use, "pearson")
  })
  method_for <- function(op) {
    force(op)
    function(x, y = NULL, use = "everything", method = c("pearson", "kendall", "spearman")) {
      covariance(op, x, y, use, as_base_r(match.arg(method)))
    }
  }
  setMethod("cov", signature, where = where, method_for("cov"))
  setMethod("cor", signature, where = where, method_for("cor"))
})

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
  on_the_host <- function(reason) {
    with_host_room(prod(ncol(left), ncol(if (is.null(y)) left else right)), {
      resident_on_host(op, base(as_plain(x), as_plain(y)), like, job$prec, reason)
    })
  }
  operation(op, list(x = x, y = y, use = job$use, method = method), allocating({
    sides <- if (is.null(y)) list(left) else list(left, right)
    reason <- covariance_obstacle(job, sides)
    if (is.null(reason)) device_covariance(job, sides, like, on_the_host) else on_the_host(reason)
  }))
}

# `x` as a matrix, or NULL if it is not numeric.
as_observations <- function(x, arg) {
  if (is.data.frame(x)) {
    x <- as.matrix(x)
  }
  if (is_resident(x)) {
    x
  } else if (is.atomic(x) && (is.numeric(x) || is.logical(x))) {
    as_data_matrix(if (is.matrix(x)) x else as.vector(x), arg)
  }
}

# Why base R has to do the job, or NULL.
covariance_obstacle <- function(job, sides) {
  if (job$method == "kendall") {
    "Kendall's method has no device form"
  } else if (job$method == "spearman" && job$use == "pairwise.complete.obs") {
    "Spearman's method ranks each pair's own rows, which has no device form"
  } else if (any(lengths(sides) == 0L) || nrow(sides[[1L]]) < 2L) {
    "these operands have no device form"
  } else if (!do.call(ready, sides)) {
    "an operand is on the host"
  }
}

# `sides` holds one matrix or two, each with cells.
device_covariance <- function(job, sides, like, on_the_host) {
  started <- .Call(wrap__clock)
  labels <- lapply(rep_len(sides, 2L), colnames)
  sides <- lapply(sides, resident_side, like, working_prec(job$prec), job$method)
  if (job$use %in% c("complete.obs", "na.or.complete")) {
    sides <- complete_rows(sides)
    if (nrow(sides[[1L]]) < 2L) {
      return(on_the_host("there are fewer than two complete rows"))
    }
  }
  if (job$method == "spearman") {
    sides <- lapply(sides, column_ranks)
    on.exit(do.call(discard, sides))
  }
  centred <- lapply(sides, centre_columns)
  on.exit(for (side in centred) discard(side$cells), add = TRUE)
  any_is <- function(kind) any(unlist(lapply(centred, `[`, kind)))
  if (job$use == "all.obs" && any_is("missing")) {
    job$base(cbind(c(1, NA)))
  }
  pairwise <- job$use == "pairwise.complete.obs" && any_is(c("missing", "constant", "infinite"))
  found <- if (pairwise) pairwise_covariance(job, sides, centred) else full_covariance(job, centred)
  result <- found$result
  dimnames(result) <- if (any(lengths(labels))) labels
  report_steps(job$op, result, started)
  if (found$zero_deviation) {
    warn(gettext("the standard deviation is zero", domain = "stats"))
  }
  result
}

resident_side <- function(x, like, prec, method) {
  if (isS4(x)) {
    return(as_gpu_matrix(x, prec = prec))
  }
  host_resident(if (prec == "f64") x else before_rounding(x, method), like, prec, strict = TRUE)
}

# A plain matrix with the covariances of `x` that rounding to single precision will not spoil.
before_rounding <- function(x, method) {
  if (method == "spearman") {
    return(apply(x, 2L, rank, na.last = "keep"))
  }
  centre <- colMeans(replace(x, !is.finite(x), NA), na.rm = TRUE)
  x - rep(replace(centre, !is.finite(centre), 0), each = nrow(x))
}

complete_rows <- function(sides) {
  gaps <- lapply(Filter(anyNA, sides), function(x) {
    missing <- is.na(x)
    on.exit(discard(missing))
    rowSums(missing)
  })
  if (!length(gaps)) {
    return(sides)
  }
  kept <- which(Reduce(`+`, gaps) == 0)
  lapply(sides, function(x) x[kept, , drop = FALSE])
}

# The `cells` of `x` less their column's mean, in each column's own `unit`, with 0 for those that
# are missing. The units are powers of two that keep squares in range. For each column it also has
# the `count` of values, and whether some are `missing` or `infinite`, or all `constant`.
centre_columns <- function(x) {
  extent <- column_tallies(x, "range", 3L)
  seen <- function(bits) bitwAnd(as.integer(extent[, 3L]), bits) > 0L
  infinite <- seen(2L + 4L)
  constant <- extent[, 1L] == extent[, 2L] & !infinite
  means <- column_tallies(x, "mean", 3L, skip_na = TRUE)
  count <- means[, 3L]
  # A mean need not come out as exactly the value that it averages.
  centre <- ifelse(constant, extent[, 1L], means[, 1L])
  limit <- if (is_single(x)) 120 else 1000
  unit <- 2^pmax(pmin(round(log2(pmax(extent[, 2L] - extent[, 1L], 0))), limit), -limit)
  less <- function(drift) {
    by_formula(
      "centre", quote(ifelse(is.na(a1), 0, `*`(a1 - a2, a3) - a4)),
      x, per_column(centre), per_column(1 / unit), per_column(drift)
    )
  }
  cells <- less(numeric(ncol(x)))
  # What rounding took from a mean matters only if that mean is far larger than the spread.
  drift <- column_tallies(cells, "sum", 1L)[, 1L] / count
  if (any(count * drift^2 > rounding_unit(x), na.rm = TRUE)) {
    discard(cells)
    cells <- less(drift)
  }
  list(
    cells = cells, unit = unit, count = count, missing = seen(8L + 16L), infinite = infinite,
    constant = constant
  )
}

# A row for each column of `x`: see reduce_on_devices().
column_tallies <- function(x, reduction, columns, skip_na = FALSE) {
  require_devices(x)
  matrix(reduce_on_devices("cov", x, reduction, 2L, skip_na, columns), ncol(x))
}

column_norms <- function(x) sqrt(rowSums(column_tallies(x, "squares", 2L)))

# The products of two sides' columns, which for one side is symmetric.
side_products <- function(sides) crossprod(sides[[1L]], if (length(sides) > 1L) sides[[2L]])

# Every pair of columns shares all its rows.
full_covariance <- function(job, centred) {
  correlates <- job$op == "cor"
  factors <- lapply(centred, function(side) {
    factor <- if (correlates) column_norms(side$cells) else side$unit
    cbind(factor, side$missing | correlates & side$constant)
  })
  sums <- side_products(lapply(centred, `[[`, "cells"))
  on.exit(discard(sums))
  result <- by_kernel(
    "if (correlates != 0 && symmetric != 0 && i == j) return 1;
     if (left(i, 1) != 0 || right(j, 1) != 0) return NA_REAL;
     if (correlates == 0) return sums(i, j) / freedom * left(i, 0) * right(j, 0);
     real r = sums(i, j) / (left(i, 0) * right(j, 0));
     return r > 1 ? 1 : r < -1 ? -1 : r;",
    job$prec,
    sums = sums, left = factors[[1L]], right = factors[[length(factors)]], correlates = correlates,
    symmetric = length(centred) == 1L, freedom = nrow(centred[[1L]]$cells) - 1
  )
  list(result = result, zero_deviation = correlates && meets_constant(centred))
}

# Whether base R divides by a constant column's deviation. It passes over the diagonal, and over
# the pairs with a missing value, except in one matrix where that is in the earlier column.
meets_constant <- function(centred) {
  whole <- lapply(centred, function(side) !side$missing)
  flat <- lapply(centred, function(side) side$constant & !side$missing)
  if (length(centred) == 1L) {
    return(any(flat[[1L]]) && any(whole[[1L]][-1L]))
  }
  any(unlist(flat)) && all(vapply(whole, any, NA))
}
