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
# Those that the device cannot vouch for stay unknown, for a fitter that finds aliased terms by qr()
# with this `tolerance`.
device_fits <- function(job, x, tolerance, ..., each = NULL) {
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
  if (any(doubted)) cells[, doubted] <- NA
  places <- match(seq_len(ncol(x) + !is.null(each)), c(kept, ncol(x) + 1L))
  list(
    coefficients = cells[places, , drop = FALSE], variances = cells[rank + places, , drop = FALSE],
    deviance = cells[2L * rank + 1L, ], df = cells[2L * rank + 2L, ] - rank,
    pearson = cells[2L * rank + 3L, ]
  )
}

# Has the report say how many fits went to the `fitter`. `is_left` has an element for each fit.
note_left_fits <- function(job, is_left, fitter) {
  if (any(is_left)) {
    job$.route$reason <- sprintf(
      "%s; %d of the %d fits went to %s", job$.route$reason, sum(is_left), length(is_left), fitter
    )
  }
}

# One launch takes about as long as this many fits by glm.fit().
least_fits_for_launch <- 8L

# As device_fits(), for the `data` of ggml_fit_many(). A launch has one theta, so there is one for
# each distinct value in `thetas`.
glm_fits <- function(job, data, law, thetas) {
  launch <- function(data, theta) {
    # glm.fit() takes this tolerance from that of its iteration.
    device_fits(
      job, data$x, 1e-11, y = data$y, weights = data$weights, offset = data$offset,
      each = data$each, law = law, theta = theta
    )
  }
  if (all(thetas == thetas[1L])) {
    return(launch(data, thetas[1L]))
  }
  groups <- split(seq_along(thetas), match(thetas, thetas))
  if (isTRUE(job$.route$optional)) groups <- groups[lengths(groups) >= least_fits_for_launch]
  if (!length(groups)) {
    return(declined("too few fits have the same theta", is_choice = TRUE))
  }
  found <- unknown_fits(ncol(data$x) + !is.null(data$each), length(thetas))
  for (fits in groups) {
    columns <- function(x) if (NCOL(x) > 1L) x[, fits, drop = FALSE] else x
    part <- launch(c(data["x"], lapply(data[names(data) != "x"], columns)), thetas[fits[1L]])
    if (is_declined(part)) {
      return(part)
    }
    found$coefficients[, fits] <- part$coefficients
    found$variances[, fits] <- part$variances
    for (name in c("deviance", "df", "pearson")) found[[name]][fits] <- part[[name]]
  }
  found
}
