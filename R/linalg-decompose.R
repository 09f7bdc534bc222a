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
#' The methods are those of LAPACK, and are as accurate. An eigenvalue or singular value is right to
#' within a small multiple of the rounding error of the largest one. If a method does not converge,
#' that is an error of class `ggmlvk_error_kernel`.
#'
#' @section Signs of vectors:
#' An eigenvector or a pair of singular vectors is as right with its sign changed, and R leaves the
#' choice to its LAPACK. On a device, the element of largest absolute value is positive in each
#' eigenvector. The same holds for the shorter of each pair of singular vectors, and for `v` if the
#' matrix is square. So it holds for the loadings from `prcomp()` unless there are more variables
#' than observations. Work that runs on the CPU has base R's signs.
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
#' @aliases eigen svd La.svd qr.solve qr.coef qr.qy qr.qty qr.resid qr.Q lm.fit lm.wfit
#' @aliases eigen,ggmlvk_matrix-method svd,ggmlvk_matrix-method La.svd,ggmlvk_matrix-method
#' @aliases qr.solve,ggmlvk_matrix-method qr.coef,qr-method qr.qy,qr-method qr.qty,qr-method
#' @aliases qr.resid,qr-method qr.Q,qr-method qr.ggmlvk_matrix prcomp.ggmlvk_matrix
#' @aliases lm.fit,ggmlvk_matrix,ANY-method lm.fit,ANY,ggmlvk_matrix-method
#' @aliases lm.fit,ggmlvk_matrix,ggmlvk_matrix-method lm.wfit,ggmlvk_matrix,ggmlvk_matrix-method
#' @aliases lm.wfit,ggmlvk_matrix,ANY-method lm.wfit,ANY,ggmlvk_matrix-method
#' @importFrom stats lm.fit lm.wfit prcomp
#' @exportMethod eigen svd La.svd qr.solve qr.coef qr.qy qr.qty qr.resid qr.Q lm.fit lm.wfit
NULL

is_real_matrix <- function(x) is.matrix(x) && is_storable(x) && length(x) > 0L

# The work of one of the core's routines on `x`, with this `count` of vectors or responses.
work_of <- function(routine, x, count) list(routine = routine, shape = dim(x), count = count)

# The route for the plain or resident `x`. Arguments that are not `regular` are left to base R,
# which also has the error for wrong ones.
decomposition_route <- function(x, regular, work, needs_doubles = FALSE) {
  if (!regular) {
    return(host_route(no_gpu_code("these arguments")))
  }
  route <- if (is_resident(x)) {
    resident_route(list(x))
  } else {
    device_route("auto", "f64", "solvers", form = work)
  }
  if (is.null(route$is_host) && (needs_doubles || !is_resident(x)) && lacks_doubles(x, route)) {
    return(host_route(no_doubles_reason))
  }
  c(route, spills = TRUE)
}

no_doubles_reason <- "the work needs double precision, which the device lacks"

lacks_doubles <- function(x, route) {
  if (is_resident(x) && (!is_single(x) || identical(devices_of(x), host_only))) {
    return(FALSE)
  }
  able <- devices_storing("f64")
  ids <- if (at_home(x)) devices_of(x) else route$ids
  !failed(able) && length(able) && if (length(ids)) !all(able[ids + 1L]) else !any(able)
}

# What run_routed() needs to hear unless the core has `found` its results.
declined_unless_found <- function(found, value) {
  switch(found$outcome,
    found = value,
    not_finite = declined(not_finite_reason),
    singular = declined("the triangular factor has a zero on its diagonal")
  )
}

# Where the core puts vectors of this `shape`: in a plain matrix, or on the device if the route
# `kept` keeps them there.
vector_room <- function(shape, kept) {
  like <- kept_like(kept, shape)
  if (is.null(like)) new_result(shape) else list(shape = shape, like = like)
}

# The vectors that the core has put in that `room`, or has given the `handle` of.
vectors_in <- function(room, handle) {
  if (is.list(room)) new_resident(handle, room$like, room$shape) else room
}

# Raises base R's error for missing values, as `f` words it, with no need to fetch the matrix.
require_finite <- function(found, f) {
  if (found$outcome == "not_finite") {
    as_base_r(f(matrix(NA_real_)))
  }
  found
}

# A copy of R's own function `f`, which calls the functions in `...` in place of their namesakes.
private_copy <- function(f, ...) {
  environment(f) <- list2env(list(...), parent = environment(f))
  f
}

# As run_routed(), for an operation that R's own code puts together around one `main` function.
# `around(main)` gives its value on the devices. The report says where `main` ran.
run_around <- function(op, route, main, around, in_base_r) {
  on_devices <- function() {
    started <- .Call(wrap__clock)
    seen <- NULL
    value <- as_base_r(around(function(...) {
      found <- main(...)
      seen <<- ggml_vulkan_report()
      found
    }))
    if (!is.null(seen)) {
      report_composite(op, seen$reason, started, seen$prec, seen$kernel, as.list(seen$bands))
    }
    value
  }
  run_routed(op, route, on_devices(), in_base_r)
}
