# Products and transposes of resident matrices.

#' @include ops-declare.R
NULL

#' Products of resident matrices
#'
#' `%*%`, `crossprod()`, `tcrossprod()` and `t()` work on [resident][ggmlvk-package] matrices, those
#' from [as_gpu_matrix()], as they do in base R. The result is resident if all operands are. If one
#' is a plain R matrix or vector, the result is a plain matrix.
#'
#' @return A matrix.
#' @examples
#' x <- as_gpu_matrix(matrix(1:6, 3))
#' x %*% c(1, 2)
#' as.matrix(crossprod(x))
#' as.matrix(tcrossprod(t(x)))
#' @name ggmlvk_matrix-products
#' @evalRd method_aliases("%*%", "crossprod", "tcrossprod", "t")
#' @rawNamespace if (getRversion() < "4.4.0") export(crossprod, tcrossprod)
NULL

declare_product <- function(name, checks) {
  declare_op(
    paste0("base::", name), c("x", "y"), c("x", "y"), stays = all, checks = list(products = checks),
    left_to_r = "any call under `options(matprod = \"internal\")`",
    first = if (name == "%*%") function(job) {
      unwrap_transpose(job)
      FALSE
    },
    convert = function(job) as_factors(job, name),
    shown = function(x, y = NULL, .prec) list(A = x, B = y, product = name, prec = .prec),
    marks = function(x, y = NULL, .form = product_form(name, x, y)) {
      if (!is.null(dimnames(x)) || !is.null(dimnames(y))) list(dimnames = .form$dimnames)
    },
    run = function(job) {
      is_refused <- is_masked(job) && identical(getOption("matprod"), "internal")
      if (is_refused) declined("the option `matprod` asks for long doubles") else start_job(job)
    }
  )
}

# nolint start: object_usage_linter. The checks' names are selftest_data()'s.
declare_product("%*%", c(
  checks_of(x %*% y, x %*% v, big %*% big, roundoffs = 64),
  checks_of(product(big, big), roundoffs = 64, resident = FALSE)
))
declare_product("crossprod", checks_of(crossprod(x), crossprod(deep), roundoffs = 64))
declare_product("tcrossprod", checks_of(tcrossprod(y), roundoffs = 64))

declare_op(
  "base::t", "x", default = "t.default", methods = "S3", stays = all, leads = FALSE,
  left_to_r = "an integer or logical matrix", checks = list(copies = checks_of(t(a))),
  is_quick = TRUE, first = function(job) defer_transpose(job),
  for_plain = list(left_to_r = NULL),
  marks = function(x) {
    c(list(dim = unname(dim(x))[2:1], dimnames = dimnames(x)[2:1]), extras_of(x))
  }
)
# nolint end

# Has base R say how it reads the operands of a product, whatever their shapes.
as_factors <- function(job, name) {
  if (!is.complex(job$x) && !is.complex(job$y)) {
    job$x <- as_operand(job$x, "x")
    job$y <- if (name == "%*%" || !is.null(job$y)) as_operand(job$y, "y")
    form <- job$.form <- product_form(name, job$x, job$y)
    job$.extents <- c(form$shape, form$depth)
  }
}

# The product `op` of plain or resident operands, for the package's function `name`. `...` may have
# a `.route` and the `.replicas`: see product.rs.
run_product <- function(name, op, x, y, prec = NULL, ...) {
  run_op(op, x = x, y = y, .name = name, .prec = prec, ...)
}

# The same, after moving resident operands to a `device` and `prec` that were given.
relocated_product <- function(name, op, x, y, device, prec) {
  # Ids keep the product from going to the host.
  if (identical(check_device(device), "gpu")) device <- device_route(device)$ids
  move <- function(x) {
    if (is_resident(x)) as_gpu_matrix(x, device, if (is.null(prec)) prec_of(x) else prec) else x
  }
  run_product(name, op, move(x), move(y))
}
