#' Matrix products on the fastest processor
#'
#' Replacements for [`%*%`], [crossprod()] and [tcrossprod()], with base R's rules for vectors,
#' dimnames and non-conformable arguments. `ggml_matmul_f64()` is `ggml_matmul()` in double
#' precision. With one argument, `ggml_crossprod()` and `ggml_tcrossprod()` compute one triangle,
#' upload the matrix once, and give an exactly symmetric result.
#'
#' Work that is larger than a device's free memory, or than `options(ggmlvk.memory_limit)`, streams
#' through it in panels. In an interactive session, work longer than two seconds shows a progress
#' bar.
#'
#' @section Routing:
#' `device = "auto"` takes the faster of R's BLAS and the devices, by a cost model whose rates are
#' measured on this machine when they are first needed. Small work never starts Vulkan or a
#' measurement, and medium work does so only once there has been enough of it to repay the start.
#' With no suitable device the product runs on R's BLAS, and a message says so once.
#' [ggml_vulkan_report()] gives the route and the reason. `options(ggmlvk.device)` fixes what
#' `"auto"` means.
#'
#' Any other `device` runs the product there or fails. With the same devices, options and tuning,
#' it gives the same bits each time.
#'
#' @section Precision:
#' `"f64"` has the error of a BLAS. `"f32"` and `"f16"` round the entries to about 7 and 3 digits,
#' and add in single precision. They cost digits and not range: each row of the left factor and
#' column of the right is scaled by a power of two, and a cell's error is relative to the largest
#' entries of its row and column. R's BLAS always works in double precision.
#'
#' Large products use a device's matrix units (tensor cores) where those measure faster: `"f16"`
#' directly, `"f32"` as pairs of halves with at most twice the ordinary error, and `"f64"` by exact
#' integer arithmetic within a BLAS's error bound. Entries that could not meet these bounds get the
#' ordinary kernel. `options(ggmlvk.emulate = TRUE)` or `FALSE` overrides the choice, and the
#' `kernel` of [ggml_vulkan_report()] names what ran.
#'
#' The same integer arithmetic gives `"f64"` products of plain matrices on a device with no double
#' precision. If the entries within a row or column span too wide a range for it, a call that named
#' the device fails, and any other runs on R's BLAS and says so.
#'
#' A result is `NA` or `NaN`, or infinite, in the cells where base R's is, unless a sum overflows
#' midway. As in base R, which of `NA` and `NaN` a cell gets is not defined. A driver that does
#' not offer to keep denormals takes doubles below 2.2e-308 for 0.
#'
#' @param A,B Double, integer or logical matrices or vectors, or anything that [as.matrix()] makes
#'   numeric, such as a data frame. They may be resident (see [as_gpu_matrix()]): the product then
#'   runs on their devices and in their precision, and `device` and `prec`, if given, move them
#'   first. A sparse matrix is made dense, and from 1 MiB on a message gives the size.
#' @param device `"auto"`; `"gpu"` for the context's devices, which by default is the best GPU;
#'   `"cpu"` for R's BLAS; or device ids, among which the work is divided.
#' @param prec `"f64"`, `"f32"` or `"f16"`.
#' @return A double matrix, which is resident if both operands are.
#' @examples
#' x <- matrix(rnorm(600), 200, 3, dimnames = list(NULL, c("a", "b", "c")))
#' ggml_crossprod(x)
#' all.equal(ggml_matmul(x, 1:3), x %*% 1:3)
#' all.equal(ggml_matmul_f64(t(x), x), crossprod(x))
#' dim(ggml_tcrossprod(x))
#' ggml_vulkan_report()$reason
#' @export
ggml_matmul <- function(A, B, device = "auto", prec = "f64") {
  product("ggml_matmul", "%*%", A, B, device, prec, missing(prec))
}

#' @rdname ggml_matmul
#' @export
ggml_crossprod <- function(A, B = NULL, device = "auto", prec = "f64") {
  product("ggml_crossprod", "crossprod", A, B, device, prec, missing(prec))
}

#' @rdname ggml_matmul
#' @export
ggml_tcrossprod <- function(A, B = NULL, device = "auto", prec = "f64") {
  product("ggml_tcrossprod", "tcrossprod", A, B, device, prec, missing(prec))
}

#' @rdname ggml_matmul
#' @export
ggml_matmul_f64 <- function(A, B, device = "auto") {
  product("ggml_matmul_f64", "%*%", A, B, device, "f64", FALSE)
}

product <- function(name, op, x, y, device, prec, any_prec) {
  reason <- if (state$bare) .Call(wrap__verdict_find, op, x, y, device, prec)
  if (!is.null(reason)) {
    return(on_host(name, reason, base_product(op, x, y), "BLAS"))
  }
  x <- as_operand(x, "A")
  y <- if (op == "%*%" || !is.null(y)) as_operand(y, "B")
  prec <- check_prec(prec)
  if (isS4(x) || isS4(y)) {
    return(relocated_product(name, op, x, y, device, if (!any_prec) prec))
  }
  operation(name, list(A = x, B = y, product = op, prec = prec), {
    device <- wished_device(device)
    if (identical(device, "auto")) {
      fastest_product(name, op, x, y, prec)
    } else {
      routed_product(name, op, x, y, product_form(op, x, y), named_route(device), prec)
    }
  })
}

fastest_product <- function(name, op, x, y, prec) {
  if (is_tiny(op, x, y)) {
    route <- lasting_host_route("the work is small")
    result <- on_host(name, route$reason, as_base_r(base_product(op, x, y)), "BLAS")
  } else {
    form <- product_form(op, x, y)
    route <- fastest_route(form, prec)
    result <- routed_product(name, op, x, y, form, route, prec)
  }
  if (isTRUE(route$lasting) && length(result) < large_result) {
    .Call(wrap__verdict_keep, op, x, y, prec, route$reason)
  }
  result
}

# The product of plain operands. `side` is what the devices divide: the result's rows (0) or
# columns (1).
routed_product <- function(name, op, x, y, form, route, prec, weights = NULL, side = NULL) {
  shape <- form[[3L]][1:2]
  if (length(route$ids)) {
    result <- new_result(shape, form$dimnames)
    side <- if (is.null(side)) as.integer(shape[2L] >= shape[1L]) else side
    route <- follow(route, {
      ready()
      ids <- use_devices(route$ids)
      await(name, reason = route$reason, function(task) {
        allocating(.Call(wrap__product_split, task, form, prec, ids, weights, side, result))
      })
    })
    if (length(route$ids)) {
      return(result)
    }
    result <- NULL
  }
  on_host(name, route$reason, with_host_room(prod(shape), base_product(op, x, y)), "BLAS")
}
