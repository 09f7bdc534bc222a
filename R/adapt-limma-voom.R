# limma's voom(), after Law, Chen, Shi and Smyth (2014), Genome Biology 15, R29.

#' @include ops-adapters.R
NULL

log_cpm_code <- "return log2((counts(i, j) + 0.5) / (sizes(j, 0) + 1.0) * 1e6);"

# The trend joins its knots with straight lines, and is level beyond them.
voom_weight_code <- "
  real at = shifts(j, 0);
  for (int k = 0; k < design_ncol; k++) at += beta(i, k) * design(j, k);
  int low = 0, high = trend_nrow - 1;
  at = clamp(at, trend(low, 0), trend(high, 0));
  while (high - low > 1) {
    int middle = (low + high) / 2;
    if (at < trend(middle, 0)) high = middle; else low = middle;
  }
  real share = (at - trend(low, 0)) / (trend(high, 0) - trend(low, 0));
  real root = trend(low, 1) + share * (trend(high, 1) - trend(low, 1));
  return 1.0 / (root * root * root * root);
"

# A plain matrix of this `shape`, whose cells the GLSL `code` computes from the matrices in `...`.
cells_on_route <- function(job, code, shape, labels, ...) {
  operands <- lapply(list(...), as.matrix)
  formula <- list(code = code, quiet = code, names = names(operands))
  options <- native_options(job$.name, job$.route, "f64")
  launch_cells(options, formula, operands, shape, new_result(shape, labels))
}

# declined() for data of which limma has something to tell the user, or else NULL.
voom_refusal <- function(counts, design, sizes) {
  ends <- c(min(counts), max(counts), sizes)
  if (!all(is.finite(ends) & ends >= 0)) {
    declined("the counts or the library sizes are negative or not finite", is_fault = TRUE)
  } else if (base::qr.default(design)$rank < ncol(design) || nrow(design) == ncol(design)) {
    declined("the design has aliased terms or no replication")
  }
}

# The knots of the trend of the root of each gene's standard deviation against its `level`, or NULL
# if there is none, or rounding would decide it.
voom_trend <- function(levels, variances, span) {
  if (length(levels) > 1L && isTRUE(all(variances > 1e-20))) {
    trend <- stats::lowess(levels, variances^0.25, f = span)
    knots <- base::cbind(trend$x, trend$y)[!duplicated(trend$x), , drop = FALSE]
    if (nrow(knots) > 1L) knots
  }
}

voom_values <- function(job, counts, design, sizes, span) {
  shape <- dim(counts)
  labels <- dimnames(counts)
  values <- cells_on_route(job, log_cpm_code, shape, labels, counts = counts, sizes = sizes)
  found <- gene_fits(job, design, values)
  if (is_declined(found)) {
    return(found)
  }
  shifts <- log2(sizes + 1) - log2(1e6)
  seen <- rowSums(counts) > 0
  levels <- rowMeans(values) + mean(shifts)
  knots <- voom_trend(levels[seen], (found$deviance / found$df)[seen], span)
  if (is.null(knots) || anyNA(found$deviance)) {
    return(declined("rounding would decide the trend of the variances"))
  }
  weights <- cells_on_route(
    job, voom_weight_code, shape, NULL, beta = t(found$coefficients), design = design,
    shifts = shifts, trend = knots
  )
  list(E = values, weights = weights, design = design)
}

# Whether `x` is edgeR's DGEList, with the sizes of its libraries.
is_count_list <- function(x) {
  identical(c(class(x)), "DGEList") && is.data.frame(x[["samples"]]) &&
    all(c("lib.size", "norm.factors") %in% names(x[["samples"]]))
}

# The `counts` of a call with their `design`, any `sizes` of the libraries, and what a DGEList says
# `about` the genes and the samples. It is NULL unless all are as usual.
voom_data <- function(counts, design, sizes) {
  about <- NULL
  if (is_count_list(counts) && !is.null(design)) {
    about <- Filter(Negate(is.null), list(genes = counts[["genes"]], targets = counts[["samples"]]))
    if (is.null(sizes)) sizes <- about$targets$lib.size * about$targets$norm.factors
    counts <- counts[["counts"]]
  }
  counts <- frame_as_matrix(counts)
  if (!is_bare_matrix(counts)) {
    return(NULL)
  }
  if (is.null(design)) {
    design <- matrix(1, ncol(counts), 1L, dimnames = list(colnames(counts), "GrandMean"))
  }
  suits <- is.null(sizes) | is.vector(sizes, "numeric") & length(sizes) == ncol(counts)
  if (suits && !is.null(limma_design(design, ncol(counts)))) {
    list(counts = counts, design = design, sizes = sizes, about = about)
  }
}

declare_adapter(
  "limma::voom", c("counts", "design", "lib.size", "normalize.method", "span", "plot"),
  versions = c("3.54", "3.55"),
  left_to_r = c(
    "`block`, `correlation` or `weights`", "a plot, or a `normalize.method`",
    "data other than numbers or a `DGEList`", "a `DGEList` with no `design`",
    "aliased terms, or no replication", "a gene that the design fits exactly"
  ),
  plan = function(counts = NULL, design = NULL, lib.size = NULL, normalize.method = "none",
                  span = 0.5, plot = FALSE) {
    data <- voom_data(counts, design, lib.size)
    is_usual <- all(
      !is.null(data), identical(normalize.method, "none"), isFALSE(plot),
      is.numeric(span) && isTRUE(span > 0 & span <= 1)
    )
    if (!is_usual) {
      return(declined(no_gpu_code("these arguments")))
    }
    # This is limma's time, less that of the passes and downloads that the plan does not count.
    plan_gene_fits(data$design, data$counts, NULL, c(0, 100 + 3 * ncol(data$design)))
  },
  run = function(counts, job, design = NULL, lib.size = NULL, span = 0.5) {
    data <- voom_data(counts, design, lib.size)
    sizes <- if (is.null(data$sizes)) colSums(data$counts) else data$sizes
    found <- voom_refusal(data$counts, data$design, sizes)
    if (is.null(found)) found <- voom_values(job, data$counts, data$design, sizes, span)
    if (is_declined(found)) {
      return(found)
    }
    parts <- c(data$about, found)
    if (is.null(data$about)) parts$targets <- data.frame(lib.size = sizes) else
      parts$targets$lib.size <- sizes
    new_elist(parts)
  }
)
