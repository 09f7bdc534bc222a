# Products with a sparse factor, which stays sparse.

#' @include ops-declare.R
NULL

# Whether the native code can take `x` without making it dense.
is_sparse <- function(x) inherits(x, if (isS4(x)) stored_by_entry else "ggmlvk_sparse")

# Matrix's classes that are compressed by column or by row, or hold triplets.
stored_by_entry <- c("CsparseMatrix", "RsparseMatrix", "TsparseMatrix")

# Matrix's conversions trust the slots, so those are checked first.
as_general_sparse <- function(x, arg) {
  tryCatch(methods::validObject(x), error = function(e) {
    abort("input", "`", arg, "` is not a valid sparse matrix: ", conditionMessage(e))
  })
  Reduce(methods::as, c("CsparseMatrix", "generalMatrix", "dMatrix"), x)
}

new_sparse <- function(name, dim, dimnames, p, i, x) {
  parts <- list(name = name, dim = dim, dimnames = dimnames, p = p, i = i, x = x)
  structure(parts, class = "ggmlvk_sparse")
}

# The slots of the sparse `x` as a dgCMatrix. If it is one, none is copied. The native code checks
# what `p` and `i` hold as it reads them.
sparse_parts <- function(x, arg) {
  if (!isS4(x)) {
    return(x)
  }
  if (!inherits(x, "dgCMatrix")) x <- as_general_sparse(x, arg)
  slot <- function(name) attr(x, name, exact = TRUE)
  dim <- slot("Dim")
  labels <- slot("Dimnames")
  is_valid <- c(
    Dim = is.integer(dim) && length(dim) == 2L && isTRUE(all(dim >= 0L)),
    Dimnames = is.list(labels) && length(labels) == 2L && length(dim) == 2L &&
      isTRUE(all(lengths(labels) == 0L | lengths(labels) == dim)),
    p = is.integer(slot("p")), i = is.integer(slot("i")), x = is.double(slot("x"))
  )
  name <- paste0("`", arg, "`")
  if (!all(is_valid)) {
    wrong <- names(is_valid)[!is_valid][1L]
    abort("input", name, " is not a valid sparse matrix: its slot `", wrong, "` is wrong.")
  }
  new_sparse(name, dim, labels, slot("p"), slot("i"), slot("x"))
}

# The parts of the plain matrix `x`, for the self-test, which cannot count on Matrix.
sparse_form <- function(x) {
  at <- base::which(x != 0) - 1L
  starts <- cumsum(c(0L, tabulate(at %/% nrow(x) + 1L, ncol(x))))
  new_sparse("`x`", dim(x), NULL, starts, at %% nrow(x), x[at + 1L])
}

# The dimensions of a dense matrix, or of the parts of a sparse one.
stored_dim <- function(x) if (is.list(x)) x$dim else dim(x)

# The outer `extent` of a factor with its `labels`, and its `depth`. `side` is the dimension that
# the product keeps. A vector lies along the `other` factor's depth, unless that is 1.
factor_form <- function(x, side, other = NULL) {
  shape <- stored_dim(x)
  if (length(shape) == 2L) {
    labels <- if (is.list(x)) x$dimnames else dimnames(x)
    labels <- if (length(labels)) labels[[side]]
    list(extent = shape[side], depth = shape[3L - side], labels = labels)
  } else if (other$depth == 1L) {
    list(extent = length(x), depth = 1L)
  } else {
    list(extent = 1L, depth = length(x))
  }
}

# The route of a product that has nothing for a device to do, or else NULL.
route_if_empty <- function(extents, device) {
  if (any(extents == 0)) {
    if (!is.character(check_device(device))) check_ids(device, "device")
    host_route("the product has no terms")
  }
}

# The product `op` for the package's function `name`, where `x` or `y` is sparse.
run_sparse_product <- function(name, op, x, y, device, prec) {
  check_prec(prec)
  shown <- list(A = x, B = y)
  as_factor <- function(x, arg) {
    if (is_sparse(x)) sparse_parts(x, arg) else as_plain(as_operand(x, arg))
  }
  x <- as_factor(x, "A")
  y <- if (op == "%*%" || !is.null(y)) as_factor(y, "B") else x
  flips <- c(op == "crossprod", op == "tcrossprod")
  right <- if (is.list(y)) factor_form(y, 2L - flips[2L])
  left <- factor_form(x, 1L + flips[1L], right)
  right <- factor_form(y, 2L - flips[2L], left)
  if (left$depth != right$depth) {
    abort("input", "non-conformable arguments: `A` gives ", left$depth, " terms for each cell, ",
          "and `B` gives ", right$depth, ".")
  }
  extents <- c(left$extent, right$extent, left$depth)
  labels <- list(left$labels, right$labels)
  run_op(
    "sparse_product", x = x, y = y, flips_x = flips[1L], flips_y = flips[2L], extents = extents,
    labels = if (any(lengths(labels) > 0L)) labels, .name = name, .prec = "f64", .device = device,
    .route = route_if_empty(extents, device), .kernel = "threads", .shown = shown
  )
}

# The operation's routine with no device, which runs on the host's threads.
sparse_product <- function(...) {
  job <- new_job("sparse_product", ..., .name = "sparse_product", .prec = "f64")
  job$.plan <- .External(C_describe, job)
  start_job(job)
  .Call(wrap__job_end, job)
}

# nolint start: object_usage_linter. The checks' names are selftest_data()'s.
declare_op(
  "ggmlvk::sparse_product", c("x", "y", "flips_x", "flips_y", "extents", "labels"), c("x", "y"),
  methods = NULL, leads = FALSE, shown = function(.shown) .shown,
  marks = function(labels = NULL) if (!is.null(labels)) list(dimnames = labels),
  checks = list(products = lapply(FUN = c, only_in_doubles = TRUE, checks_of(
    product(sparse_form(pmax(x, 0)), y), product(t(deep), sparse_form(deep)),
    roundoffs = 64, resident = FALSE
  )))
)
# nolint end
