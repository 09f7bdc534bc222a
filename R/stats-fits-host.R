# One of many fits by glm.fit(). Bad values are found here, since a device leaves their fits undone.

# The design, response, weights and offset of fit `j`, in the rows that it uses.
fit_data <- function(data, j, family) {
  place <- function(arg) min(j, ncol(data[[arg]]))
  column <- function(arg, otherwise = NULL) {
    if (is.null(data[[arg]])) rep(otherwise, nrow(data$x)) else as.double(data[[arg]][, place(arg)])
  }
  values <- list(
    y = column("y"), weights = column("weights", 1), offset = column("offset", 0),
    each = column("each", 0)
  )
  used <- !is.na(values$y) & !is.na(values$each)
  insist <- function(arg, is_good, rule) {
    row <- match(TRUE, used & !is_good)
    if (!is.na(row)) {
      abort(
        "input", "`", arg, "` is ", format(values[[arg]][row]), " in row ", row, " of column ",
        place(arg), ", but must be ", rule, ".\n",
        "Correct it, or set `y` to NA there to leave the observation out."
      )
    }
  }
  for (arg in names(values)) insist(arg, is.finite(values[[arg]]), "finite")
  insist("weights", values$weights >= 0, "0 or more")
  if (is_for_proportions(family)) {
    is_share <- values$y >= 0 & values$y <= 1 | values$weights == 0
    insist("y", is_share, "from 0 to 1 in this family, with any numbers of trials in `weights`")
  } else if (is_for_counts(family)) {
    insist("y", values$y >= 0, "0 or more in this family")
  }
  x <- base::cbind(data$x, if (!is.null(data$each)) values$each, deparse.level = 0L)
  c(list(x = x[used, , drop = FALSE]), lapply(values, `[`, used))
}

is_for_proportions <- function(family) endsWith(family$family[1L], "binomial")

is_for_counts <- function(family) grepl("poisson$|^Negative Binomial", family$family[1L])

# The value of glm.fit() with the `variances`, `pearson` and `separated`, or NULL if it has no
# observations or no valid step. The response is this `column` of `y`.
host_fit <- function(data, family, column) {
  if (!any(data$weights > 0)) {
    return(NULL)
  }
  family$aic <- function(...) NA_real_
  fit <- value_or_error(
    stats::glm.fit(data$x, data$y, data$weights, offset = data$offset, family = family)
  )
  if (inherits(fit, "error")) {
    check_start(data, family, column)
    return(NULL)
  }
  counted <- fit$weights > 0
  fit$pearson <- sum((fit$weights * fit$residuals^2)[counted])
  fit$variances <- unscaled_variances(fit$qr, ncol(data$x))
  fit$separated <- fit$rank > 0 && is_separated(fit, data$x[counted, , drop = FALSE], counted)
  fit
}

# A fit that cannot even start has a response that its family does not allow, or a broken family.
check_start <- function(data, family, column) {
  start <- list2env(parent = asNamespace("stats"), c(data, list(
    nobs = length(data$y), family = family, start = NULL, etastart = NULL, mustart = NULL
  )))
  problem <- value_or_error({
    eval(family$initialize, start)
    eta <- family$linkfun(start$mustart)
    mu <- family$linkinv(eta)
    family$variance(mu)
    family$mu.eta(eta)
    family$dev.resids(start$y, mu, start$weights)
    is_valid <- function(f, x) is.null(f) || isTRUE(f(x))
    if (anyNA(eta) || !is_valid(family$valideta, eta) || !is_valid(family$validmu, mu)) {
      simpleError("its values are outside the range of the family or its link")
    }
  })
  if (!is.null(problem)) {
    abort(
      "input", "`family` cannot start a fit of column ", column, " of `y`: ",
      conditionMessage(problem), ".\n",
      "Choose another `family`, or set `y` to NA where this one does not allow its value."
    )
  }
}

# The `value` with no warnings, or its error. A time limit or a lack of memory is no fault of one
# fit.
value_or_error <- function(value) {
  limits <- gettext(domain = "R", paste("reached", c(outer(
    c("", "session "), c("elapsed", "CPU"), paste0
  )), "time limit"))
  tryCatch(suppressWarnings(value), error = function(e) {
    if (conditionMessage(e) %in% limits || is_allocation_error(e)) stop(e) else e
  })
}

# The diagonal of the inverse of the cross-products whose QR decomposition has these `parts`.
unscaled_variances <- function(parts, terms) {
  variances <- rep(NA_real_, terms)
  kept <- seq_len(max(parts$rank, 0L))
  if (length(kept)) {
    variances[parts$pivot[kept]] <- diag(base::chol2inv(parts$qr[kept, kept, drop = FALSE]))
  }
  variances
}

# The deviance of separated data settles while the coefficients still grow. So this looks at the
# fitted values, as glm.fit() does, and also at the step that would come next.
is_separated <- function(fit, x, counted) {
  is_share <- is_for_proportions(fit$family)
  if (!is_share && !is_for_counts(fit$family)) {
    return(FALSE)
  }
  mu <- fit$fitted.values[counted]
  room <- if (is_share) pmin(mu, 1 - mu) else mu
  if (any(room < 10 * .Machine$double.eps)) {
    return(TRUE)
  }
  target <- (sqrt(fit$weights) * fit$residuals)[counted]
  if (!all(is.finite(target)) || length(target) != nrow(fit$qr$qr)) {
    return(FALSE)
  }
  step <- base::qr.coef(fit$qr, target)
  eta <- fit$linear.predictors[counted] + drop(x %*% replace(step, is.na(step), 0))
  shift <- fit$family$linkinv(eta) - mu
  moves <- abs(shift) > room / 3
  is_outward <- fit$y[counted] == ifelse(shift < 0, 0, if (is_share) 1 else Inf)
  isTRUE(any(moves) && all(is_outward[moves]))
}
