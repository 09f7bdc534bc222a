# irlba's irlba() and prcomp_irlba(). The device runs the same method from the same start vector.
#
# That gives irlba's signs, unless some values converge fully long before the rest. Rounding then
# decides them, and irlba's own change with the last bit of one cell.

#' @include ops-adapters.R
NULL

irlba_operand <- function(x) if (is_sparse(x)) sparse_parts(x, "A") else x

is_irlba_matrix <- function(x) {
  if (!isS4(x)) {
    return(is.matrix(x) && is_number_table(x))
  }
  # A class that extends it may have products of its own.
  class(x)[1L] == "dgCMatrix" && !is.null(tryCatch(irlba_operand(x), error = function(e) NULL))
}

are_finite <- function(x, count = 1L) {
  is.numeric(x) && !is.object(x) && length(x) == count && all(is.finite(x))
}

is_count_from <- function(n, least) are_finite(n) && all(n >= least, n == round(n), n < 2^31)

# The plan for a matrix of this `shape`. `vectors` have a number for each column, or are NULL.
irlba_plan <- function(x, shape, nv, nu, work, maxit, tol, svtol, vectors) {
  is_vector <- function(x) is.null(dim(x)) & (is.null(x) | are_finite(x, shape[2L]))
  # The default of `work` needs a number in `nv`.
  is_usual <- is_count_from(nv, 1) && all(
    is_count_from(nu, 0), is_count_from(work, 1), is_count_from(maxit, 1),
    are_finite(tol) && tol > 0, are_finite(svtol) | identical(svtol, Inf),
    vapply(vectors, is_vector, NA)
  )
  if (!is_usual) {
    return(declined(no_gpu_code("these arguments")))
  }
  count <- max(nu, nv)
  if (max(2 * count, work) >= min(shape) || work <= count) {
    return(declined(no_gpu_code("so many vectors, or this `work`")))
  }
  plan_like("restarted_svd", x = x, shape = shape, count = count, size = work)
}

# irlba's value. It draws its start vector unless it has one in `v`.
irlba_value <- function(job, x, nv, nu = nv, work = nv + 7, maxit = 1000, tol = 1e-5, svtol = tol,
                        center = NULL, scale = NULL, v = NULL) {
  shape <- stored_dim(x)
  found <- step_of(
    job, "restarted_svd", x = x, shape = shape, count = max(nu, nv), size = work, tol = tol,
    value_tol = svtol, maxit = maxit, centre = center, scale = scale,
    start = if (is.null(v)) stats::rnorm(shape[2L]) else v
  )
  if (is_declined(found)) {
    return(found)
  }
  if (tol * found$d[1L] < .Machine$double.eps) {
    return(declined("irlba has a warning for so small a tolerance", is_fault = TRUE))
  }
  first <- function(x, count) if (count < ncol(x)) x[, seq_len(count), drop = FALSE] else x
  list(
    d = found$d, u = first(found$u, nu), v = first(found$v, nv), iter = found$iterations,
    mprod = found$products
  )
}

# The values that the adapter knows for irlba's other arguments.
irlba_defaults <- list(
  reorth = TRUE, right_only = FALSE, verbose = FALSE, shift = NULL, fastpath = TRUE,
  smallest = FALSE
)

irlba_left <- c(
  "a sparse class other than `dgCMatrix`", "half of all the vectors, or more",
  "a run that breaks down or does not converge"
)

# nolint start: object_name_linter. The arguments are irlba's.
declare_adapter(
  "irlba::irlba", versions = c("2.3.5", "2.3.6"), operands = "A", draws = TRUE,
  c("scale", "shift", "center", "smallest", "A", "nu", "nv", "work", "tol", "maxit", "v"),
  unordered = c("svtol", "reorth", "right_only", "verbose", "fastpath"),
  left_to_r = c(
    irlba_left, "`smallest`, `shift`, `right_only` or `mult`",
    "`verbose`, or `reorth` or `fastpath` turned off",
    "a restart from an earlier result"
  ),
  plan = function(job, A = NULL, nv = 5, nu = nv, maxit = 1000, work = nv + 7, tol = 1e-5,
                  svtol = tol, v = NULL, scale = NULL, center = NULL) {
    is_other <- function(name) !identical(job[[name]], irlba_defaults[[name]])
    other <- Filter(is_other, intersect(names(irlba_defaults), job$.given))
    if (length(other)) {
      return(declined(no_gpu_code(paste0("the argument `", other[1L], "`"))))
    }
    if (!is_irlba_matrix(A)) {
      return(declined(no_gpu_code("this `A`")))
    }
    x <- irlba_operand(A)
    irlba_plan(x, stored_dim(x), nv, nu, work, maxit, tol, svtol, list(v, scale, center))
  },
  run = function(job, A, nv = 5, nu = nv, maxit = 1000, work = nv + 7, tol = 1e-5, svtol = tol,
                 v = NULL, scale = NULL, center = NULL) {
    irlba_value(job, irlba_operand(A), nv, nu, work, maxit, tol, svtol, center, scale, v)
  }
)

# The sum of each column of a dense or sparse `x`, or if it has a `centre`, of the squared distances
# from that.
irlba_column_sums <- function(x, centre = NULL) {
  shape <- stored_dim(x)
  if (!is.list(x)) {
    return(vapply(seq_len(shape[2L]), function(j) sum((x[, j] - centre[[j]])^2), 0))
  }
  extents <- c(shape[2L], 1, shape[1L])
  sums <- function(x) {
    c(sparse_product(x = x, y = rep(1, shape[1L]), flips_x = TRUE, extents = extents))
  }
  if (is.null(centre)) {
    return(sums(x))
  }
  stored <- diff(x$p)
  x$x <- (x$x - rep.int(c(centre, 0), c(stored, length(x$x) - sum(stored))))^2
  sums(x) + (shape[1L] - stored) * centre^2
}

# The `centre` and the `scale` of the columns of `x`, which may be NULL, and irlba's `total`.
irlba_moments <- function(x, center, scale.) {
  shape <- stored_dim(x)
  # For a sparse matrix, this also shows that it is valid.
  means <- if (is.list(x)) irlba_column_sums(x) / shape[1L] else colMeans(x)
  if (is.list(x)) names(means) <- x$dimnames[[2L]]
  centre <- if (isTRUE(center)) means else if (!isFALSE(center)) center
  # With the caller's scales, irlba's total is that of the uncentred columns' root mean squares.
  about <- if (is.null(centre) || is.numeric(scale.)) numeric(shape[2L]) else centre
  variances <- irlba_column_sums(x, about) / (shape[1L] - 1)
  if (isTRUE(scale.)) {
    count <- if (is.null(centre)) as.double(shape[2L]) else shape[2L]
    list(centre = centre, scale = sqrt(variances), total = count)
  } else if (isFALSE(scale.)) {
    list(centre = centre, scale = NULL, total = sum(variances))
  } else {
    list(centre = centre, scale = scale., total = sum(sqrt(variances / scale.^2)))
  }
}

declare_adapter(
  "irlba::prcomp_irlba", c("scale.", "x", "n", "center", "maxit", "work"), operands = "x",
  unordered = "retx", draws = TRUE, versions = c("2.3.5", "2.3.6"),
  left_to_r = c(irlba_left, "any argument in `...` but `maxit` and `work`"),
  plan = function(x = NULL, n = 3, retx = TRUE, center = TRUE, scale. = FALSE, maxit = 1000,
                  work = n + 7) {
    is_flag <- function(x) identical(x, TRUE) | identical(x, FALSE)
    is_table <- is_irlba_matrix(x) | is_number_table(x)
    if (!all(is_table, is_flag(retx), !is.null(center), !is.null(scale.))) {
      return(declined(no_gpu_code("these arguments")))
    }
    vectors <- Filter(Negate(is_flag), list(center, scale.))
    # A plan reads no cell of a dense matrix, so a data frame need not be converted for it.
    stored <- if (isS4(x)) irlba_operand(x) else numeric()
    irlba_plan(stored, dim(x), n, n, work, maxit, 1e-5, 1e-5, vectors)
  },
  run = function(job, x, n = 3, retx = TRUE, center = TRUE, scale. = FALSE, maxit = 1000,
                 work = n + 7) {
    rows <- nrow(x)
    x <- if (is.data.frame(x)) as.matrix(x) else irlba_operand(x)
    moments <- irlba_moments(x, center, scale.)
    found <- irlba_value(
      job, x, n, work = work, maxit = maxit, center = moments$centre, scale = moments$scale
    )
    if (is_declined(found)) {
      return(found)
    }
    named <- function(x) `colnames<-`(x, paste0("PC", seq_len(n)))
    parts <- list(
      scale = scale., totalvar = moments$total, sdev = found$d / sqrt(rows - 1),
      rotation = named(found$v), center = moments$centre,
      x = if (retx) named(found$u * rep(found$d, each = rows))
    )
    structure(Filter(Negate(is.null), parts), class = c("irlba_prcomp", "prcomp"))
  }
)
# nolint end
