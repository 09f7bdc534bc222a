# What the decompositions share.

#' Eigenvalues, singular values, QR and least squares on the GPU
#'
#' With a [resident][ggmlvk-package] matrix, one from [as_gpu_matrix()], these functions run on the
#' device (the GPU). They have base R's arguments and errors, and return base R's own objects, in
#' which every matrix is plain:
#'
#' * [base::eigen()] of a symmetric matrix.
#' * [base::svd()] and [base::La.svd()], and [stats::prcomp()].
#' * [base::qr()] and [base::qr.solve()]. The rank, the order of the columns and the layout of the
#'   result are base R's. With `LAPACK = TRUE`, rounding decides the order of columns that tie.
#' * [stats::lm.fit()] and [stats::lm.wfit()], with `NA` for the coefficients that base R drops.
#'
#' [base::qr.coef()], [base::qr.qy()], [base::qr.qty()], [base::qr.resid()] and [base::qr.Q()] take
#' the result of any `qr()`. They use a device if `y` is resident, or if their work is large enough
#' for that to be quicker.
#'
#' Write `eigen(x)` and not `base::eigen(x)`, which does not find these methods. `lm()` and `glm()`
#' do not find them either, so they run on the CPU.
#'
#' The values are as accurate as base R's, also where small ones stand beside large ones or the
#' columns are in mixed units. Such a matrix takes longer, since its values come from a sorted copy.
#' If a method does not converge, that is an error of class `ggmlvk_error_kernel`.
#'
#' @section Signs of vectors:
#' Vectors have base R's signs, and equal values come in base R's order. Above order 100, rounding
#' inside LAPACK decides the sign of about one eigenvector in twenty, so those may differ, as they
#' do in base R when the matrix changes in its last digit. The same holds for the basis that a
#' repeated value gets.
#'
#' @section Precision and memory:
#' A matrix in `"f32"` or `"f16"` is decomposed in single precision. Whatever decides a rank is done
#' in double precision: `qr()` unless `LAPACK = TRUE`, `lm.fit()`, `lm.wfit()`, and `prcomp()` with
#' a `tol`. If `symmetric` is not given, `eigen()` applies the test of [isSymmetric()], with a
#' tolerance of 100 times the machine epsilon of the arithmetic.
#'
#' A matrix that is divided among several devices is first copied to the first of them. That needs
#' room for about four matrices of its size for `eigen()`, six for `svd()` and three for `qr()`,
#' the matrix itself included.
#'
#' @section When the CPU does the work:
#' In these cases base R's own code runs instead, and [ggml_vulkan_report()] says why:
#'
#' * The matrix is [small][ggmlvk_matrix-methods], and you named no device for it.
#' * `eigen()` is given a matrix that is not symmetric.
#' * The device has no room, even if you named it. This case also gives a message.
#' * The work needs double precision, which the device lacks.
#' * An operand has missing or infinite values that base R accepts.
#'
#' @return As in base R.
#' @examples
#' x <- as_gpu_matrix(cbind(intercept = 1, as.matrix(longley[1:6])))
#' lm.fit(x, longley$Employed)$coefficients
#' qr(x)$rank
#' eigen(cor(x[, -1]))$values
#' summary(prcomp(x[, -1], scale. = TRUE, rank. = 2))
#' @name ggmlvk_matrix-decompositions
#' @evalRd method_aliases("eigen", "svd", "La.svd", "qr")
#' @aliases qr.solve qr.coef qr.qy qr.qty qr.resid qr.Q lm.fit lm.wfit
#' @aliases qr.solve,ggmlvk_matrix-method qr.coef,qr-method qr.qy,qr-method qr.qty,qr-method
#' @aliases qr.resid,qr-method qr.Q,qr-method prcomp.ggmlvk_matrix
#' @aliases lm.fit,ggmlvk_matrix,ANY-method lm.fit,ANY,ggmlvk_matrix-method
#' @aliases lm.fit,ggmlvk_matrix,ggmlvk_matrix-method lm.wfit,ggmlvk_matrix,ggmlvk_matrix-method
#' @aliases lm.wfit,ggmlvk_matrix,ANY-method lm.wfit,ANY,ggmlvk_matrix-method
#' @importFrom stats lm.fit lm.wfit prcomp
#' @exportMethod qr.solve qr.coef qr.qy qr.qty qr.resid qr.Q lm.fit lm.wfit
NULL

is_real_matrix <- function(x) is.matrix(x) && is_storable(x) && length(x) > 0L

# A copy of R's own function `f`, which calls the functions in `...` in place of their namesakes.
private_copy <- function(f, ...) {
  environment(f) <- list2env(list(...), parent = environment(f))
  f
}

# As run_routed(), for an operation on the resident matrix `x` that R's own code puts together
# around the operation `main`. `around(f)` gives its value, with `f` for `main`. The report says
# where that ran.
run_around <- function(op, x, main, around, in_base_r, needs_doubles = TRUE) {
  route <- if (is_real_matrix(x)) resident_route(list(x)) else
    host_route(no_gpu_code("these arguments"))
  if (is.null(route$is_host) && needs_doubles && lacks_doubles(x, route)) {
    route <- host_route(no_doubles_reason)
  }
  on_devices <- function() {
    started <- .Call(wrap__clock)
    seen <- NULL
    value <- as_base_r(around(function(x, ...) {
      found <- run_op(main, x = x, ...)
      seen <<- ggml_vulkan_report()
      found
    }))
    if (!is.null(seen)) {
      report_composite(op, seen$reason, started, seen$prec, seen$kernel, as.list(seen$bands))
    }
    value
  }
  run_routed(op, c(route, spills = TRUE), on_devices(), in_base_r)
}
