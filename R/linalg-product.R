#' Matrix products on the GPU or the CPU, whichever is faster
#'
#' Replacements for [`%*%`], [crossprod()] and [tcrossprod()], with base R's rules for vectors,
#' dimnames and non-conformable arguments. `ggml_matmul_f64()` is `ggml_matmul()` in double
#' precision. With one argument, `ggml_crossprod()` and `ggml_tcrossprod()` copy the matrix to the
#' GPU once, compute only one triangle of the result, and give an exactly symmetric matrix.
#'
#' The matrices need not fit on the [device][ggmlvk-package] (the GPU). If they need more than its
#' free memory, or than `options(ggmlvk.memory_limit)`, they are multiplied a piece at a time. In an
#' interactive session, work longer than two seconds shows a progress bar.
#'
#' @section Where a product runs:
#' `device = "auto"` uses the devices or R's own matrix library (its BLAS), whichever it expects to
#' be faster. It predicts this from speeds that it measures on this machine when they are first
#' needed. Starting the GPU and measuring take time, so small products never do either, and medium
#' ones do so only once R has spent enough time on them to make it worthwhile. With no suitable
#' device the product runs on R's BLAS, and a message says so once. [ggml_vulkan_report()] tells
#' where a product ran, and why. Set `options(ggmlvk.device)` to make `"auto"` always mean the same
#' place.
#'
#' With any other value of `device`, the product runs there or gives an error. The result is then
#' exactly the same each time, as long as the devices, the options and the tuning (see
#' [ggml_vulkan_tune()]) are the same.
#'
#' @section Sparse matrices:
#' Either operand, or both, may be a `dgCMatrix` from the package Matrix. It stays sparse, and the
#' result is a plain R matrix with the values that Matrix gives. So a cell that is not stored adds
#' nothing to a sum, even if its partner is `NA` or infinite. An invalid object is an error.
#' Matrix's symmetric, triangular, triplet, row-compressed, logical and pattern sparse classes are
#' first converted to a `dgCMatrix`.
#'
#' These products are always in double precision, whatever `prec` is. On the CPU they run on the
#' package's own threads, and not on R's BLAS. Several devices divide the dense operand among them.
#'
#' If both operands are sparse, as in `ggml_crossprod(A)`, a GPU gets one of them with its zeros
#' filled in, up to 128 MiB at a time. The threads skip those zeros, so `"auto"` chooses a GPU only
#' for large matrices that are fairly full. If each operand stores a missing or infinite value, the
#' zeros would change the result. The product then runs on the threads whatever `device` is, and a
#' message says so if it was meant for a GPU.
#'
#' @section Precision:
#' `"f64"` is double precision, and is as accurate as a BLAS, the library behind R's own `%*%`.
#' `"f32"` and `"f16"` round the entries to about 7 and 3 significant digits, and add the terms in
#' single precision (about 7 digits). They lose digits, but still handle very large and very small
#' numbers, because each row of the left matrix and each column of the right is first scaled by a
#' power of two. The error in a cell of the result is relative to the largest entries of the row and
#' the column that it is made from. A product that runs on R's BLAS is always in double precision.
#'
#' Some GPUs have matrix units (tensor cores), which multiply low-precision numbers very fast. Large
#' products use them where they are measured to be faster than the ordinary method:
#'
#' * `"f16"` uses them directly.
#' * `"f32"` writes each entry as the sum of two `"f16"` numbers. The error is at most twice that of
#'   the ordinary method.
#' * `"f64"` turns the entries into integers, and multiplies those exactly. The error stays within
#'   the bound that holds for a BLAS.
#'
#' If the entries are such that these bounds could not be met, the ordinary method is used.
#' `options(ggmlvk.emulate = TRUE)` or `FALSE` overrides the speed measurements, and
#' `ggml_vulkan_report()$kernel` names the method that ran (see [ggml_vulkan_report()]).
#'
#' The integer method also gives `"f64"` products of plain R matrices on a device that has no double
#' precision. It cannot do so if the entries within a row or column differ too much in size. A call
#' that named the device then gives an error, and any other call runs on R's BLAS and says so.
#'
#' A result is `NA` or `NaN`, or infinite, in the cells where base R's is, unless a sum overflows
#' midway. As in base R, which of `NA` and `NaN` a cell gets is not defined. Some GPU drivers do not
#' support doubles smaller than 2.2e-308 in size (denormal numbers), and treat them as 0.
#'
#' @param A,B Double, integer or logical matrices or vectors, or anything that [as.matrix()] makes
#'   numeric, such as a data frame. They may be resident, that is, already on a GPU (see
#'   [as_gpu_matrix()]). The product then runs on their devices and in their precision, unless you
#'   give `device` or `prec`, in which case they are moved or converted first. The classes under
#'   "Sparse matrices" stay sparse. Any other sparse matrix is made dense, and if that takes 1 MiB
#'   or more, a message gives the size.
#' @param device Where to run: `"auto"` to let the package choose; `"gpu"` for the best GPU, or the
#'   devices chosen with [ggml_vulkan_make_context()]; `"cpu"` for R's BLAS; or device ids, counted
#'   from 0, among which the work is divided.
#' @param prec The precision: `"f64"` (double), `"f32"` (single) or `"f16"` (half).
#' @return A double matrix, which is resident if both operands are.
#' @examples
#' x <- matrix(rnorm(600), 200, 3, dimnames = list(NULL, c("a", "b", "c")))
#' ggml_crossprod(x)
#' all.equal(ggml_matmul(x, 1:3), x %*% 1:3)
#' all.equal(ggml_matmul_f64(t(x), x), crossprod(x))
#' dim(ggml_tcrossprod(x))
#' ggml_vulkan_report()$reason
#' @include linalg-product-resident.R
#' @export
ggml_matmul <- function(A, B, device = "auto", prec = "f64") {
  routed_product("ggml_matmul", "%*%", A, B, device, prec, missing(prec))
}

#' @rdname ggml_matmul
#' @export
ggml_crossprod <- function(A, B = NULL, device = "auto", prec = "f64") {
  routed_product("ggml_crossprod", "crossprod", A, B, device, prec, missing(prec))
}

#' @rdname ggml_matmul
#' @export
ggml_tcrossprod <- function(A, B = NULL, device = "auto", prec = "f64") {
  routed_product("ggml_tcrossprod", "tcrossprod", A, B, device, prec, missing(prec))
}

#' @rdname ggml_matmul
#' @export
ggml_matmul_f64 <- function(A, B, device = "auto") {
  routed_product("ggml_matmul_f64", "%*%", A, B, device, "f64", FALSE)
}

routed_product <- function(name, op, x, y, device, prec, any_prec) {
  is_open <- identical(device, "auto") && identical(prec, "f64")
  found <- if (is_open) .External2(C_offer, product_callers[[op]], FALSE)
  reason <- if (isFALSE(found$.has_resident)) found$.small
  if (!is.null(reason) && state$bare && found$.cells < large_result) {
    return(reported_on_host(name, reason, base_product(op, x, y), "BLAS"))
  }
  checked_product(name, op, x, y, device, prec, any_prec, reason)
}

# There may be a `reason` already for which the work belongs on the host.
checked_product <- function(name, op, x, y, device, prec, any_prec, reason) {
  if (is_sparse(x) || is_sparse(y)) {
    return(run_sparse_product(name, op, x, y, device, prec))
  }
  x <- as_operand(x, "A")
  y <- if (op == "%*%" || !is.null(y)) as_operand(y, "B")
  prec <- check_prec(prec)
  if (is_resident(x) || is_resident(y)) {
    return(relocated_product(name, op, x, y, device, if (!any_prec) prec))
  }
  run_product(name, op, x, y, prec, .small = reason, .device = device)
}

product_callers <- sapply(simplify = FALSE, c("%*%", "crossprod", "tcrossprod"), function(name) {
  new_caller(operations[[name]], c("x", "y"))
})
