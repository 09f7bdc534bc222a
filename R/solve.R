# What the factorisations and solves share.

#' Factorise and solve on the GPU
#'
#' Methods for resident matrices, with the arguments, dimnames and errors of base R's [chol()],
#' [chol2inv()], [backsolve()], [forwardsolve()], [solve()] and [determinant()]. [det()] works
#' through the last. They are backward stable, as LAPACK's are: `solve()` and `determinant()` use
#' an LU factorisation with partial pivoting, and `tol` is compared with LAPACK's estimate of the
#' reciprocal condition number. Their errors have the class `ggmlvk_error_input`.
#'
#' Each call waits for the device. A matrix on several devices is gathered on the first, which
#' needs room for all of it in one allocation, and a resident result is spread again. A matrix in
#' `"f16"` is factorised in `"f32"`.
#'
#' Base R's own code runs on the host, as [ggml_vulkan_report()] then says, for `pivot = TRUE`,
#' for a complex operand, and for factorising or inverting a matrix with missing or infinite
#' values, where the answer depends on the LAPACK that R uses. It also runs, with a message, for the
#' rare system whose pivots grow so much that the solution depends on how each sum is rounded.
#'
#' @param x A resident matrix. For `backsolve()` and `forwardsolve()`, the right-hand sides: a
#'   resident or plain matrix, or a vector.
#' @param a A square matrix, resident or plain.
#' @param b The right-hand sides: a resident or plain matrix, or a vector. If it is missing, `a` is
#'   inverted.
#' @param r,l A resident or plain matrix, of which one triangle is read.
#' @param tol A system whose reciprocal condition number is below this is an error, and 0 skips
#'   the estimate. The default is the machine epsilon of the arithmetic: base R's in `"f64"`, and
#'   `2^-23` otherwise.
#' @param pivot,size,k,upper.tri,transpose,logarithm As in base R.
#' @param ... Passed to base R's code.
#' @return As in base R. A matrix is resident unless an operand is plain.
#' @examples
#' a <- as_gpu_matrix(cor(longley))
#' solve(a, 1:7)
#' r <- chol(a)
#' backsolve(r, backsolve(r, 1:7, transpose = TRUE))
#' all.equal(as.matrix(chol2inv(r)), as.matrix(solve(a)), check.attributes = FALSE)
#' determinant(a)$modulus
#' @name ggmlvk_matrix-solve
#' @aliases solve chol2inv backsolve forwardsolve
#' @aliases solve,ggmlvk_matrix,ANY-method solve,ANY,ggmlvk_matrix-method
#' @aliases solve,ggmlvk_matrix,ggmlvk_matrix-method
#' @aliases backsolve,ANY,ggmlvk_matrix-method backsolve,ggmlvk_matrix,ggmlvk_matrix-method
#' @aliases backsolve,ANY,ANY-method
#' @aliases forwardsolve,ANY,ggmlvk_matrix-method forwardsolve,ggmlvk_matrix,ggmlvk_matrix-method
#' @rawNamespace export(solve, chol2inv, backsolve, forwardsolve)
#' @rawNamespace exportMethods(solve, chol2inv, backsolve, forwardsolve)
NULL

solve_operand <- function(x, arg) if (is.complex(x)) x else as_operand(x, arg)

matrix_operand <- function(x, arg) {
  x <- solve_operand(x, arg)
  if (length(dim(x)) == 2L) x else as.matrix(x)
}

# The shape of a matrix, or of anything else as one column.
shape_as_matrix <- function(x) if (length(dim(x)) == 2L) dim(x) else c(length(x), 1L)

is_square <- function(x) length(dim(x)) == 2L && nrow(x) == ncol(x) && nrow(x) > 0L

is_flag <- function(x) isTRUE(x) || isFALSE(x)

is_number <- function(x) is.numeric(x) && isTRUE(!is.na(x))

# The number of leading rows that `size` asks for, or NA unless it is from 1 to `most`.
leading_count <- function(size, most) {
  if (is_number(size) && size >= 1 && size < most + 1) as.integer(size) else NA
}

# Why an operation cannot run on a device, or NULL. Arguments that are not `regular` are left to
# base R, which also has the error for those that are wrong.
why_on_host <- function(regular, operands) {
  if (!regular || any(vapply(operands, is.complex, NA))) {
    "these arguments have no device path"
  } else if (!do.call(ready, operands)) {
    "an operand is on the host"
  }
}

not_finite_reason <- "the matrix has missing or infinite values"
unstable_reason <- "the pivots grow so much that the result depends on how sums are rounded"

# Runs one factorisation or solve, whose result has `shape` and `dimnames`.
# - `start(task, shape, result)` calls the entry point.
# - `in_base_r` is evaluated only if the host has to do the work.
# - `bad_pivot(number)` raises the error for a pivot that cannot be used.
run_solver <- function(op, operands, regular, shape, dimnames = NULL, start, in_base_r, bad_pivot) {
  like <- if (all(vapply(operands, isS4, NA))) operands[[1L]]
  prec <- highest_prec(operands)
  reason <- why_on_host(regular, operands)
  if (!is.null(reason)) {
    return(resident_on_host(op, in_base_r, like, prec, reason))
  }
  result <- if (is.null(like)) new_result(shape, dimnames)
  values <- NULL
  outcome <- await(op, reason = "an operand is resident", function(task) {
    values <<- start(task, c(shape, 1L)[1:2], result)
  })
  switch(outcome[1L],
    if (is.null(like)) result else new_resident(values, like, shape, dimnames, prec = prec),
    resident_on_host(op, in_base_r, like, prec, not_finite_reason),
    bad_pivot(sprintf("%.0f", outcome[2L])),
    abort_like(base::solve(diag(c(1, 0.125)), tol = 1), "0.125", sprintf("%g", outcome[2L])),
    {
      inform("running `", op, "` on the host, because ", unstable_reason, ".")
      resident_on_host(op, in_base_r, like, prec, unstable_reason)
    }
  )
}

# Raises the error that `example` raises, with `actual` for each `figure` in it. That gives the
# wording of this version of R, in the user's language.
abort_like <- function(example, figure, actual) {
  abort("input", gsub(figure, actual, tryCatch(example, error = conditionMessage), fixed = TRUE))
}
