# What the factorisations and solves share.

#' Factorise and solve on the GPU
#'
#' These methods for [resident][ggmlvk-package] matrices, those from [as_gpu_matrix()], have the
#' arguments, dimnames and errors of base R's [chol()], [chol2inv()], [backsolve()],
#' [forwardsolve()], [solve()] and [determinant()]. [det()] works too, since it calls
#' `determinant()`. They are backward stable, like the LAPACK routines that base R uses: `solve()`
#' and `determinant()` use an LU factorisation with row pivoting, and `tol` is compared with
#' LAPACK's estimate of the reciprocal condition number. Their errors have the class
#' `ggmlvk_error_input`.
#'
#' Each call returns only when the device (the GPU) has finished. A matrix that is divided among
#' several devices is first copied to the first of them, which needs room for all of it in one block
#' of memory. A resident result is then divided among them again. A matrix in `"f16"` is factorised
#' in `"f32"`.
#'
#' In these cases base R's own code runs on the CPU instead, and [ggml_vulkan_report()] says so:
#'
#' * `pivot = TRUE`.
#' * An operand is complex.
#' * The matrix to factorise or invert has missing or infinite values, where the answer depends on
#'   the LAPACK that R uses.
#' * Rarely, the pivots grow so much during the factorisation that the solution depends on how each
#'   sum is rounded. This case also gives a message.
#'
#' @param x A resident matrix. For `backsolve()` and `forwardsolve()`, the right-hand sides: a
#'   resident or plain matrix, or a vector.
#' @param a A square matrix, resident or plain.
#' @param b The right-hand sides: a resident or plain matrix, or a vector. If it is missing, `a` is
#'   inverted.
#' @param r,l A resident or plain matrix, of which only one triangle is used.
#' @param tol It is an error if the reciprocal condition number is below this. With 0, that number
#'   is not estimated. The default is the machine epsilon of the arithmetic: `.Machine$double.eps`
#'   in `"f64"`, as in base R, and `2^-23` otherwise.
#' @param pivot,size,k,upper.tri,transpose,logarithm As in base R.
#' @param ... Passed to base R's code.
#' @return As in base R. A matrix result is resident, unless an operand is a plain R matrix or
#'   vector.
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
#' @aliases solve,ggmlvk_matrix,ggmlvk_matrix-method solve,ggmlvk_matrix,Matrix-method
#' @aliases backsolve,ANY,ggmlvk_matrix-method backsolve,ggmlvk_matrix,ggmlvk_matrix-method
#' @aliases backsolve,ANY,ANY-method
#' @aliases forwardsolve,ANY,ggmlvk_matrix-method forwardsolve,ggmlvk_matrix,ggmlvk_matrix-method
#' @rawNamespace export(solve, chol2inv, backsolve, forwardsolve)
#' @rawNamespace exportMethods(solve, chol2inv, backsolve, forwardsolve)
NULL

solve_operand <- function(x, arg) if (is.complex(x)) as_plain(x) else as_operand(x, arg)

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

# Arguments that are not `regular` are left to base R, which also has the error for wrong ones.
solver_route <- function(operands, regular, chosen = NULL) {
  is_usable <- regular && !any(vapply(operands, is.complex, NA))
  if (is_usable && !is.null(chosen)) {
    return(chosen)
  }
  resident_route(unname(operands), if (!is_usable) no_gpu_code("these arguments"))
}

not_finite_reason <- "the matrix has missing or infinite values"
unstable_reason <- "the pivots grow so much that the result depends on how sums are rounded"

# Runs one factorisation or solve, whose result has `shape` and `dimnames`.
# - `start(options, result)` calls the entry point.
# - `in_base_r` is evaluated only if the host has to do the work.
# - `bad_pivot(number)` raises the error for a pivot that cannot be used.
# - `route` is NULL for work that goes where its resident operands are.
run_solver <- function(op, operands, regular, shape, dimnames = NULL, start, in_base_r, bad_pivot,
                       route = NULL) {
  route <- solver_route(operands, regular, route)
  are_resident <- vapply(operands, is_resident, NA)
  like <- if (all(are_resident)) operands[[1L]] else kept_like(route, shape)
  prec <- if (any(are_resident)) highest_prec(operands) else "f64"
  on_devices <- function() {
    # A single column may yet become a vector.
    result <- if (is.null(like)) routed_result(if (isTRUE(shape[2L] > 1L)) route, shape, dimnames)
    found <- await(start(native_options(op, route), result))
    switch(found$outcome,
      solved = if (is.null(like)) result else
        new_resident(found$values, like, shape, dimnames, prec = prec),
      singular = ,
      not_positive_definite = bad_pivot(sprintf("%.0f", found$info)),
      ill_conditioned = {
        abort_like(base::solve(diag(c(1, 0.125)), tol = 1), "0.125", sprintf("%g", found$rcond))
      },
      not_finite = declined(not_finite_reason),
      unstable = {
        inform("running `", op, "` on the host, because ", unstable_reason, ".")
        declined(unstable_reason)
      }
    )
  }
  run_routed(op, route, on_devices(), in_base_r, like, prec)
}
