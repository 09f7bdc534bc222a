#' Divide both matrices of a product among devices
#'
#' Computes `X %*% t(W)` on groups of [devices][ggmlvk-package] (GPUs). Each group is called a
#' *replica*, because it gets a whole copy of `W`. The rows of `X` are shared equally among the
#' replicas (data parallelism). Each replica divides the rows of `W` among its devices, as
#' [ggml_vulkan_split_mul_mat()] does (tensor parallelism). All work at once.
#'
#' Each call copies `W` from R's memory to every replica, so an operand that is already on a GPU is
#' first copied back. To divide `W` once and use it many times, see [as_gpu_matrix()].
#'
#' @inheritParams ggml_vulkan_split_mul_mat
#' @param replicas A list with a vector of device ids for each replica, such as `list(0:1, 2:3)`.
#'   If an id is given twice, that GPU is used as if it were two devices.
#' @param weights Each device's relative share of the rows of `W`, the same in every replica; equal
#'   by default. `"auto"` sets the shares in each replica by its devices' measured speed.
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
  route <- named_route(unlist(replicas))
  route$weights <- unlist(lapply(replicas, function(ids) {
    shares <- band_weights(weights, ids, prec)
    if (is.null(shares)) rep(1, length(ids)) else shares
  }))
  run_product(name, "tcrossprod", X, W, prec, .route = route, .replicas = lengths(replicas))
}
