# Many generalised linear models on one design.

#' @include ops-declare.R
NULL

#' Fit many small models at once
#'
#' Fits one generalised linear model for each column of `y`, all on the design `x`. With `each`, it
#' fits one model for each column of that, which is added to the design, as in a genome scan. The
#' results are those of [glm.fit()] on each column, and the fits run side by side on the GPU.
#'
#' The iteration is that of `glm.fit()`, with its starting values and the defaults of
#' [glm.control()]. A row is left out of a fit if `y` or `each` is missing there. A term that is
#' aliased in a fit is `NA` in that fit alone.
#'
#' The GPU takes the gaussian, binomial, Poisson, quasibinomial, quasi-Poisson and negative binomial
#' families with their default links, for up to 56 terms and four million rows. It works in double
#' precision, on a part of the fits at a time, so they need not fit in its memory. It leaves a fit
#' to `glm.fit()` on the CPU if the two might disagree: if the fit separates, does not converge, or
#' has a term that is nearly aliased in it but not in `x`. Other families and links, and all fits if
#' there is no GPU, go to `glm.fit()` too, with a message if `device` asked for a GPU.
#' [ggml_vulkan_report()] tells where the fits ran.
#'
#' No fit gives a warning, so look at `converged` and `separated`. If `glm.fit()` would stop for
#' want of observations or of a valid step, that fit is `NA` and has not converged. A response
#' that the family does not allow, such as a negative one for [Gamma()], is an error.
#'
#' @param x The design: a matrix with a row for each observation and a column for each term, such as
#'   [model.matrix()] makes. No intercept is added. Its values must be finite.
#' @param y The responses: a matrix with a row for each observation and a column for each fit. With
#'   `each`, it may be one vector for all the fits. A binomial response is a proportion, with the
#'   numbers of trials in `weights`.
#' @param family A [family] object, a function that makes one, or the name of such a function. For a
#'   negative binomial with known `theta`, give `MASS::negative.binomial(theta)`, with one `theta`
#'   for all the fits or one for each. The GPU takes the fits of one `theta` at a time, so it gains
#'   only if many share a value, as after `signif(theta, 2)`.
#' @param weights,offset Prior weights and offsets: `NULL`, a vector with a value for each
#'   observation, or a matrix with a column for each fit. They must be finite in the rows that a fit
#'   uses. An observation with a weight of 0 does not count.
#' @param each `NULL`, or a matrix with a row for each observation and a column for each fit.
#' @param device `"auto"` for whichever of the GPU and the CPU is expected to be faster, `"gpu"`,
#'   `"cpu"`, or the ids of [devices][ggmlvk-package], counted from 0, which share the fits.
#' @return A list of plain matrices and vectors with a column or an element for each fit. The fits
#'   are named after the columns of `each`, or else of `y`.
#' * `coefficients`: a row for each column of `x`, and with `each` a last row named `"each"`.
#' * `se`: their standard errors, as [summary.glm()] gives them.
#' * `deviance`, `df.residual` and `converged`: as from `glm.fit()`.
#' * `separated`: whether some fitted probabilities or rates are at their limit or still heading for
#'   it, as when a coefficient has no finite estimate. `glm.fit()` often counts that as converged.
#' * `dispersion`: as from `summary.glm()`, which takes 1 for the binomial and Poisson families and
#'   estimates it for the others, the negative binomial among them. For a dispersion of 1, divide
#'   each column of `se` by its square root.
#' @examples
#' design <- model.matrix(~wt, mtcars)
#' ggml_fit_many(design, mtcars[c("mpg", "hp", "qsec")])$coefficients
#'
#' # Which variable adds most to a logistic model?
#' scan <- ggml_fit_many(design, mtcars$vs, binomial, each = mtcars[c("mpg", "hp", "disp")])
#' scan$coefficients["each", ] / scan$se["each", ]
#' @importFrom stats gaussian
#' @export
ggml_fit_many <- function(x, y, family = gaussian(), weights = NULL, offset = NULL, each = NULL,
                          device = "auto") {
  x <- as_plain(as_matrix_operand(x, "x"))
  if (!nrow(x) || !all(is.finite(x))) {
    abort(
      "input", "`x` has ", if (nrow(x)) "missing or infinite values" else "no rows", ".\n",
      "Give a design with a row of finite values for each observation."
    )
  }
  each <- if (!is.null(each)) by_fit(each, "each", nrow(x))
  y <- by_fit(y, "y", nrow(x), ncol(each))
  fits <- ncol(if (is.null(each)) y else each)
  weights <- if (!is.null(weights)) by_fit(weights, "weights", nrow(x), fits)
  offset <- if (!is.null(offset)) by_fit(offset, "offset", nrow(x), fits)
  family <- check_family(family, parent.frame())
  thetas <- check_thetas(family, fits)
  if (length(thetas) > 1L) family <- with_theta(family, thetas[1L])
  law <- law_of(family)
  device <- check_device(device)
  run_op(
    "many_fits", x = x, y = y, weights = weights, offset = offset, each = each, family = family,
    law = law$name, theta = law$theta, thetas = if (length(thetas) > 1L) thetas,
    .name = "ggml_fit_many", .device = device, .names_devices = names_devices(device)
  )
}

# `value` as a plain matrix with these `rows`, and with one column or one for each of the `fits`.
by_fit <- function(value, arg, rows, fits = NULL) {
  value <- as_plain(as_matrix_operand(value, arg))
  if (nrow(value) != rows) {
    abort(
      "input", "`", arg, "` has ", nrow(value), " rows or values, but `x` has ", rows, " rows.\n",
      "Give both a row for each observation."
    )
  }
  if (!is.null(fits) && !ncol(value) %in% c(1L, fits)) {
    abort(
      "input", "`", arg, "` has ", ncol(value), " columns, but there are ", fits, " fits.\n",
      "Give it one column for all the fits, or one for each."
    )
  }
  value
}

check_family <- function(family, env) {
  if (is.character(family) && length(family) == 1L && nzchar(family)) {
    family <- get0(family, env, "function", ifnotfound = get0(family, asNamespace("stats")))
  }
  if (is.function(family)) {
    family <- tryCatch(family(), error = function(e) NULL)
  }
  needed <- c("linkfun", "linkinv", "variance", "dev.resids", "mu.eta")
  if (!is.list(family) || !inherits(family, "family") || !all(needed %in% names(family))) {
    abort(
      "input", "`family` is not a family.\n",
      "Give one such as binomial(), \"poisson\" or MASS::negative.binomial(theta)."
    )
  }
  family
}

# The theta of MASS's negative binomial `family`, for all the `fits` or for each. Others give NULL.
check_thetas <- function(family, fits) {
  is_negative <- grepl("^Negative Binomial[(]", family$family[1L]) && length(class(family)) == 1L
  thetas <- if (is_negative) environment(family$variance)$.Theta
  if (is.null(thetas)) {
    return(NULL)
  }
  if (!length(thetas) %in% c(1L, fits)) {
    abort(
      "input", "`family` has ", length(thetas), " values of theta, but there are ", fits,
      " fits.\nGive it one theta for all the fits, or one for each."
    )
  }
  wrong <- match(FALSE, is.finite(thetas) & thetas > 0)
  if (!is.na(wrong)) {
    abort(
      "input", "The theta of `family` is ", format(thetas[[wrong]]),
      if (length(thetas) > 1L) paste(" for fit", wrong), ", but must be finite and above 0.\n",
      "Correct it, or use poisson() for an infinite theta."
    )
  }
  as.double(thetas)
}

# The negative binomial `family` with another `theta`, which its functions find in their home.
with_theta <- function(family, theta) {
  home <- environment(family$variance)
  other <- list2env(list(.Theta = theta), parent = home)
  for (name in names(family)) {
    f <- family[[name]]
    if (is.function(f) && identical(environment(f), home)) environment(family[[name]]) <- other
  }
  family$family <- family$family[1L]
  family
}

# The `name` by which the plan knows a family, and its `theta`. A family is known by its functions,
# since its name says nothing of one that has been changed.
law_of <- function(family) {
  name <- family$family[1L]
  theta <- if (is.function(family$variance)) environment(family$variance)$.Theta
  has_theta <- is.numeric(theta) && isTRUE(theta > 0 & theta < Inf)
  usual <- if (name %in% c("gaussian", "binomial", "poisson", "quasibinomial", "quasipoisson")) {
    getExportedValue("stats", name)()
  } else if (has_theta && isNamespaceLoaded("MASS")) {
    name <- "negative"
    MASS::negative.binomial(theta)
  }
  parts <- setdiff(names(usual), c("family", "aic", "simulate"))
  is_usual <- length(parts) && identical(family[parts], usual[parts], ignore.environment = TRUE)
  list(name = if (is_usual) name else "other", theta = if (has_theta) theta else 1)
}

# nolint start: object_usage_linter. The checks' names are selftest_data()'s.
declare_op(
  "ggmlvk::many_fits",
  c("x", "y", "weights", "offset", "each", "family", "law", "theta", "thetas"),
  c("x", "y", "weights", "offset", "each"), methods = NULL, leads = FALSE,
  run = function(job, x, y, weights, offset, each, family, law, theta, thetas) {
    data <- mget(c("x", "y", "weights", "offset", "each"))
    found <- glm_fits(job, data, law, if (is.null(thetas)) theta else thetas)
    if (is_declined(found)) {
      return(found)
    }
    note_left_fits(job, is.na(found$deviance), "glm.fit()")
    finished_fits(found, data, family, thetas)
  },
  checks = list(solvers = lapply(c, only_in_doubles = TRUE, X = checks_of(
    fits(x[, 1:9], x[, 10:67], "gaussian"), fits(deep[, 1:2], deep[, 3:5] > 0, "binomial"),
    fits(gaps[, 3:5], round(3 * abs(gaps[, 1:2])), "poisson"),
    roundoffs = 4096, resident = FALSE
  )))
)
# nolint end

# What the self-test compares.
fit_figures <- function(device, ...) {
  found <- ggml_fit_many(..., device = device)
  c(found$coefficients, found$se, found$deviance / found$df.residual)
}

many_fits <- function(x, y, weights, offset, each, family, law, theta, thetas) {
  found <- unknown_fits(ncol(x) + !is.null(each), ncol(if (is.null(each)) y else each))
  finished_fits(found, mget(c("x", "y", "weights", "offset", "each")), family, thetas)
}

# The value of ggml_fit_many(), after glm.fit() has done the fits that are not yet `found`.
# `thetas` is NULL unless each fit has its own.
finished_fits <- function(found, data, family, thetas) {
  converged <- !is.na(found$deviance)
  separated <- logical(length(converged))
  for (j in base::which(!converged)) {
    own <- if (is.null(thetas)) family else with_theta(family, thetas[j])
    fit <- host_fit(fit_data(data, j, own), own, min(j, ncol(data$y)))
    if (!is.null(fit)) {
      found$coefficients[, j] <- fit$coefficients
      found$variances[, j] <- fit$variances
      found$deviance[j] <- fit$deviance
      found$df[j] <- fit$df.residual
      found$pearson[j] <- fit$pearson
      converged[j] <- fit$converged
      separated[j] <- fit$separated
    }
  }
  dispersion <- dispersions(family, found$pearson, found$df)
  fits <- colnames(if (is.null(data$each)) data$y else data$each)
  terms <- colnames(data$x)
  if (!is.null(data$each)) {
    terms <- c(if (is.null(terms)) character(ncol(data$x)) else terms, "each")
  }
  se <- sqrt(found$variances * rep(dispersion, each = nrow(found$variances)))
  matrices <- list(coefficients = found$coefficients, se = se)
  vectors <- list(
    deviance = found$deviance, df.residual = as.integer(found$df), converged = converged,
    separated = separated, dispersion = dispersion
  )
  labels <- labelled(terms, fits)$dimnames
  c(lapply(matrices, `dimnames<-`, labels), lapply(vectors, `names<-`, fits))
}

# The dispersion of each fit, by the rule of summary.glm().
dispersions <- function(family, pearson, df) {
  stated <- if (getRversion() >= "4.3.0") family[["dispersion"]]
  fixed <- c(stated[!is.na(stated)], if (family$family[1L] %in% c("binomial", "poisson")) 1)
  if (length(fixed)) {
    replace(rep(fixed[1L], length(df)), is.na(df), NA)
  } else {
    replace(pearson / df, df %in% 0, NaN)
  }
}
