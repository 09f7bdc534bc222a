# The largest singular triplets, by block Lanczos bidiagonalisation with thick restarts.
#
# The long singular vectors stay beside the matrix, and the short ones on the host. The same code
# runs on plain and on resident matrices.

#' The largest singular values and vectors
#'
#' Finds the `k` largest singular values of a matrix and their vectors, which is far quicker than
#' [svd()] when `k` is small. A plain matrix goes to the best device, or stays on the host if there
#' is none.
#'
#' The method is block Lanczos bidiagonalisation with full reorthogonalisation. It iterates until,
#' for every triplet, `x %*% v - d * u` and `crossprod(x, u) - d * v` are no longer than
#' `tol * d[1]`. Each `d` is then that close to a singular value of `x`, and usually far closer. If
#' `maxit` iterations do not reach this, the best triplets so far come with a warning.
#'
#' It neither uses nor changes R's random numbers, so the same call gives the same result. If `k`
#' exceeds the rank, the further values are zero to within the tolerance, and their vectors are
#' still orthonormal. In each pair of vectors, the largest entry of the shorter one is positive.
#'
#' @param x A resident or plain matrix with no missing or infinite value.
#' @param k The number of triplets, at most `min(dim(x))`.
#' @param tol The tolerance, relative to the largest singular value. The default is 1e-10, or 1e-5
#'   for a resident matrix in `"f32"` or `"f16"`, which is worked on in single precision.
#' @param maxit The most iterations. Each multiplies `x` and its transpose by a block of a little
#'   over `k` vectors.
#' @return A list like that of [svd()]: `d`, the values in decreasing order, and `u` and `v`, the
#'   left and right vectors as columns. These two are resident if `x` is, and rounded to its
#'   precision.
#' @examples
#' top <- ggml_svd(volcano, 3)
#' top$d
#' max(abs(volcano - top$u %*% (top$d * t(top$v))))
#' @export
ggml_svd <- function(x, k, tol = NULL, maxit = 500L) {
  x <- as_data_matrix(x, "x")
  k <- check_count(k, "k")
  if (k > min(dim(x))) {
    abort("input", "`k` is ", k, ", but `x` has only ", min(dim(x)), " singular values.")
  }
  tol <- svd_tolerance(tol, x)
  maxit <- check_count(maxit, "maxit")
  triplets <- function(x) top_triplets(x, k, tol, maxit)
  found <- operation("ggml_svd", list(x = x, k = k, tol = tol), {
    if (isS4(x)) {
      allocating(resident_triplets(x, triplets))
    } else {
      automatically(
        "ggml_svd", NULL, function(route) visiting_triplets(x, triplets, route), triplets(x)
      )
    }
  })
  if (found$residual > tol) {
    warn(
      "The residual is still ", format(found$residual, digits = 2L), " of the largest singular ",
      "value, and `tol` is ", format(tol), ".\nRaise `maxit` or `tol`."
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

resident_triplets <- function(x, triplets) {
  like_x <- function(found) {
    found[c("u", "v")] <- lapply(found[c("u", "v")], function(vectors) {
      if (isS4(vectors)) as_gpu_matrix(vectors, prec = x@.prec) else host_resident(vectors, x)
    })
    found
  }
  if (!ready(x)) {
    return(like_x(resident_on_host("ggml_svd", triplets(as.matrix(x)))))
  }
  started <- .Call(wrap__clock)
  found <- like_x(triplets(as_gpu_matrix(x, prec = working_prec(x@.prec))))
  report_steps("ggml_svd", x, started)
  found
}

visiting_triplets <- function(x, triplets, route) {
  started <- .Call(wrap__clock)
  x <- visiting(x, route)
  on.exit(discard(x))
  found <- lapply(triplets(x), as_plain)
  report_steps("ggml_svd", x, started, route$reason)
  found
}

# The triplets, with the largest `residual` among them relative to the first value.
top_triplets <- function(x, k, tol, maxit) {
  largest <- max(max(x), -min(x))
  if (!is.finite(largest)) {
    abort("input", "`x` has infinite or missing values.\nRemove or impute them first.")
  }
  # The iteration squares the matrix's scale, which must neither overflow nor underflow.
  exponent <- if (largest > 0) floor(log2(largest)) else 0
  unit <- if (abs(exponent) > if (is_single(x)) 20 else 200) 2^exponent else 1
  if (unit != 1) {
    x <- x / unit
  }
  dimnames(x) <- NULL
  tall <- nrow(x) >= ncol(x)
  found <- if (tall) {
    lanczos(function(v) x %*% beside(v, x), function(u) crossprod(x, u), ncol(x), k, tol, maxit)
  } else {
    lanczos(function(v) crossprod(x, beside(v, x)), function(u) x %*% u, nrow(x), k, tol, maxit)
  }
  found$d <- found$d * unit
  found[c("u", "v")] <- found[if (tall) c("u", "v") else c("v", "u")]
  found
}

# The plain matrix `small` as an operand whose product with `x` stays where `x` is.
beside <- function(small, x) if (isS4(x)) host_resident(small, x) else small

# For a matrix A with `size` columns and at least as many rows: `forward(v)` is A v and `back(u)`
# is A'u. Throughout, u and v are orthonormal, A v lies in the span of u, and `image` is A'u.
lanczos <- function(forward, back, size, k, tol, maxit) {
  # A block of at least k vectors finds every copy of a repeated value.
  block <- 16L * ((k + 19L) %/% 16L)
  most <- max(4L * block, 96L)
  whole <- size < most + block
  fresh <- if (whole) diag(size) else orthonormal(noise(size, block, 0L), NULL)
  u <- v <- image <- NULL
  for (iteration in seq_len(maxit)) {
    long <- orthonormal(forward(fresh), u)
    short <- as_plain(back(long))
    u <- if (is.null(u)) long else cbind(u, long)
    v <- cbind(v, fresh)
    image <- cbind(image, short)
    ritz <- svd(crossprod(image, v))
    d <- ritz$d[seq_len(k)]
    left <- ritz$u[, seq_len(k), drop = FALSE]
    right <- v %*% ritz$v[, seq_len(k), drop = FALSE]
    residual <- sqrt(max(colSums((image %*% left - right * rep(d, each = size))^2)))
    if (residual <= tol * d[1L] || whole) {
      break
    }
    fresh <- orthonormal(short, v)
    if (ncol(v) + block > most && iteration < maxit) {
      kept <- seq_len(most %/% 2L)
      u <- u %*% beside(ritz$u[, kept], u)
      v <- v %*% ritz$v[, kept]
      image <- image %*% ritz$u[, kept]
    }
  }
  signs <- diag(sign(right[cbind(max.col(t(abs(right)), "first"), seq_len(k))]), k)
  list(
    d = d, u = u %*% beside(left %*% signs, u), v = right %*% signs,
    residual = if (residual > 0) residual / d[1L] else 0
  )
}

noise <- function(rows, cols, seed) {
  matrix(checked(.Call(wrap__svd_noise, as.double(rows) * cols, seed)), rows, cols)
}

# As many orthonormal columns as `w` has, orthogonal to `basis` (which may be NULL), that with it
# span the columns of `w`. It takes products alone: each round divides `w` by the square root of
# its Gram matrix, which finds lengths down to the square root of the rounding error.
orthonormal <- function(w, basis) {
  floor <- 64 * rounding_unit(w)
  for (round in seq_len(20L)) {
    if (!is.null(basis)) {
      w <- w - basis %*% crossprod(basis, w)
    }
    gram <- eigen(as_plain(crossprod(w)), symmetric = TRUE)
    scale <- if (all(round == 1L, gram$values[1L] > 0)) gram$values[1L] else 1
    weak <- gram$values < floor * scale
    stretch <- 1 / sqrt(pmax(gram$values, floor * scale))
    w <- w %*% beside(gram$vectors * rep(stretch, each = ncol(w)), w)
    if (all(round > 1L, abs(log2(stretch)) < 0.5)) {
      return(w)
    }
    # What three rounds have not brought up is below the rounding error, and any direction will do.
    if (round > 3L && any(weak)) {
      filling <- matrix(0, nrow(w), ncol(w))
      filling[, weak] <- noise(nrow(w), sum(weak), round + 20L * NCOL(basis)) / sqrt(nrow(w))
      w <- w + beside(filling, w)
    }
  }
  abort("kernel", "ggml_svd() could not make its vectors orthogonal.")
}
