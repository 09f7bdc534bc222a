# Spares `t(x) %*% y` and `x %*% t(y)` their transposes.
#
# The mask of t() sees that the mask of `%*%` is evaluating it, and hands that its own operand in a
# wrapper that the script never meets. The product is then a crossprod() or a tcrossprod(). If R's own
# code gets it after all, the transpose is made first.

is_transposed <- function(x) inherits(x, "ggmlvk_transposed")

# Whether the job's call is the very operand that the mask of `%*%` waits for, and the first such.
is_factor_of_product <- function(job) {
  number <- job$.number - 1L
  call <- if (number > 0L) sys.call(number)
  is_mask <- length(call) == 3L && identical(call[[1L]], quote(`%*%`)) && is.null(names(call)) &&
    identical(environment(sys.function(number)), .BaseNamespaceEnv)
  if (!is_mask) {
    return(FALSE)
  }
  # The mask names its first operand before it evaluates the second.
  frame <- sys.frame(number)
  side <- if (exists("x", frame, inherits = FALSE)) 3L else 2L
  !is_transposed(frame$x) && identical(call[[side]], call_of(job)) &&
    sys.parents()[number] == sys.parents()[job$.number]
}

# Gives a job of t() the wrapper as its value, if it may. Returns whether it has.
defer_transpose <- function(job) {
  is_deferred <- is.matrix(job$x) && is_plain_numbers(job$x) && length(job$x) > 0L &&
    is_factor_of_product(job) && !has_other_method(job) && wished_device("auto") != "cpu"
  if (is_deferred) {
    # A list would go on counting as a reference to the operand.
    wrapper <- new.env(parent = emptyenv())
    wrapper$x <- job$x
    job$value <- `class<-`(wrapper, "ggmlvk_transposed")
  }
  is_deferred
}

# Takes the operand out of any wrapper that a job of `%*%` has. The job has no value yet.
unwrap_transpose <- function(job) {
  side <- match(TRUE, c(is_transposed(job$x), is_transposed(job$y)))
  if (is.na(side)) {
    return(FALSE)
  }
  name <- job$.transposed <- c("x", "y")[side]
  wrapper <- job[[name]]
  job[[name]] <- wrapper$x
  wrapper$x <- NULL
  other <- c("y", "x")[side]
  depth <- dim(job[[name]])[side]
  is_column <- side == 1L && length(dim(job$y)) %in% c(0L, 2L) && NCOL(job$y) == 1L && depth > 1L
  fits <- is_plain_numbers(job[[other]]) && (is.matrix(job[[other]]) || is_column) &&
    identical(c(dim(job[[other]]), length(job[[other]]))[side], depth)
  if (!fits) {
    transpose_for_r(job)
    return(FALSE)
  }
  job$.name <- "%*%"
  job$.caller$name <- c("crossprod", "tcrossprod")[side]
  # Any BLAS has this product sooner than the transpose could be made.
  job$.caller$goes_on <- !is_column
  if (identical(job$x, job$y, num.eq = FALSE)) job$y <- NULL
  FALSE
}

# Makes the transpose that a job of `%*%` has done without, for the job and for its mask.
transpose_for_r <- function(job) {
  name <- job$.transposed
  operand <- if (is.null(job[[name]])) "x" else name
  job[[name]] <- run_op("t", x = job[[operand]], .on_threads = TRUE)
  assign(name, job[[name]], job$.frame)
  job$.transposed <- NULL
}
