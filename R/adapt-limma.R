# limma's lmFit(), by least squares with independent samples. limma itself fits a few of the genes,
# which gives the object its form, and all those that the device cannot vouch for.

#' @include ops-adapters.R
NULL

# Whether `x` is a matrix of numbers with no attributes but its names and the `harmless` ones.
is_bare_matrix <- function(x, harmless = NULL) {
  known <- c("dim", "dimnames", harmless)
  is_number_table(x) && is.matrix(x) && all(names(attributes(x)) %in% known)
}

new_elist <- function(parts) {
  methods::new(methods::getClass("EList", where = asNamespace("limma")), parts)
}

# The vector of which asMatrixWeights() has made the matrix `weights`. Any others stay as they are.
sample_weights <- function(weights, shape) {
  is_marked <- is_bare_matrix(weights, "arrayweights") && isTRUE(attr(weights, "arrayweights"))
  is_repeated <- is_marked && identical(dim(weights), shape) &&
    isTRUE(all(weights == rep(weights[1L, ], each = shape[1L])))
  if (is_repeated) weights[1L, ] else weights
}

# The design for this many `samples`, or NULL unless it is one that limma takes as it is.
limma_design <- function(design, samples) {
  if (is.null(design)) design <- matrix(1, samples, 1L)
  is_usual <- is.matrix(design) && is_number_table(design) && nrow(design) == samples
  if (is_usual && all(is.finite(design))) design
}

# The expression values `y` of a call, with its `design` and `weights`, or NULL. Weights that are
# `by_gene` have not yet been made a matrix.
limma_data <- function(object, design, weights) {
  if (identical(c(class(object)), "EList") && is.null(object[["printer"]])) {
    if (is.null(design)) design <- object[["design"]]
    if (is.null(weights)) weights <- object[["weights"]]
    object <- object[["E"]]
  }
  object <- frame_as_matrix(object)
  is_usual <- is_bare_matrix(object, c("scaled:center", "scaled:scale"))
  design <- if (is_usual) limma_design(design, ncol(object))
  weights <- sample_weights(weights, dim(object))
  if (!is.null(design) && suits_limma(weights, dim(object))) {
    by_gene <- !is.matrix(weights) && length(weights) == nrow(object)
    list(y = object, design = design, weights = weights, by_gene = by_gene)
  }
}

# Whether there are several genes and samples in this `shape`, and any `weights` are plainly for
# its cells, its genes or its samples.
suits_limma <- function(weights, shape) {
  is_vector <- is.vector(weights, "numeric") && sum(shape == length(weights)) == 1L
  is_matrix <- is_bare_matrix(weights) && identical(dim(weights), shape)
  min(shape) > 1L && any(is.null(weights), is_vector, is_matrix)
}

# The fits of the rows of `y`, as device_fits() gives them, with the tolerance of lm.fit().
gene_fits <- function(job, design, y, weights = NULL) {
  device_fits(job, design, 1e-7, y = y, weights = weights, law = "gaussian", by_row = TRUE)
}

# The plan for those, where limma takes this many `steps` for a gene and for each of its cells.
plan_gene_fits <- function(design, y, weights, steps) {
  plan_like(
    "many_fits", x = design, y = y, weights = weights, law = "gaussian", by_row = TRUE,
    .steps = steps[1L] * nrow(y) + steps[2L] * length(y)
  )
}

# Whether the residuals of each of the fits that were `found` are so small that rounding decides
# them. A t statistic shows that, whatever the scale of the values and the weights.
is_fitted_exactly <- function(found) {
  variances <- found$variances * rep(found$deviance / found$df, each = nrow(found$variances))
  colSums(abs(found$coefficients) > 1e6 * sqrt(variances), na.rm = TRUE) > 0
}

# limma's own fit of these `genes` of the `whole` data, as getEAWP() gives that. Its only warning
# counts genes, so it is left to the caller.
own_gene_fits <- function(whole, data, genes) {
  y <- whole$exprs[genes, , drop = FALSE]
  # This keeps a place in the fit for what is known of the genes.
  if (!is.null(whole$probes)) y <- new_elist(list(E = y, genes = genes))
  weights <- data$weights
  if (length(weights)) {
    weights <- if (is.matrix(weights)) weights[genes, , drop = FALSE] else matrix(weights, 1L)
  }
  suppressWarnings(limma::lmFit(y, data$design, weights = weights))
}

limma_fit <- function(job, object, data) {
  if (data$by_gene) data$weights <- matrix(data$weights, nrow(data$y), ncol(data$y))
  found <- gene_fits(job, data$design, data$y, data$weights)
  if (is_declined(found)) {
    return(found)
  }
  is_left <- is.na(found$df) | is_fitted_exactly(found)
  note_left_fits(job, is_left, "limma")
  # The object has another form if any gene lacks an observation, as the one with fewest then does.
  genes <- unique(c(1:2, which.min(found$df), base::which(is_left)))
  whole <- limma::getEAWP(object)
  fit <- own_gene_fits(whole, data, genes)
  parts <- list(
    coefficients = t(found$coefficients), stdev.unscaled = sqrt(t(found$variances)),
    sigma = replace(sqrt(found$deviance / found$df), found$df %in% 0, NA), df.residual = found$df
  )
  for (name in names(parts)) {
    own <- fit[[name]]
    part <- `storage.mode<-`(parts[[name]], typeof(own))
    if (is.matrix(own)) {
      part[genes, ] <- own
      dimnames(part) <- if (length(dimnames(own))) list(rownames(whole$exprs), colnames(own))
    } else {
      part[genes] <- own
      names(part) <- if (length(names(own))) rownames(whole$exprs)
    }
    fit[[name]] <- part
  }
  fit$genes <- whole$probes
  fit$Amean <- whole$Amean
  gaps <- rowSums(is.na(fit$coefficients))
  partial <- sum(gaps > 0 & gaps < ncol(data$design))
  if (partial) warn_later(job, paste("Partial NA coefficients for", partial, "probe(s)"), NULL)
  fit
}

declare_adapter(
  "limma::lmFit", c("object", "design", "weights", "method"), versions = c("3.54", "3.55"),
  left_to_r = c(
    "`method = \"robust\"`", "`block`, `correlation` or `ndups`",
    "data other than numbers or an `EList`"
  ),
  plan = function(job, object = NULL, design = NULL, weights = NULL, method = "ls") {
    data <- job$.data <- if (identical(method, "ls")) limma_data(object, design, weights)
    if (is.null(data)) {
      return(declined(no_gpu_code("these arguments")))
    }
    # limma fits all the genes at once, unless each has weights or gaps of its own.
    terms <- ncol(data$design)
    is_looped <- is.matrix(data$weights) || data$by_gene || anyNA(data$y)
    steps <- if (is_looped) c(4e4, 80 + 20 * terms + terms^2) else c(200, 15 + 3 * terms)
    plan_gene_fits(data$design, data$y, data$weights, steps)
  },
  run = function(object, job, .data) limma_fit(job, object, .data)
)
