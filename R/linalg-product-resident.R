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
#' @aliases %*%,ggmlvk_matrix,ANY-method %*%,ANY,ggmlvk_matrix-method
#' @aliases %*%,ggmlvk_matrix,ggmlvk_matrix-method
#' @aliases crossprod,ggmlvk_matrix,ANY-method crossprod,ANY,ggmlvk_matrix-method
#' @aliases crossprod,ggmlvk_matrix,ggmlvk_matrix-method
#' @aliases tcrossprod,ggmlvk_matrix,ANY-method tcrossprod,ANY,ggmlvk_matrix-method
#' @aliases tcrossprod,ggmlvk_matrix,ggmlvk_matrix-method
#' @rawNamespace exportMethods("%*%", crossprod, tcrossprod)
#' @rawNamespace if (getRversion() < "4.4.0") export(crossprod, tcrossprod)
NULL

local(for (signature in resident_signatures) {
  where <- topenv()
  setMethod("%*%", signature, where = where, function(x, y) {
    resident_product("%*%", "%*%", as_operand(x, "x"), as_operand(y, "y"))
  })
  setMethod("crossprod", signature, where = where, function(x, y = NULL, ...) {
    y <- if (!is.null(y)) as_operand(y, "y")
    resident_product("crossprod", "crossprod", as_operand(x, "x"), y)
  })
  setMethod("tcrossprod", signature, where = where, function(x, y = NULL, ...) {
    y <- if (!is.null(y)) as_operand(y, "y")
    resident_product("tcrossprod", "tcrossprod", as_operand(x, "x"), y)
  })
})

resident_product <- function(name, op, x, y) {
  form <- product_form(op, x, y)
  operands <- list(x, y)
  prec <- highest_prec(operands)
  operation(name, list(A = x, B = y, product = op, prec = prec), {
    run_product(name, op, x, y, form, resident_route(operands), prec)
  })
}

# As resident_product(), after moving resident operands to a `device` and `prec` that were given.
relocated_product <- function(name, op, x, y, device, prec) {
  move <- function(x) {
    if (isS4(x)) as_gpu_matrix(x, device, if (is.null(prec)) x@.prec else prec) else x
  }
  resident_product(name, op, move(x), move(y))
}

#' @rdname ggmlvk_matrix-products
#' @export
t.ggmlvk_matrix <- function(x) {
  on_devices <- function() {
    values <- await(.Call(wrap__transpose, native_options("t", with_operands), x))
    new_resident(values, x, x@.shape[2:1], dimnames(x)[2:1], x@.type)
  }
  operation("t", list(x = x), {
    result <- run_routed("t", resident_route(list(x)), on_devices(), t(as.matrix(x)), x)
    if (length(attributes(x)) > slot_count) with_scaling(result, x) else result
  })
}
