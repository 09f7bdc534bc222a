# What the devices do for each masked function.
#
# A routine takes the route, and then those of the function's arguments that it understands. R's own
# code gets any call with other arguments, and any that the routine has declined().

unusual_arguments <- function() declined(no_gpu_code("these arguments"))

# The value of `f(x)` for a resident copy of the plain or resident `x`. A matrix in the value is
# fetched, unless the route keeps it.
on_resident_copy <- function(route, x, f) {
  if (!is_resident(x)) {
    x <- upload(if (is.data.frame(x)) as.matrix(x) else x, route, "f64")
    on.exit(discard(x))
  }
  value <- f(x)
  if (!is_resident(value)) {
    return(value)
  }
  if (is.null(kept_like(route, dim(value)))) {
    on.exit(discard(value), add = TRUE)
    return(result_of(value, route))
  }
  value
}

product_routine <- function(op) {
  function(route, x, y = NULL) {
    # The user has asked for sums in long double.
    if (identical(getOption("matprod"), "internal")) {
      return(declined("the option `matprod` is \"internal\""))
    }
    operands <- list(usable(x), usable(y))
    prec <- if (any_resident(x, y)) highest_prec(operands) else "f64"
    operation(op, list(A = x, B = y, product = op, prec = prec), {
      form <- product_form(op, operands[[1L]], operands[[2L]])
      run_product(op, op, operands[[1L]], operands[[2L]], form, route, prec)
    })
  }
}

eigen_routine <- function(route, x, symmetric, only.values = FALSE) {
  x <- usable(x)
  is_told <- !missing(symmetric)
  edges_agree <- function() isTRUE(all.equal(unname(x[1L, ]), unname(x[, 1L])))
  if (if (is_told) !isTRUE(symmetric) else !is_resident(x) && !edges_agree()) {
    return(declined(no_gpu_code("a matrix that is not symmetric")))
  }
  if (is_told) {
    return(eigen_decomposition(x, TRUE, only.values, route))
  }
  # R's own test of symmetry takes longer than the decomposition does.
  on_resident_copy(route, x, function(x) {
    eigen_decomposition(x, only.values = only.values, kept = route)
  })
}

singular_routine <- function(op) {
  function(route, x, nu = min(dim(x)), nv = min(dim(x))) {
    singular_decomposition(op, as_operand(x, "x"), nu, nv, kept = route)
  }
}

reflection_routine <- function(op) function(route, qr, y) apply_qr(op, qr, y)

covariance_routine <- function(op) {
  function(route, x, y = NULL, use = "everything", method = "pearson") {
    method <- c("pearson", "spearman")[pmatch(method, c("pearson", "spearman", "kendall"))]
    if (length(method) != 1L || is.na(method)) {
      return(unusual_arguments())
    }
    on_resident_copy(route, x, function(x) covariance(op, x, y, use, method))
  }
}

# The name of the operator or function `f`, if a kernel can apply it to pairs of cells. A name
# means what it does in the frame `caller`.
operator_name <- function(f, caller) {
  name <- if (is.character(f)) f[1L] else pair_operation(f)
  is_base <- function() identical(unmasked(get0(name, caller, "function")), baseenv()[[name]])
  known <- c(names(pair_functions), "==", "!=", "<", "<=", ">", ">=")
  if (name %in% known && is_base()) name
}

outer_routine <- function(route, X, Y, FUN = "*") { # nolint: object_name_linter.
  name <- operator_name(FUN, route$caller)
  # R warns when integers overflow.
  is_safe <- is.double(X) || is.double(Y) || all(abs(c(X, Y)) < 2^15, na.rm = TRUE)
  if (is.null(name) || !is_safe) {
    return(unusual_arguments())
  }
  labels <- list(names(X), names(Y))
  labels <- if (any(lengths(labels))) labels
  shape <- c(length(X), length(Y))
  # With "*" by its name, base R multiplies doubles.
  operands <- list(if (identical(FUN, "*")) as.double(X) else as.vector(X), per_column(Y))
  glsl <- formula_glsl(operator_formula(name), vapply(operands, typeof, ""))
  operation("outer", list(X = X, Y = Y), filled(route, shape, labels, glsl$type, function(result) {
    launch_cells(native_options("outer", route, "f64"), glsl, operands, shape, result)
  }))
}

identity_routine <- function(route, x) {
  shape <- rep(as.integer(x), 2L)
  operands <- list(seq_len(x), per_column(seq_len(x)))
  formula <- builtin_formula("identity matrix", quote(as.double(a1 == a2)))
  glsl <- formula_glsl(formula, c("integer", "integer"))
  operation("diag", list(x = x), filled(route, shape, NULL, "double", function(result) {
    launch_cells(native_options("diag", route, "f64"), glsl, operands, shape, result)
  }))
}

square_form_routine <- function(route, x) {
  size <- attr(x, "Size")
  if (!is.double(x) || !identical(class(x), "dist") || !isTRUE(length(x) == choose(size, 2))) {
    return(unusual_arguments())
  }
  labels <- attr(x, "Labels")
  labels <- rep(list(if (is.null(labels)) seq_len(size) else labels), 2L)
  labels <- valid_dimnames(c(size, size), labels)
  operation("as.matrix", list(x = x), filled(route, c(size, size), labels, "double", function(to) {
    await(.Call(wrap__square_form, native_options("as.matrix", route), x, as.integer(size), to))
  }))
}

# A matrix of this `type` from `fill(result)`, which fills a plain result or else gives a handle.
filled <- function(route, shape, dimnames, type, fill) {
  like <- kept_like(route, shape)
  if (!is.null(like)) {
    return(new_resident(fill(NULL), like, shape, dimnames, type))
  }
  result <- routed_result(route, shape, dimnames)
  fill(result)
  if (type != "double") storage.mode(result) <- type
  result
}

# nolint start: object_name_linter. The arguments are base R's.
variance_routine <- function(route, x, y = NULL, na.rm = FALSE, use) {
  if (missing(use)) {
    use <- if (is_flag(na.rm)) c("everything", "na.or.complete")[1L + na.rm]
  }
  if (is.null(use)) unusual_arguments() else covariance_routine("var")(route, x, y, use)
}

scale_routine <- function(route, x, center = TRUE, scale = TRUE) {
  if (isFALSE(center) && isFALSE(scale)) {
    return(unusual_arguments())
  }
  on_resident_copy(route, x, function(x) scale.ggmlvk_matrix(x, center, scale))
}

sweep_routine <- function(route, x, MARGIN, STATS, FUN = "-", check.margin = TRUE) {
  name <- operator_name(FUN, route$caller)
  is_double <- is.double(x) || is.double(STATS)
  if (is.null(name) || !is_double || !is.numeric(MARGIN) || !fits_margin(x, MARGIN, STATS)) {
    return(unusual_arguments())
  }
  on_resident_copy(route, x, function(x) {
    resident_sweep(x, MARGIN, STATS, baseenv()[[name]], check.margin)
  })
}

routines <- list(
  `%*%` = product_routine("%*%"),
  crossprod = product_routine("crossprod"),
  tcrossprod = product_routine("tcrossprod"),
  chol = function(route, x, pivot = FALSE) {
    if (isFALSE(pivot)) cholesky(x, FALSE, route = route) else unusual_arguments()
  },
  chol2inv = function(route, x, size = NCOL(x)) cholesky_inverse(x, size, route = route),
  solve = function(route, a, b, tol = .Machine$double.eps) {
    operands <- if (missing(b)) list(a = usable(a)) else list(a = usable(a), b = usable(b))
    operation("solve", c(operands, list(tol = tol)), solve_system(operands, tol, route = route))
  },
  backsolve = function(route, r, x, k = ncol(r), upper.tri = TRUE, transpose = FALSE) {
    solve_triangle("backsolve", usable(r), x, k, upper.tri, transpose, route)
  },
  forwardsolve = function(route, l, x, k = ncol(l), upper.tri = FALSE, transpose = FALSE) {
    solve_triangle("forwardsolve", usable(l), x, k, upper.tri, transpose, route)
  },
  determinant = function(route, x, logarithm = TRUE) lu_determinant(x, logarithm, route = route),
  eigen = eigen_routine,
  svd = singular_routine("svd"),
  La.svd = singular_routine("La.svd"),
  qr = function(route, x, tol = 1e-07, LAPACK = FALSE) qr_decomposition(x, tol, LAPACK),
  qr.Q = function(route, qr, complete = FALSE) {
    if (is_flag(complete)) apply_qr("qr.Q", qr, NULL, complete) else unusual_arguments()
  },
  qr.coef = reflection_routine("qr.coef"),
  qr.qy = reflection_routine("qr.qy"),
  qr.qty = reflection_routine("qr.qty"),
  qr.resid = reflection_routine("qr.resid"),
  lm.fit = function(route, x, y, tol) {
    operation("lm.fit", list(x = x, y = y), least_squares("lm.fit", usable(x), own_plain(y), tol))
  },
  cor = covariance_routine("cor"),
  cov = covariance_routine("cov"),
  var = variance_routine,
  dist = function(route, x, method = "euclidean", diag = FALSE, upper = FALSE, p = 2) {
    call <- match.call(stats::dist, route$call, envir = route$caller)
    call[[1L]] <- unmasked(call[[1L]])
    on_resident_copy(route, usable(x), function(x) resident_dist(x, method, diag, upper, p, call))
  },
  as.matrix = square_form_routine,
  outer = outer_routine,
  diag = identity_routine,
  scale = scale_routine,
  sweep = sweep_routine,
  t = function(route, x) {
    route$keep <- NULL
    if (is.double(x)) on_resident_copy(route, x, transposed) else unusual_arguments()
  }
)
# nolint end

product_names <- c("%*%", "crossprod", "tcrossprod")

# The family of kernels that a routine needs.
family_of <- function(name) {
  switch(name,
    `%*%` = , crossprod = , tcrossprod = , cor = , cov = , var = "products",
    dist = "distances",
    outer = , diag = , scale = , sweep = "elementwise",
    as.matrix = , t = "copies",
    "solvers"
  )
}
