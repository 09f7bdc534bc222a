# kmeans(). R's own sample.int() draws the starts.

#' @include ops-declare.R ops-seed.R
NULL

# The job's argument `name`, which this evaluates if no plan has, or else its `default`.
argument_of <- function(job, name, default) {
  if (name %in% job$.given) eval(as.name(name), job$.frame) else default
}

# Turns the job's argument `name` into a matrix of doubles. Returns whether R's own code does that.
make_double_matrix <- function(job, name) {
  known <- paste0("as.matrix.", c("default", "data.frame"))
  if (is.object(job[[name]]) && has_s3_method(job[[name]], "as.matrix", known, topenv())) {
    return(FALSE)
  }
  job[[name]] <- as.matrix(job[[name]])
  if (!is.double(job[[name]])) storage.mode(job[[name]]) <- "double"
  TRUE
}

# Gives the job the rows of its first start as `.starts`, and those that it may draw `.among`.
# Returns NULL, or declined().
draw_first_start <- function(job, count) {
  k <- job$centers
  if (count == 1) {
    job$.starts <- sample.int(nrow(job$x), k)
    if (!any(duplicated(job$x[job$.starts, , drop = FALSE]))) {
      return(NULL)
    }
  }
  failure <- start_on_threads(job, .step = "distinct")
  if (!is.null(failure)) {
    return(failure)
  }
  job$.among <- base::which(job$value)
  job$value <- NULL
  if (length(job$.among) < k) {
    return(declined("there are too few distinct rows", is_fault = TRUE))
  }
  job$.starts <- draw_start(job)
  NULL
}

draw_start <- function(job) job$.among[sample.int(length(job$.among), job$centers)]

# The two ways to start. Each gives the job the `value` of the native routine and the `.limit` of
# the iterations, and evaluates the arguments when R does. It returns NULL, or declined().
fit_given_centres <- function(job) {
  if (!make_double_matrix(job, "centers")) {
    return(declined(no_threads_code("these arguments")))
  }
  if (any(duplicated(job$centers))) {
    return(declined("the centres are not distinct", is_fault = TRUE))
  }
  job$.limit <- argument_of(job, "iter.max", 10L)
  if (!is_one_number(argument_of(job, "nstart", 1L))) {
    return(declined(no_threads_code("these arguments")))
  }
  start_on_threads(job, .step = "fit", .starts = job$centers)
}

# This one also notes the `.first_seed`, which the first start leaves.
fit_drawn_centres <- function(job) {
  if (!can_restore_seed()) {
    return(declined(no_threads_code("this generator")))
  }
  count <- argument_of(job, "nstart", 1L)
  failure <- draw_first_start(job, count)
  if (!is.null(failure)) {
    return(failure)
  }
  job$.limit <- argument_of(job, "iter.max", 10L)
  job$.first_seed <- globalenv()$.Random.seed
  later <- lapply(rep(list(job), count - 1L), draw_start)
  start_on_threads(job, .step = "fit", .starts = c(job$.starts, unlist(later)))
}

fit_starts <- function(job) {
  if (!make_double_matrix(job, "x")) {
    declined(no_threads_code("these arguments"))
  } else if (length(job$centers) == 1L) {
    fit_drawn_centres(job)
  } else {
    fit_given_centres(job)
  }
}

is_one_number <- function(x) is.numeric(x) && !is.object(x) && length(x) == 1L && !is.na(x)

# The texts of R's warnings for a start that ended so.
start_warnings <- function(job, ifault, has_empty) {
  limit <- as.integer(job$.limit)
  empty <- if (has_empty) {
    gettext("empty cluster: try a better set of initial centers", domain = "R-stats")
  }
  unfinished <- if (ifault == 2L) {
    texts <- paste("did not converge in %d", c("iteration", "iterations"))
    sprintf(ngettext(limit, texts[1L], texts[2L], domain = "R-stats"), limit)
  } else if (ifault == 4L) {
    text <- "Quick-TRANSfer stage steps exceeded maximum (= %d)"
    gettextf(text, 50L * nrow(job$x), domain = "R-stats")
  }
  c(empty, unfinished, empty)
}

# R warns of a start before it draws the next, and a handler may end the call there. So the starts
# are drawn again.
warn_of_starts <- function(job, found) {
  restore_seed(job$.first_seed)
  for (n in seq_along(found$ifault)) {
    if (n > 1L) draw_start(job)
    for (text in start_warnings(job, found$ifault[n], found$has_empty[n])) {
      warning(text, call. = FALSE, domain = NA)
    }
  }
}

kmeans_object <- function(job, found) {
  k <- length(found$size)
  within <- sum(found$withinss)
  ifault <- found$ifault[found$best]
  is_hartigan_wong <- startsWith("Hartigan-Wong", argument_of(job, "algorithm", "H"))
  structure(class = "kmeans", list(
    cluster = `names<-`(found$cluster, rownames(job$x)),
    centers = matrix(found$centers, k, dimnames = list(seq_len(k), colnames(job$x))),
    totss = found$totss, withinss = found$withinss, tot.withinss = within,
    betweenss = found$totss - within, size = found$size, iter = found$iter[found$best],
    ifault = if (is_hartigan_wong || ifault != 0L) ifault
  ))
}

run_kmeans <- function(job) {
  seed <- globalenv()$.Random.seed
  on.exit(restore_seed(seed))
  failure <- start_on_threads(job, .step = "check")
  if (is.null(failure)) failure <- fit_starts(job)
  if (!is.null(failure)) {
    return(failure)
  }
  on.exit()
  found <- job$value
  if (any(found$ifault != 0L, found$has_empty)) warn_of_starts(job, found)
  job$value <- kmeans_object(job, found)
  NULL
}

declare_threaded(
  "stats::kmeans", c("x", "centers", "iter.max", "nstart", "algorithm"),
  left_to_r = c(
    "one centre, or a call with `trace`", "values above 1e100",
    unrestorable_generators
  ),
  run = function(job) run_kmeans(job),
  proof = function() {
    x <- matrix(uneven_values(427), 61)
    given <- lapply(c("Hartigan-Wong", "Lloyd", "MacQueen"), function(algorithm) {
      list(x = x, centers = x[1:9, ], iter.max = 99, algorithm = algorithm)
    })
    # Two calls draw alike only if there is a seed to put back.
    drawn <- list(x = x[c(1:61, 1:9), ], centers = 4, iter.max = 99, nstart = 3)
    c(given, if (!is.null(globalenv()$.Random.seed)) list(drawn))
  }
)
