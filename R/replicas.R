#' Multiply on replicas of several devices each
#'
#' Computes `X %*% t(W)` with data and tensor parallelism together. The rows of `X` are shared
#' equally among the replicas, each replica splits `W` among its devices as
#' [ggml_vulkan_split_mul_mat()] does, and all work at once.
#'
#' Each call sends `W` to every replica from the host, so a resident operand is fetched first. To
#' split `W` once and use it many times, see [as_gpu_matrix()].
#'
#' @inheritParams ggml_vulkan_split_mul_mat
#' @param replicas A list with a vector of device ids for each replica, such as `list(0:1, 2:3)`.
#'   An id that is given twice opens two logical devices on one card.
#' @param weights The relative size of each device's band of `W`, the same in every replica; equal
#'   by default. `"auto"` sizes each replica's bands by its devices' measured speed.
#' @return The M by N double matrix `X %*% t(W)`.
#' @examples
#' if (ggml_vulkan_available()) {
#'   W <- matrix(rnorm(60 * 20), 60)
#'   X <- matrix(rnorm(8 * 20), 8)
#'   Y <- ggml_tp_dp_forward(W, X, replicas = list(0, 0), prec = "f32")
#'   print(all.equal(Y, X %*% t(W), tolerance = 1e-5))
#' }
#' @export
ggml_tp_dp_forward <- function(W, X, replicas, weights = NULL,
                               transport = c("host-staging", "opaque-fd", "device-group"),
                               prec = "f64") {
  name <- "ggml_tp_dp_forward"
  prec <- check_prec(prec)
  check_transport(transport)
  W <- as_plain(as_matrix_operand(W, "W"))
  X <- as_plain(as_operand(X, "X"))
  check_input_dimension(W, X)
  if (!is.list(replicas) || !length(replicas)) {
    abort("input", "`replicas` must be a list of vectors of device ids, such as list(0:1, 2:3).")
  }
  replicas <- lapply(replicas, check_ids, "replicas")
  operation(name, list(A = X, B = W, product = "tcrossprod", prec = prec), {
    shares <- lapply(replicas, function(ids) {
      shares <- band_weights(weights, ids, prec)
      if (is.null(shares)) rep(1, length(ids)) else shares
    })
    layout <- list(use_devices(unlist(replicas)), unlist(shares), lengths(replicas))
    form <- product_form("tcrossprod", X, W)
    result <- new_result(form[[3L]][1:2], form$dimnames)
    ready()
    await(name, reason = "the devices were named", function(task) {
      allocating(.Call(wrap__product_replicated, task, form, prec, layout, result))
    })
    result
  })
}
