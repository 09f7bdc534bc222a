# apply() and as.dist() of a plain matrix.

#' @include ops-declare.R threads-order.R
NULL

# The arguments that the threads understand beside the vector, for each function that apply() may be
# given.
applied_arguments <- function() {
  summaries <- c("sum", "mean", "var", "sd", "min", "max", "range")
  own <- c("sort", "order", "rank", "median", "quantile", "mad", "p.adjust")
  c(
    sapply(summaries, function(name) "na.rm", simplify = FALSE),
    lapply(mget(own, operations), function(op) op$args[-1L])
  )
}

# What the job's dots hold, by the names that R's function `name` gives them. It is NULL if they
# have anything but the `known` ones.
applied_with <- function(job, name, known) {
  dots <- if ("..." %in% job$.given) eval(quote(list(...)), job$.frame)
  # The summaries take `na.rm` by its full name only, as sum() does.
  f <- if (identical(known, "na.rm") && name != "median") args(sum) else
    r_function(operations[[name]], worker = TRUE)
  call <- tryCatch(match.call(f, as.call(c(quote(f), quote(x), dots))), error = function(e) NULL)
  given <- as.list(call)[-1:-2]
  is_first <- !is.null(call) && identical(call[[2L]], quote(x))
  if (is_first && sum(names(given) %in% known) == length(given)) c(given, list(.function = name))
}

# The names of the cells in each row or column of the job's matrix.
cell_names <- function(job) dimnames(job$X)[[3L - job$MARGIN]]

# The names of the sorted cells differ from one row or column to the next, and R then drops them.
sorted_names_differ <- function(job) {
  sorted_names <- function(n) {
    line <- if (job$MARGIN == 1L) job$X[n, ] else job$X[, n]
    names(sort.int(`names<-`(line, cell_names(job)), decreasing = isTRUE(job$decreasing)))
  }
  dim(job$X)[job$MARGIN] > 1L && !identical(sorted_names(1L), sorted_names(2L))
}

# Which of R's functions with these `names` the job applies, or NULL.
applied_name <- function(job, names) {
  f <- job$FUN
  if (is.character(f) && length(f) == 1L) {
    f <- get0(f, if (is.null(job$.number)) topenv() else calling_frame(job), "function")
  }
  if (is.numeric(job$X) || is.logical(job$X)) name_in_r(f, names, job$X[0L])
}

start_applying <- function(job) {
  known <- applied_arguments()
  name <- applied_name(job, names(known))
  if (is.null(name)) {
    return(declined(no_threads_code("this function"), is_fault = TRUE))
  }
  given <- applied_with(job, name, known[[name]])
  list2env(as.list(given), job)
  if (is.null(given) || name == "sort" && length(cell_names(job)) && !sorted_names_differ(job)) {
    return(declined(no_threads_code("these arguments")))
  }
  if (name == "quantile") start_quantiles(job) else start_on_threads(job)
}

applied_marks <- function(job) {
  count <- dim(job$X)[job$MARGIN]
  labels <- dimnames(job$X)
  own <- if (job$.function %in% c("rank", "p.adjust")) cell_names(job) else job$.names
  if (length(job$value) == count) {
    return(list(names = labels[[job$MARGIN]]))
  }
  labels <- c(list(own), if (is.null(labels)) list(NULL) else labels[job$MARGIN])
  if (!is.null(names(labels)) && length(own) == length(cell_names(job))) {
    names(labels)[1L] <- names(dimnames(job$X))[3L - job$MARGIN]
  }
  is_labelled <- !is.null(names(labels)) || any(lengths(labels) > 0L)
  list(dim = c(length(job$value) %/% count, count), dimnames = if (is_labelled) labels)
}

declare_threaded(
  "base::apply", c("X", "MARGIN", "FUN", "...", "simplify"), methods = "own",
  left_to_r = c(
    paste("any `FUN` but", toString(names(applied_arguments()))),
    "two margins, or an array that is no matrix", "`simplify = FALSE`"
  ),
  run = function(job) start_applying(job), marks = function(job) applied_marks(job),
  proof = function() {
    x <- matrix(uneven_values(120), 30, dimnames = list(rows = 1:30, columns = letters[1:4]))
    lapply(c("sum", "mean", "var", "rank", "range"), function(f) list(X = x, MARGIN = 2, FUN = f))
  }
)

declare_threaded(
  "stats::as.dist", c("m", "diag", "upper"), default = "as.dist.default",
  marks = function(m, job, diag = FALSE, upper = FALSE) {
    method <- r_function(op_of(job), worker = TRUE)
    call <- match.call(method, call_of(job), envir = calling_frame(job))
    own <- attributes(method(matrix(0, 0L, 0L), diag, upper))
    own[c("Size", "call")] <- list(nrow(m), `[[<-`(call, 1L, quote(as.dist.default)))
    c(list(Labels = if (is.null(rownames(m))) colnames(m) else rownames(m)), own)
  }
)
