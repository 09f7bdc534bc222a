# The device's part of many fits. It works on an orthonormal basis of the design, found here.

#' @include ops-declare.R
NULL

# The normal equations lose as many digits as a pivot is smaller than their trace.
least_pivot <- 1e-6
# A term is aliased, or is not, beyond doubt if it is this many times as far from the tolerance.
alias_margin <- 100

declare_op(
  "ggmlvk::fits_on_basis",
  c("basis", "terms", "y", "weights", "offset", "each", "law", "theta", "by_row"),
  c("basis", "y"), methods = NULL, leads = FALSE
)

# The results of `count` fits of which nothing is known. The `variances` are those of the
# coefficients for a dispersion of 1, and `pearson` is the sum of the squared Pearson residuals.
unknown_fits <- function(terms, count) {
  by_term <- with_host_room(3 * terms * count, matrix(NA_real_, terms, count))
  none <- rep(NA_real_, count)
  list(coefficients = by_term, variances = by_term, deviance = none, df = none, pearson = none)
}

# Fits on the design `x` as one step of the `job`, in the form of unknown_fits(), or declined().
# Those that the device cannot vouch for stay unknown, and the report says that they went to the
# `fitter`. That finds aliased terms by qr() with this `tolerance`.
device_fits <- function(job, x, tolerance, fitter, ..., each = NULL) {
  decomposed <- function(tol) without_preload(base::qr.default(x, tol))
  parts <- decomposed(tolerance * alias_margin)
  kept <- parts$pivot[seq_len(parts$rank)]
  if (parts$rank < ncol(x)) {
    strict <- decomposed(tolerance / alias_margin)
    if (!parts$rank || !identical(strict$pivot[seq_len(strict$rank)], kept)) {
      return(declined("it is doubtful which terms of the design are aliased"))
    }
  }
  shared <- seq_along(kept)
  triangle <- base::qr.R(parts)[shared, shared, drop = FALSE]
  rank <- length(kept) + !is.null(each)
  inverse <- diag(rank)
  inverse[shared, shared] <- base::backsolve(triangle, diag(length(kept)))
  # Under a fit's weights, a term is at least this far from being aliased, times its pivot's root.
  clearance <- 1 / sqrt(colSums((triangle / rep(diag(triangle), each = length(kept)))^2))
  least <- pmax(least_pivot, c((alias_margin * tolerance / clearance)^2, if (!is.null(each)) 0))
  basis <- without_preload(base::qr.qy(parts, diag(1, nrow(x), length(kept))))
  if (!all(is.finite(inverse), is.finite(least), is.finite(basis))) {
    return(declined(host_reasons[["out_of_range"]]))
  }
  terms <- rbind(t(inverse), least)
  cells <- step_of(job, "fits_on_basis", basis = basis, terms = terms, each = each, ...)
  if (is_declined(cells)) {
    return(cells)
  }
  doubted <- is.na(cells[2L * rank + 1L, ])
  if (any(doubted)) {
    cells[, doubted] <- NA
    job$.route$reason <- sprintf(
      "%s; %d of the %d fits went to %s", job$.route$reason, sum(doubted), ncol(cells), fitter
    )
  }
  places <- match(seq_len(ncol(x) + !is.null(each)), c(kept, ncol(x) + 1L))
  list(
    coefficients = cells[places, , drop = FALSE], variances = cells[rank + places, , drop = FALSE],
    deviance = cells[2L * rank + 1L, ], df = cells[2L * rank + 2L, ] - rank,
    pearson = cells[2L * rank + 3L, ]
  )
}
