#' Multiply on several devices at once
#'
#' Computes `X %*% t(W)`. Each device takes a band of the rows of `W`, and all work at once.
#'
#' With neither `n_devices` nor `device_ids`, the product uses the devices of an explicit context,
#' or else all devices that have the precision. If there is none, it runs on R's BLAS and says so
#' once. A call that names devices runs on them or fails.
#'
#' A resident `W` (see [as_gpu_matrix()]) is used where it lies and in its own precision, unless
#' devices, `weights` or `prec` are given.
#'
#' @inheritSection ggml_matmul Precision
#' @param W An N by K matrix, or anything that [as.matrix()] makes numeric.
#' @param X An M by K matrix, likewise. A vector of K values is one row.
#' @param n_devices How many devices to use, from id 0 on.
#' @param weights The relative size of each device's band; equal by default. `"auto"` sizes the
#'   bands by the devices' measured speed and free memory.
#' @param device_ids The devices to use, which overrides `n_devices`. An id that is given twice
#'   opens two logical devices on one card.
#' @param transport Accepted for scripts written for ggmlR. Each band goes straight from its device
#'   to R's memory, so every transport gives the same result.
#' @param prec `"f64"`, `"f32"` or `"f16"`.
#' @param nrows The number of rows to divide.
#' @return `ggml_vulkan_split_mul_mat()` returns the M by N double matrix `X %*% t(W)`.
#'
#'   `ggml_vulkan_split_row_ranges()` returns a list of `row_low` and `row_high`: for each device,
#'   its first row and the row after its last, counted from 0. Inner boundaries are rounded down
#'   to multiples of 512, so a band may be empty. The product uses these bands, but cuts finer
#'   where the rounding would put a band more than a tenth from its share;
#'   [ggml_vulkan_report()] gives the bands that it used.
#' @examples
#' W <- matrix(rnorm(300 * 20), 300)
#' X <- matrix(rnorm(20), 1)
#' Y <- ggml_vulkan_split_mul_mat(W, X)
#' all.equal(Y, X %*% t(W))
#' ggml_vulkan_report()$bands
#'
#' ggml_vulkan_split_row_ranges(4096, 2, weights = c(3, 1))
#' @export
ggml_vulkan_split_mul_mat <- function(W, X, n_devices = NULL, weights = NULL, device_ids = NULL,
                                      transport = c("host-staging", "opaque-fd", "device-group"),
                                      prec = "f64") {
  name <- "ggml_vulkan_split_mul_mat"
  any_prec <- missing(prec)
  prec <- check_prec(prec)
  check_transport(transport)
  W <- as_matrix_operand(W, "W")
  X <- as_operand(X, "X")
  check_input_dimension(W, X)
  ids <- if (!is.null(device_ids)) {
    check_ids(device_ids, "device_ids")
  } else if (!is.null(n_devices)) {
    first_ids(n_devices, "n_devices")
  }
  if (isS4(W) || isS4(X)) {
    return(resident_split_product(name, W, X, ids, weights, if (!any_prec) prec))
  }
  operation(name, list(A = X, B = W, product = "tcrossprod", prec = prec), {
    route <- list(ids = ids, reason = "the devices were named")
    if (is.null(ids)) {
      route <- available_route(prec, all = TRUE, family = "products")
    }
    weights <- band_weights(weights, route$ids, prec)
    form <- product_form("tcrossprod", X, W)
    routed_product(name, "tcrossprod", X, W, form, route, prec, weights, side = 1L)
  })
}

#' @rdname ggml_vulkan_split_mul_mat
#' @export
ggml_vulkan_split_row_ranges <- function(nrows, n_devices, weights = NULL) {
  nrows <- check_count(nrows, "nrows", least = 0)
  n_devices <- check_count(n_devices, "n_devices")
  weights <- check_weights(weights, n_devices)
  # The weights, the bands and their ends take about eight doubles for each device.
  with_host_room(8 * n_devices, what = paste0("`n_devices` is ", n_devices, ", which"), {
    weights <- if (is.null(weights)) rep(1, n_devices) else weights
    ends <- as.integer(checked(.Call(wrap__band_ends, as.double(nrows), weights, TRUE)))
    list(row_low = c(0L, ends[-n_devices]), row_high = ends)
  })
}

check_input_dimension <- function(W, X) {
  depth <- dim(W)[2L]
  is_matrix <- length(dim(X)) == 2L
  found <- if (is_matrix) dim(X)[2L] else length(X)
  if (found != depth && (is_matrix || depth != 1L)) {
    abort(
      "input", "`W` and `X` must have the same input dimension, but `W` has ", depth,
      " columns and `X` has ", found, ".\nThe result is X %*% t(W): transpose one if need be."
    )
  }
}
