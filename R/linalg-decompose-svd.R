# The singular value decomposition.

#' @include matrix-class.R
NULL

setMethod("svd", "ggmlvk_matrix", function(x, nu = min(dim(x)), nv = min(dim(x)), ...) {
  if_small(
    "svd", list(x), base::svd(as_plain(x), nu, nv, ...),
    singular_decomposition("svd", usable(x), nu, nv, ...)
  )
})

setMethod("La.svd", "ggmlvk_matrix", function(x, nu = min(dim(x)), nv = min(dim(x))) {
  if_small(
    "La.svd", list(x), base::La.svd(as_plain(x), nu, nv),
    singular_decomposition("La.svd", usable(x), nu, nv)
  )
})

# The generic has base R's defaults, which name two of base R's local variables. It never evaluates
# them, but R CMD check looks for them.
utils::globalVariables(c("n", "p"))

is_vector_count <- function(count) is_number(count) && count >= 0 && count == floor(count)

# svd() or La.svd(), as `op` says, of a plain or resident `x`. See vector_room() for `kept`.
singular_decomposition <- function(op, x, nu = min(dim(x)), nv = min(dim(x)), ..., kept = NULL) {
  base <- get(op, baseenv())
  regular <- is_real_matrix(x) && is_vector_count(nu) && is_vector_count(nv) && !...length()
  on_devices <- function(route, transposed = op == "La.svd") {
    right <- c(ncol(x), min(nv, ncol(x)))
    u <- if (nu) vector_room(c(nrow(x), min(nu, nrow(x))), kept)
    v <- if (nv) vector_room(if (transposed) rev(right) else right, kept)
    found <- await(.Call(wrap__gesdd, native_options(op, route), x, u, v, transposed))
    result <- list(d = require_finite(found, base)$values)
    result$u <- vectors_in(u, found$vectors[[1L]])
    result[[if (transposed) "vt" else "v"]] <- vectors_in(v, found$vectors[[2L]])
    result
  }
  operation(op, list(x = x, nu = nu, nv = nv), {
    route <- decomposition_route(x, regular, work_of("svd", x, min(max(nu, nv), max(dim(x)))))
    run_routed(op, route, on_devices(route), base(as_plain(x), nu, nv, ...))
  })
}
