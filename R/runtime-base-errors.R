# Raises base R's own errors, with this package's classes.

# Evaluates base R's code, and gives its errors this package's class.
as_base_r <- function(value) {
  withCallingHandlers(value, error = reclass_base_error, warning = drop_values)
}

reclass_base_error <- function(e) {
  reclass_allocation_error(e)
  if (inherits(e, c("simpleError", "subscriptOutOfBoundsError"))) {
    abort("input", conditionMessage(e), also = setdiff(class(e), c("error", "condition")))
  }
  drop_values(e)
}

# Raises the error that `example` raises, with `actual` for each `figure` in it. That gives the
# wording of this version of R, in the user's language.
abort_like <- function(example, figure, actual) {
  abort("input", gsub(figure, actual, tryCatch(example, error = conditionMessage), fixed = TRUE))
}
