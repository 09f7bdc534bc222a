# hclust(), with the merges, the heights and the ties of R's own.

#' @include ops-declare.R
NULL

linkages <- c(
  "ward.D", "ward.D2", "single", "complete", "average", "mcquitty", "median", "centroid"
)

# R's object, from the four columns that the job has for its value.
hclust_object <- function(job, d, method = "complete") {
  found <- matrix(job$value, ncol = 4L)
  steps <- seq_len(nrow(found) - 1L)
  call <- match.call(stats::hclust, call_of(job), envir = calling_frame(job))
  structure(class = "hclust", list(
    merge = matrix(as.integer(found[steps, 1:2]), ncol = 2L), height = found[steps, 3L],
    order = as.integer(found[, 4L]), labels = attr(d, "Labels"),
    method = linkages[pmatch(method, linkages)], call = call, dist.method = attr(d, "method")
  ))
}

declare_threaded(
  "stats::hclust", c("d", "method", "members"), glance = NULL,
  left_to_r = c("a call with `members`", "values above 1e100, or a negative zero"),
  run = function(job) {
    failure <- start_on_threads(job)
    if (is.null(failure)) job$value <- with_job(hclust_object, job)
    failure
  },
  proof = function() {
    sizes <- abs(uneven_values(136))
    # The second has many ties.
    both <- lapply(list(sizes, ceiling(log(sizes)) %% 4), structure, Size = 17L, class = "dist")
    Map(function(d, method) list(d = d, method = method), both, rep(linkages, each = 2L))
  }
)
