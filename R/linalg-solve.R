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
#' Either operand of `solve()`, `backsolve()` and `forwardsolve()` may be plain. The default `tol`
#' of `solve()` is the machine epsilon of the arithmetic: `.Machine$double.eps` in `"f64"`, as in
#' base R, and `2^-23` otherwise. With 0, the condition number is not estimated.
#'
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
#' @evalRd method_aliases("chol", "chol2inv", "solve", "backsolve", "forwardsolve", "determinant")
#' @aliases backsolve,ANY,ANY-method
#' @rawNamespace export(solve, chol2inv, backsolve, forwardsolve)
NULL

# Converts the operands of a system, but not those for which base R has other code.
as_system <- function(job) {
  for (name in intersect(job$.given, op_of(job)$operands)) {
    x <- job[[name]]
    is_other <- is.complex(x) || if (name == "a") is.object(x) && !is.data.frame(x) else
      name == "x" && is.data.frame(x)
    if (!is_other) job[[name]] <- (if (name == "a") as_matrix_operand else as_operand)(x, name)
  }
}

# Raises the error that base R has for an `example` with a bad first pivot, for the pivot `figure`.
pivot_error <- function(example, figure) abort_like(example, "1", sprintf("%.0f", figure))
