# Spares `t(x) %*% y` and `x %*% t(y)` their transposes.
#
# The mask of t() sees that the mask of `%*%` is evaluating it, and hands that its own operand in a
# wrapper that the script never meets. The product is then a crossprod() or a tcrossprod(). If R's
# own code gets it after all, the transpose is made first.

is_transposed <- function(x) inherits(x, "ggmlvk_transposed")

is_plain_matrix <- function(x) is.matrix(x) && is_plain_numbers(x) && length(x) > 0L

# Whether the function with this frame `number` is the mask of `%*%`, between two operands.
is_product_mask <- function(number) {
  call <- if (number > 0L) sys.call(number)
  length(call) == 3L && identical(call[[1L]], quote(`%*%`)) && is.null(names(call)) &&
    identical(environment(sys.function(number)), .BaseNamespaceEnv)
}

# Whether the job's call is the very operand that such a mask waits for. A second operand must
# follow a plain matrix, since the mask may leave any other product to R without a look at it.
is_factor_of_product <- function(job) {
  number <- job$.number - 1L
  if (!is_product_mask(number) || sys.parents()[number] != sys.parents()[job$.number]) {
    return(FALSE)
  }
  # The mask names its first operand before it evaluates the second.
  frame <- sys.frame(number)
  is_second <- exists("x", frame, inherits = FALSE)
  identical(sys.call(number)[[2L + is_second]], call_of(job)) &&
    (!is_second || is_plain_matrix(frame$x))
}

# Gives a job of t() the wrapper as its value, if it may. Returns whether it has.
defer_transpose <- function(job) {
  is_deferred <- is_plain_matrix(job$x) && is_factor_of_product(job) && !has_other_method(job) &&
    !identical(wished_device("auto"), "cpu")
  if (is_deferred) {
    # A list would go on counting as a reference to the operand.
    wrapper <- new.env(parent = emptyenv())
    wrapper$x <- job$x
    job$value <- `class<-`(wrapper, "ggmlvk_transposed")
  }
  is_deferred
}

# Whether `crossprod(x, y)` is `t(x) %*% y`, and `y` has one column.
fits_as_column <- function(x, y) {
  is_plain_numbers(y) && length(y) == nrow(x) && nrow(x) > 1L &&
    (is.null(dim(y)) || identical(dim(y), c(nrow(x), 1L)))
}

share_depth <- function(x, y, depth) is_plain_matrix(y) && depth(x) == depth(y)

# Turns a job of `%*%` that has a wrapper into one of crossprod() or tcrossprod(), which notes the
# operand that is `.transposed`. If the operands do not fit those, it makes the transpose.
unwrap_transpose <- function(job) {
  is_first <- is_transposed(job$x)
  if (!is_first && !is_transposed(job$y)) {
    return()
  }
  name <- job$.transposed <- if (is_first) "x" else "y"
  wrapper <- job[[name]]
  job[[name]] <- wrapper$x
  wrapper$x <- NULL
  job$.is_column <- is_first && fits_as_column(job$x, job$y)
  if (!job$.is_column && !share_depth(job$x, job$y, if (is_first) nrow else ncol)) {
    return(make_transpose(job))
  }
  job$.name <- "%*%"
  job$.before_r <- transposed_on_host
  job$.caller$name <- if (is_first) "crossprod" else "tcrossprod"
  if (identical(job$x, job$y, num.eq = FALSE)) job$y <- NULL
}

# Makes the transpose that a job has done without, for the job and for its mask.
make_transpose <- function(job) {
  name <- job$.transposed
  step <- new_job("t", x = NULL, .on_threads = TRUE)
  step$x <- if (is.null(job[[name]])) job$x else job[[name]]
  run_job(step)
  job$.frame[[name]] <- job[[name]] <- .Call(wrap__job_end, step)
}

# Readies such a job for R's own code. Returns whether it has the value instead, since any BLAS
# multiplies by one column sooner than the transpose could be made.
transposed_on_host <- function(job) {
  if (job$.is_column) job$value <- base::crossprod(job$x, job$y) else make_transpose(job)
  job$.is_column
}
