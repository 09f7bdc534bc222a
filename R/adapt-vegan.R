# vegan's vegdist(), for the indices that are sums over species.

#' @include ops-adapters.R
NULL

declare_op(
  "ggmlvk::community_distances", c("x", "index"), methods = NULL, leads = FALSE,
  marks = function(.marks) c(list(dim = NULL), .marks)
)

# The methods that have a kernel, with the method of decostand() that comes before it.
vegan_methods <- c(
  euclidean = NA, manhattan = NA, altGower = NA, bray = NA, jaccard = NA, canberra = NA, clark = NA,
  gower = "range", chord = "normalize", hellinger = "hellinger"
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

vegan_index <- function(method) if (method == "hellinger") "chord" else method

# Why vegan's own code must take the matrix `x`, or NULL. It has a warning or an error for most.
vegan_obstacle <- function(x, method, binary, drops_missing) {
  takes_any <- method %in% c("euclidean", "manhattan", "gower")
  totals <- rowSums(x, na.rm = TRUE)
  if (anyNA(x) && (!drops_missing || binary || !is.na(vegan_methods[[method]]))) {
    declined("the data have missing values", is_fault = !drops_missing)
  } else if (!is.finite(sum(totals))) {
    declined("the data have infinite values")
  } else if ((binary || !takes_any) && min(x, 0, na.rm = TRUE) < 0) {
    declined("the data have negative values")
  } else if (!takes_any && any(totals == 0)) {
    declined("the data have empty rows")
  }
}

# nolint start: object_name_linter. The arguments are vegan's.
declare_adapter(
  "vegan::vegdist", c("x", "method", "binary", "diag", "upper", "na.rm", "..."),
  versions = c("2.6-4", "2.7"),
  plan = function(job, x = NULL, method = "bray", binary = FALSE, diag = FALSE, upper = FALSE,
                  na.rm = FALSE) {
    is_table <- is_number_table(x) || is.logical(x) && is.matrix(x) && !is.object(x)
    if (!is_table || nrow(x) < 2L || !is_flag(binary) || !is_flag(na.rm)) {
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
      plan_like("community_distances", x = x, index = vegan_index(method))
    }
  },
  run = function(x, job, binary = FALSE, na.rm = FALSE) {
    x <- as.matrix(x)
    marks <- job$.marks
    method <- vegan_method(marks)
    obstacle <- vegan_obstacle(x, method, binary, na.rm)
    if (!is.null(obstacle)) {
      return(obstacle)
    }
    call <- match.call(vegan::vegdist, call_of(job), envir = calling_frame(job))
    marks[c("Size", "call")] <- list(nrow(x), call)
    marks <- append(marks, list(Labels = rownames(x)), match("Size", names(marks)))
    if (binary && method != "gower") x <- x > 0
    if (!is.na(vegan_methods[[method]])) x <- vegan::decostand(x + 0, vegan_methods[[method]])
    if (binary && method == "gower") x <- x > 0
    found <- step_of(job, "community_distances", x = x, index = vegan_index(method), .marks = marks)
    if (anyNA(x) && anyNA(found)) declined("two rows have no column in common") else found
  }
)
# nolint end
