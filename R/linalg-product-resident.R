# Products and transposes of resident matrices.

#' @include matrix-class.R
NULL

#' Products of resident matrices
#'
#' `%*%`, `crossprod()` and `tcrossprod()` work on [resident][ggmlvk-package] matrices, those from
#' [as_gpu_matrix()], as they do in base R. The result is resident if both operands are. If one is a
#' plain R matrix or vector, the result is a plain matrix.
#'
#' @param x A resident matrix. In a product, either operand may be a plain matrix or vector.
#' @return A matrix.
#' @examples
#' x <- as_gpu_matrix(matrix(1:6, 3))
#' x %*% c(1, 2)
#' as.matrix(crossprod(x))
#' as.matrix(tcrossprod(t(x)))
#' @name ggmlvk_matrix-products
#' @aliases crossprod tcrossprod
#' @evalRd outer(
#'   c("\\%*\\%", "crossprod", "tcrossprod"),
#'   sapply(c(resident_signatures, signatures_with_matrix), paste, collapse = ","),
#'   function(generic, signature) paste0("\\alias{", generic, ",", signature, "-method}")
#' )
#' @rawNamespace exportMethods("%*%", crossprod, tcrossprod)
#' @rawNamespace if (getRversion() < "4.4.0") export(crossprod, tcrossprod)
NULL

local(for (signature in c(resident_signatures, signatures_with_matrix)) {
  where <- topenv()
  setMethod("%*%", signature, where = where, function(x, y) product_method("%*%", x, y, 1L, 2L))
  setMethod("crossprod", signature, where = where, function(x, y = NULL, ...) {
    product_method("crossprod", x, y, 2L, 2L)
  })
  setMethod("tcrossprod", signature, where = where, function(x, y = NULL, ...) {
    product_method("tcrossprod", x, y, 1L, 1L)
  })
})

# The result has the extent of the `left` margin of `x`, and that of the `right` one of `y`.
product_method <- function(op, x, y, left, right) {
  is_symmetric <- is.null(y) && op != "%*%"
  other <- if (is_symmetric) x else y
  quick <- product_shortcut(op, if (is_symmetric) list(x) else list(x, y))
  if (is.list(quick)) {
    return(on_small(op, baseenv()[[op]], quick, is.object(x) && is.object(other)))
  }
  if (!is.null(quick)) {
    return(quick)
  }
  if (has_foreign_factor(x, y)) {
    reason <- no_gpu_code("these operands")
    return(reported_on_host(op, reason, as_base_r(get(op)(as_plain(x), as_plain(y)))))
  }
  if_small(
    op, list(x, y), base_product(op, as_plain(x), as_plain(y)),
    resident_product(op, op, as_operand(x, "x"), if (!is_symmetric) as_operand(y, "y")),
    cells = extent_of(x, left) * extent_of(other, right),
    stays = is_resident_matrix(x) && is_resident_matrix(other)
  )
}

product_shortcut <- function(op, operands) {
  if (state$bare) {
    keep_pace()
    .Call(wrap__product_shortcut, op, operands)
  }
}

# An accelerated script gets the class of product that another package's own method gives.
has_foreign_factor <- function(x, y) {
  is_other <- function(x) isS4(x) && !is_resident(x)
  is.complex(x) || is.complex(y) || is_unasked(x) && is_other(y) || is_other(x) && is_unasked(y)
}

resident_product <- function(name, op, x, y) {
  form <- product_form(op, x, y)
  operands <- list(x, y)
  prec <- highest_prec(operands)
  operation(name, list(A = x, B = y, product = op, prec = prec), {
    run_product(name, op, x, y, form, resident_route(operands, cells = prod(form$shape)), prec)
  })
}

# As resident_product(), after moving resident operands to a `device` and `prec` that were given.
relocated_product <- function(name, op, x, y, device, prec) {
  move <- function(x) {
    if (is_resident(x)) as_gpu_matrix(x, device, if (is.null(prec)) prec_of(x) else prec) else x
  }
  resident_product(name, op, move(x), move(y))
}

#' @rdname ggmlvk_matrix-products
#' @export
t.ggmlvk_matrix <- function(x) if_small("t", list(x), t(as_plain(x)), transposed(usable(x)))

transposed <- function(x) {
  on_devices <- function() {
    handle <- await(.Call(wrap__transpose, native_options("t", with_operands), x))
    with_extras(new_resident(handle, x, dim(x)[2:1], dimnames(x)[2:1], typeof(x)), extras_of(x))
  }
  operation("t", list(x = x), {
    run_routed("t", resident_route(list(x)), on_devices(), t(as_plain(x)), x)
  })
}
