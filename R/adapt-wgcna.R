# WGCNA's cor(), without weights or approximations.

#' @include ops-adapters.R
NULL

# The `use` and the `method` in full, or NULL unless each is one word that stats::cor() knows. WGCNA
# hands them to that function, unless the way `is_own`.
wgcna_choices <- function(use, method) {
  full <- function(x, all) if (is.character(x) && length(x) == 1L) all[pmatch(x, all)] else NA
  found <- c(
    full(use, c("all.obs", "pairwise.complete.obs", "complete.obs", "everything")),
    full(method, c("pearson", "kendall", "spearman"))
  )
  is_own <- found[2L] %in% "pearson" && found[1L] %in% c("all.obs", "pairwise.complete.obs")
  if (!anyNA(found)) list(use = found[1L], method = found[2L], is_own = is_own)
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

decided_by_rounding <- function() {
  declined("a column is infinite, or so nearly constant that rounding decides")
}

# The correlations that were `found`, as WGCNA has them. Those of the flat `rows` and `columns` are
# missing. It warns of any others that are, for a pair that is constant where both have values.
wgcna_missing <- function(job, found, rows, columns, operands) {
  found[rows, ] <- 0
  found[, columns] <- 0
  if (anyNA(found)) {
    if (!all(vapply(operands, function(x) sums_exactly(as_plain(x)), NA))) {
      return(decided_by_rounding())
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

# WGCNA's own Pearson correlations, which differ from R's only where they are missing.
wgcna_pearson <- function(job, x, y, use) {
  has_gaps <- any(anyNA(x), anyNA(y))
  if (has_gaps && use == "all.obs") {
    return(declined("WGCNA has an error for missing values", is_fault = TRUE))
  }
  rows <- flat_columns(x)
  columns <- if (is.null(y)) rows else flat_columns(y)
  if (anyNA(c(rows, columns))) {
    return(decided_by_rounding())
  }
  is_whole <- !any(has_gaps, rows, columns)
  if (all(is_whole, keeps_results(job), !is_resident(x))) {
    x <- upload(x, job$.route, "f64")
    on.exit(discard(x))
  }
  found <- step_of(job, "cor", x = x, y = y, use = if (has_gaps) use else "everything")
  if (is_whole || is_declined(found)) found else
    wgcna_missing(job, as_plain(found), rows, columns, c(list(x), if (!is.null(y)) list(y)))
}

# The arguments that the call has turned on, of those that the adapter understands only when off.
wgcna_extras <- function(job) {
  is_off <- function(x) any(vapply(list(FALSE, 0, 0L), identical, NA, x))
  switches <- intersect(c("quick", "cosine", "cosineX", "cosineY", "drop", "verbose"), job$.given)
  c(
    Filter(function(name) !is_off(job[[name]]), switches),
    Filter(function(name) !is.null(job[[name]]), c("weights.x", "weights.y"))
  )
}

are_wgcna_operands <- function(x, y) {
  is_number_table(x) && ncol(x) > 1L &&
    any(is.null(y), is_number_table(y), is.numeric(y) & is.vector(y))
}

# nolint start: object_name_linter. The arguments are WGCNA's.
plan_wgcna <- function(job, x = NULL, y = NULL, use = "all.obs", method = "pearson", nThreads = 0) {
  extras <- wgcna_extras(job)
  choices <- job$.choices <- wgcna_choices(use, method)
  if (length(extras)) {
    declined(no_gpu_code(paste0("the argument `", extras[1L], "`")))
  } else if (!all(are_wgcna_operands(x, y), length(choices) > 0L, is.numeric(nThreads))) {
    declined(no_gpu_code("these arguments"))
  } else {
    # WGCNA's own way is a product on R's BLAS.
    steps <- if (choices$is_own) 0
    plan_like("cor", x = x, y = y, use = choices$use, method = choices$method, .steps = steps)
  }
}
# nolint end

run_wgcna <- function(x, job, .choices, y = NULL) {
  if (is.data.frame(x)) x <- as.matrix(x)
  if (!is.null(y) && !is.matrix(y)) y <- as.matrix(y)
  if (.choices$is_own) {
    return(wgcna_pearson(job, x, y, .choices$use))
  }
  # The warnings of stats::cor() go with missing correlations.
  found <- step_of(job, "cor", x = x, y = y, use = .choices$use, method = .choices$method)
  if (is_declined(found) || !anyNA(found)) found else declined("a correlation is missing")
}

declare_adapter(
  "WGCNA::cor", operands = c("x", "y"), versions = c("1.72", "1.74"), takes_resident = TRUE,
  left_to_r = c(
    "weights, `quick`, `cosine`, `drop` or `verbose`",
    "a column that is infinite or nearly constant"
  ),
  plan = plan_wgcna, run = run_wgcna, args = c("use", "method", "weights.x", "weights.y", "x", "y"),
  unordered = c("quick", "cosine", "cosineX", "cosineY", "drop", "nThreads", "verbose", "indent")
)
