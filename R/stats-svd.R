# The largest singular values of a matrix, and their vectors.

#' @include ops-declare.R
NULL

#' The largest singular values and vectors
#'
#' Finds the `k` largest singular values of a matrix and their vectors, which is far quicker than
#' [svd()] when `k` is small. For a plain R matrix, the work runs on the best GPU, or on the CPU if
#' there is none.
#'
#' The method is block Lanczos bidiagonalisation with full reorthogonalisation. It iterates until,
#' for every singular value `d` with its vectors `u` and `v`, the residuals `x %*% v - d * u` and
#' `crossprod(x, u) - d * v` have a Euclidean norm of at most `tol * d[1]`. Each `d` is then that
#' close to a singular value of `x`, and usually far closer. If `maxit` iterations do not reach
#' this, the best values and vectors so far are returned with a warning.
#'
#' It neither uses nor changes R's random numbers, so the same call gives the same result. If `k`
#' exceeds the rank, the further values are zero to within the tolerance, and their vectors are
#' still orthonormal. The signs of each pair `u` and `v` are chosen so that, in the vector with
#' fewer elements, the element of largest absolute value is positive.
#'
#' @param x A plain matrix, a [resident][ggmlvk-package] one from [as_gpu_matrix()], or a sparse
#'   `dgCMatrix` from the package Matrix, with no missing or infinite value. A `dgCMatrix` stays
#'   sparse, and takes 28 bytes of the GPU's memory for each cell that it stores. The other sparse
#'   classes that [ggml_matmul()] keeps sparse are converted to it.
#' @param k The number of singular values to find, at most `min(dim(x))`.
#' @param tol The tolerance, relative to the largest singular value. The default is 1e-10, or 1e-5
#'   for a resident matrix in `"f32"` or `"f16"`, which is worked on in single precision.
#' @param maxit The largest number of iterations. Each multiplies `x` and its transpose by a block
#'   of a little over `k` vectors.
#' @return A list like that of [svd()]: `d`, the values in decreasing order, and `u` and `v`, the
#'   left and right vectors as columns. These two are resident if `x` is, and rounded to its
#'   precision.
#' @seealso [ggmlvk-functions] for irlba's own functions, which [ggml_accelerate()] runs on the GPU.
#' @examples
#' top <- ggml_svd(volcano, 3)
#' top$d
#' max(abs(volcano - top$u %*% (top$d * t(top$v))))
#' @export
ggml_svd <- function(x, k, tol = NULL, maxit = 500L) {
  given <- x
  x <- if (is_sparse(x)) sparse_parts(x, "x") else as_matrix_operand(x, "x")
  k <- check_count(k, "k")
  if (k > min(stored_dim(x))) {
    abort("input", "`k` is ", k, ", but `x` has only ", min(stored_dim(x)), " singular values.")
  }
  tol <- svd_tolerance(tol, x)
  wanted <- list(k = k, tol = tol, maxit = check_count(maxit, "maxit"))
  found <- operation("ggml_svd", list(x = if (is.list(x)) given else x, k = k, tol = tol), {
    route <- if (is_resident(x)) resident_route(list(x)) else device_route("auto", "f64")
    run_routed(
      "ggml_svd", route, find_triplets(x, wanted, native_options("ggml_svd", route)),
      host_triplets(x, wanted)
    )
  })
  if (found$residual > tol) {
    warn(
      "ggml_svd() did not converge: its error is still ", format(found$residual, digits = 2L),
      " of the largest singular value, and `tol` is ", format(tol), ".\nRaise `maxit` or `tol`."
    )
  }
  found[c("d", "u", "v")]
}

svd_tolerance <- function(tol, x) {
  if (is.null(tol)) {
    return(if (is_single(x)) 1e-5 else 1e-10)
  }
  if (!is.numeric(tol) || !isTRUE(tol > 0 & tol < 1)) {
    abort("input", "`tol` must be one number between 0 and 1.")
  }
  tol
}

# `d`, `u` and `v`, with the largest `residual` among them relative to the first value. The vectors
# are resident if `x` is. The native code runs on the host if `options` and `x` name no device.
find_triplets <- function(x, wanted, options) {
  shapes <- list(u = c(stored_dim(x)[1L], wanted$k), v = c(stored_dim(x)[2L], wanted$k))
  vectors <- if (!is_resident(x)) lapply(shapes, new_result)
  found <- await(.Call(wrap__truncated_svd, options, x, wanted, vectors$u, vectors$v))
  if (found$outcome == "not_finite") {
    abort("input", "`x` has infinite or missing values.\nRemove or impute them first.")
  }
  if (is_resident(x)) {
    vectors <- Map(new_resident, found[names(shapes)], list(x), shapes)
  }
  replace(found, names(shapes), vectors)
}

host_triplets <- function(x, wanted) {
  found <- find_triplets(as_plain(x), wanted, native_options("ggml_svd"))
  if (is_resident(x)) {
    found[c("u", "v")] <- lapply(found[c("u", "v")], host_resident, x)
  }
  found
}

# Baglama and Reichel's method from a given `start`. It has only device code, and serves as a step.
declare_op(
  "ggmlvk::restarted_svd", methods = NULL, leads = FALSE, operands = "x",
  c("x", "shape", "count", "size", "tol", "value_tol", "maxit", "centre", "scale", "start"),
  value = function(d, u, v, iterations, products) {
    list(d = d, u = u, v = v, iterations = iterations, products = products)
  }
)
