# A dgCMatrix with about this `share` of its cells stored, whose values `draw` gives.
random_sparse <- function(rows, cols, share = 0.2, draw = stats::rnorm) {
  testthat::skip_if_not_installed("Matrix")
  at <- which(stats::runif(rows * cols) < share) - 1
  values <- as.double(draw(length(at)))
  Matrix::sparseMatrix(at %% rows + 1, at %/% rows + 1, x = values, dims = c(rows, cols))
}

# Copies of the dgCMatrix `x`, which has at least two entries in its first column, with one fault.
invalid_forms <- function(x) {
  with_slot <- function(name, value) `attr<-`(x, name, value)
  last <- length(x@i)
  list(
    with_slot("i", replace(x@i, last, nrow(x))), with_slot("i", replace(x@i, 1L, -1L)),
    with_slot("i", replace(x@i, 2L, NA)), with_slot("i", replace(x@i, 2L, x@i[1L])),
    with_slot("i", x@i[-1L]), with_slot("i", x@i + 0), with_slot("x", x@x[-1L]),
    with_slot("x", x@x > 0), with_slot("p", x@p[-2L]), with_slot("p", replace(x@p, 1L, 1L)),
    with_slot("p", replace(x@p, 2L, last + 1L)), with_slot("p", integer()),
    with_slot("p", replace(x@p, ncol(x) + 1L, .Machine$integer.max)),
    with_slot("Dim", c(NA, ncol(x))), with_slot("Dimnames", list("a", NULL))
  )
}
