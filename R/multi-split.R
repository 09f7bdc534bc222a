#' Multiply on several devices at once
#'
#' Computes `X %*% t(W)`. Each [device][ggmlvk-package] (GPU) takes a *band*, or block of
#' consecutive rows, of `W`, and all work at once.
#'
#' With neither `n_devices` nor `device_ids`, the product uses the devices chosen with
#' [ggml_vulkan_make_context()], or else all devices that support the precision `prec`. If there is
#' none, it runs on the CPU with R's own matrix library (its BLAS), and says so once. A call that
#' names devices runs on them or gives an error.
#'
#' If `W` is already on devices (see [as_gpu_matrix()]), it is used on those devices and in its own
#' precision, unless you give devices, `weights` or `prec`.
#'
#' @inheritSection ggml_matmul Precision
#' @param W An N by K matrix, or anything that [as.matrix()] makes numeric.
#' @param X An M by K matrix, likewise. A vector of K values is one row.
#' @param n_devices How many devices to use, starting from id 0.
#' @param weights Each device's relative share of the rows; equal by default. `"auto"` sets the
#'   shares by the devices' measured speed and free memory.
#' @param device_ids The ids of the devices to use, counted from 0. It overrides `n_devices`. If an
#'   id is given twice, that GPU is used as if it were two devices.
#' @param transport Accepted so that scripts written for ggmlR still run. Each device's part of the
#'   result is copied straight to R's memory, so every value gives the same result.
#' @param prec The precision: `"f64"` (double), `"f32"` (single) or `"f16"` (half).
#' @param nrows The number of rows to divide.
#' @return `ggml_vulkan_split_mul_mat()` returns the M by N double matrix `X %*% t(W)`.
#'
#'   `ggml_vulkan_split_row_ranges()` returns a list of `row_low` and `row_high`: for each device,
#'   its first row and the row after its last, counted from 0. In R's terms, the device gets rows
#'   `row_low + 1` to `row_high`. The boundaries between bands are rounded down to multiples of 512,
#'   so a band may be empty. The product uses these bands too, unless the rounding would make a band
#'   differ from its share by more than a tenth. It then rounds more finely, and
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
  if (is_resident(W) || is_resident(X)) {
    return(resident_split_product(name, W, X, ids, weights, if (!any_prec) prec))
  }
  route <- if (is.null(ids)) automatic_route(prec, "products", all = TRUE) else named_route(ids)
  route$weights <- band_weights(weights, route$ids, prec)
  run_product(name, "tcrossprod", X, W, prec, .route = route, .replicas = length(route$ids))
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

# ggml_vulkan_split_mul_mat() with a resident operand.
resident_split_product <- function(name, W, X, ids, weights, prec) {
  if (!is.null(ids) || !is.null(weights)) {
    if (is.null(ids)) {
      is_placed <- is_resident(W) && length(devices_of(W))
      ids <- if (is_placed) devices_of(W) else automatic_route("f32", all = TRUE)$ids
    }
    device <- if (length(ids) && !identical(ids, host_only)) ids else "cpu"
    plain <- !is_resident(W)
    W <- as_gpu_matrix(W, device, if (is.null(prec)) highest_prec(list(W, X)) else prec, weights)
    X <- if (plain) as_plain(X) else X
  }
  relocated_product(name, "tcrossprod", X, W, "auto", prec)
}
