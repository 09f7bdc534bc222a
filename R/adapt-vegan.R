# vegan's vegdist(), for the indices that are sums over species.

#' @include ops-adapters.R
NULL

declare_op(
  "ggmlvk::community_distances", c("x", "index"), methods = NULL, leads = FALSE,
  marks = function(.marks) c(list(dim = NULL), .marks)
)

# The methods that have a kernel, with the method of decostand() that comes before it. A kernel
# for "chord" and "hellinger" would round otherwise than vegan, and so split its ties.
vegan_methods <- c(
  euclidean = NA, manhattan = NA, altGower = NA, bray = NA, jaccard = NA, canberra = NA, clark = NA,
  gower = "range"
)

# vegan checks the arguments and chooses the attributes, on two sites. An error gives NULL.
vegan_marks <- function(method, binary, diag, upper) {
  sites <- matrix(c(1, 2, 3, 1), 2L)
  tryCatch(
    attributes(suppressWarnings(vegan::vegdist(sites, method, binary, diag, upper))),
    error = function(e) NULL
  )
}

vegan_method <- function(marks) sub("^binary ", "", marks$method)

# Why vegan's own code must take the matrix `x`, or NULL. It has a warning or an error for most.
vegan_obstacle <- function(x, method, binary, drops_missing) {
  takes_any <- method %in% c("euclidean", "manhattan", "gower")
  takes_missing <- all(drops_missing, !binary, is.na(vegan_methods[[method]]))
  totals <- rowSums(x, na.rm = TRUE)
  if (!takes_missing && anyNA(x)) {
    declined("the data have missing values", is_fault = !drops_missing)
  } else if (!is.finite(sum(totals))) {
    declined("the data have infinite values")
  } else if (any(binary, !takes_any) && min(x, 0, na.rm = TRUE) < 0) {
    declined("the data have negative values")
  } else if (all(!takes_any, any(totals == 0))) {
    declined("the data have empty rows")
  }
}

# The cells that the kernel takes. Only for Gower's index does scaling come before presence.
vegan_cells <- function(x, method, binary) {
  if (binary && method != "gower") x <- x > 0
  if (!is.na(vegan_methods[[method]])) x <- vegan::decostand(x + 0, vegan_methods[[method]])
  if (binary && method == "gower") x > 0 else x
}

# A table of counts as a plain matrix. Anything else stays as it is.
table_as_matrix <- function(x) {
  is_table <- identical(class(x), "table") || identical(class(x), c("xtabs", "table"))
  if (is_table) array(x, dim(x), dimnames(x)) else x
}

has_sites <- function(x) {
  (is_number_table(x) || all(is.logical(x), is.matrix(x), !is.object(x))) && nrow(x) > 1L
}

# nolint start: object_name_linter. The arguments are vegan's.
plan_vegdist <- function(job, x = NULL, method = "bray", binary = FALSE, diag = FALSE,
                         upper = FALSE, na.rm = FALSE) {
  x <- table_as_matrix(x)
  if (!all(has_sites(x), is_flag(binary), is_flag(na.rm))) {
    return(declined(no_gpu_code("these arguments")))
  }
  job$.marks <- vegan_marks(method, binary, diag, upper)
  method <- vegan_method(job$.marks)
  if (!length(method)) {
    declined("vegan has an error for this method", is_fault = TRUE)
  } else if (!method %in% names(vegan_methods)) {
    declined(no_gpu_code(paste0("the method \"", method, "\"")))
  } else if (method == "gower" && "..." %in% job$.given) {
    declined(no_gpu_code("further arguments of the method \"gower\""))
  } else {
    plan_like("community_distances", x = x, index = method)
  }
}

run_vegdist <- function(x, job, .marks, binary = FALSE, na.rm = FALSE) {
  x <- as.matrix(table_as_matrix(x))
  method <- vegan_method(.marks)
  obstacle <- vegan_obstacle(x, method, binary, na.rm)
  if (!is.null(obstacle)) {
    return(obstacle)
  }
  call <- match.call(vegan::vegdist, call_of(job), envir = calling_frame(job))
  marks <- replace(.marks, c("Size", "call"), list(nrow(x), call))
  found <- step_of(
    job, "community_distances", x = vegan_cells(x, method, binary), index = method,
    .marks = append(marks, list(Labels = rownames(x)), match("Size", names(marks)))
  )
  if (anyNA(x) && anyNA(found)) declined("two rows have no column in common") else found
}
# nolint end

declare_adapter(
  "vegan::vegdist", c("method", "x", "na.rm", "binary", "diag", "upper", "..."), operands = "x",
  versions = c("2.6-4", "2.7"), plan = plan_vegdist, run = run_vegdist,
  left_to_r = c(
    paste("any method but", toString(sort(names(vegan_methods), method = "radix"))),
    "most data with negative values or empty rows", "missing values, unless `na.rm = TRUE`"
  )
)
