# WGCNA's cor(), without weights or approximations.

#' @include ops-adapters.R
NULL

# The `use` and the `method` in full, or NULL unless each is one word that stats::cor() knows.
wgcna_choices <- function(use, method) {
  full <- function(x, all) if (is.character(x) && length(x) == 1L) all[pmatch(x, all)] else NA
  found <- c(
    full(use, c("all.obs", "pairwise.complete.obs", "complete.obs", "everything")),
    full(method, c("pearson", "kendall", "spearman"))
  )
  if (!anyNA(found)) list(use = found[1L], method = found[2L])
}

# Whether doubles hold the sum of the squares of `x` exactly, as any way to a variance then does.
sums_exactly <- function(x) all(x == round(x), na.rm = TRUE) && sum(x^2, na.rm = TRUE) < 2^53

# For each column, whether it has no variance. It is NA where WGCNA's rounding decides that, or an
# infinite value does.
flat_columns <- function(x) {
  centres <- colMeans(x, na.rm = TRUE)
  is_near <- function(values, centre) !(abs(values - centre) > 1e-5 * abs(centre)) %in% TRUE
  flat <- logical(ncol(x))
  for (j in base::which(is_near(as_plain(x[1L, ]), centres))) {
    values <- stats::na.omit(as_plain(x[, j]))
    if (all(is_near(values, centres[[j]]))) {
      is_sure <- all(is.finite(values) & values == values[1L]) &&
        (length(values) < 2L || sums_exactly(values))
      flat[j] <- if (is_sure) TRUE else NA
    }
  }
  flat
}

# WGCNA's own Pearson correlations, which differ from R's only where they are missing.
wgcna_pearson <- function(job, x, y, use) {
  has_gaps <- anyNA(x) || anyNA(y)
  if (has_gaps && use == "all.obs") {
    return(declined("WGCNA has an error for missing values", is_fault = TRUE))
  }
  rows <- flat_columns(x)
  columns <- if (is.null(y)) rows else flat_columns(y)
  by_rounding <- declined("a column is infinite, or so nearly constant that rounding decides")
  if (anyNA(c(rows, columns))) {
    return(by_rounding)
  }
  is_whole <- !has_gaps && !any(rows, columns)
  if (is_whole && keeps_results(job) && !is_resident(x)) {
    x <- upload(x, job$.route, "f64")
    on.exit(discard(x))
  }
  found <- step_of(job, "cor", x = x, y = y, use = if (has_gaps) use else "everything")
  if (is_whole || is_declined(found)) {
    return(found)
  }
  found <- as_plain(found)
  found[rows, ] <- 0
  found[, columns] <- 0
  if (anyNA(found)) {
    if (!sums_exactly(as_plain(x)) || !is.null(y) && !sums_exactly(as_plain(y))) {
      return(by_rounding)
    }
    warn_later(job, paste(
      "Missing values generated in calculation of cor.",
      "Likely cause: too many missing entries or zero variance."
    ))
  }
  found[rows, ] <- NA
  found[, columns] <- NA
  found
}

# nolint start: object_name_linter. The arguments are WGCNA's.
declare_adapter(
  "WGCNA::cor", operands = c("x", "y"), versions = c("1.72", "1.74"), takes_resident = TRUE,
  c(
    "x", "y", "use", "method", "weights.x", "weights.y", "quick", "cosine", "cosineX", "cosineY",
    "drop", "nThreads", "verbose", "indent"
  ),
  plan = function(job, x = NULL, y = NULL, use = "all.obs", method = "pearson", nThreads = 0) {
    is_off <- function(x) is.null(x) || identical(x, FALSE) || identical(x, 0) || identical(x, 0L)
    switches <- c("quick", "cosine", "cosineX", "cosineY", "drop", "verbose")
    is_set <- function(name) is.null(job[[name]]) || !is_off(job[[name]])
    other <- c(
      Filter(is_set, intersect(switches, job$.given)),
      Filter(function(name) !is.null(job[[name]]), c("weights.x", "weights.y"))
    )
    choices <- wgcna_choices(use, method)
    if (length(other)) {
      return(declined(no_gpu_code(paste0("the argument `", other[1L], "`"))))
    }
    is_usual <- is_number_table(x) && ncol(x) > 1L && length(choices) && is.numeric(nThreads) &&
      (is.null(y) || is_number_table(y) || is.numeric(y) && is.vector(y))
    if (!is_usual) {
      return(declined(no_gpu_code("these arguments")))
    }
    # WGCNA's own way is a product on R's BLAS.
    is_own <- choices$method == "pearson" && grepl("^(all|pair)", choices$use)
    plan_like(
      "cor", x = x, y = y, use = choices$use, method = choices$method, .steps = if (is_own) 0
    )
  },
  run = function(x, job, y = NULL, use = "all.obs", method = "pearson") {
    choices <- wgcna_choices(use, method)
    if (is.data.frame(x)) x <- as.matrix(x)
    if (!is.null(y) && !is.matrix(y)) y <- as.matrix(y)
    if (choices$method == "pearson" && grepl("^(all|pair)", choices$use)) {
      return(wgcna_pearson(job, x, y, choices$use))
    }
    # WGCNA hands the rest to stats::cor(), whose warnings go with missing correlations.
    found <- step_of(job, "cor", x = x, y = y, use = choices$use, method = choices$method)
    if (is_declined(found) || !anyNA(found)) found else declined("a correlation is missing")
  }
)
# nolint end
