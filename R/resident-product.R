# Products and transposes of resident matrices.

#' Products of resident matrices
#'
#' Methods that follow base R's. The result is resident if both operands are, and plain if one is.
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

resident_signatures <- list(
  c("ggmlvk_matrix", "ANY"), c("ANY", "ggmlvk_matrix"), c("ggmlvk_matrix", "ggmlvk_matrix")
)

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
  prec <- highest_prec(form[1:2])
  stays <- isS4(x) && isS4(form[[2L]])
  operation(name, list(A = x, B = y, product = op, prec = prec), {
    if (!ready(x, y)) {
      with_host_room(prod(form[[3L]][1:2]), {
        resident_on_host(name, base_product(op, as_plain(x), as_plain(y)), if (stays) x, prec)
      })
    } else if (stays) {
      values <- with_room(.Call(wrap__product_resident, name, form, prec))
      new_resident(values, x, form[[3L]][1:2], form$dimnames, prec = prec)
    } else {
      result <- new_result(form[[3L]][1:2], form$dimnames)
      await(name, reason = "an operand is resident", function(task) {
        allocating(.Call(wrap__product_in_place, task, form, prec, result))
      })
      result
    }
  })
}

# As resident_product(), after moving resident operands to a `device` and `prec` that were given.
relocated_product <- function(name, op, x, y, device, prec) {
  move <- function(x) {
    if (isS4(x)) as_gpu_matrix(x, device, if (is.null(prec)) x@.prec else prec) else x
  }
  resident_product(name, op, move(x), move(y))
}

# ggml_vulkan_split_mul_mat() with a resident operand.
resident_split_product <- function(name, W, X, ids, weights, prec) {
  if (!is.null(ids) || !is.null(weights)) {
    if (is.null(ids)) {
      ids <- if (isS4(W) && length(W@.devices)) W@.devices else available_route("f32", TRUE)$ids
    }
    device <- if (length(ids) && !identical(ids, host_only)) ids else "cpu"
    plain <- !isS4(W)
    W <- as_gpu_matrix(W, device, if (is.null(prec)) highest_prec(list(W, X)) else prec, weights)
    X <- if (plain) as_plain(X) else X
  }
  relocated_product(name, "tcrossprod", X, W, "auto", prec)
}

#' @rdname ggmlvk_matrix-products
#' @export
t.ggmlvk_matrix <- function(x) {
  operation("t", list(x = x), {
    if (ready(x)) {
      values <- with_room(.Call(wrap__resident_transpose, x))
      result <- new_resident(values, x, rev(x@.shape), rev(dimnames(x)), x@.type)
    } else {
      result <- resident_on_host("t", t(as.matrix(x)), x)
    }
    if (length(attributes(x)) > slot_count) with_scaling(result, x) else result
  })
}
