#' Wait for the GPU to finish
#'
#' Operations on [resident][ggmlvk-package] matrices, those from [as_gpu_matrix()], are queued: they
#' return at once, and the GPU works while R carries on. This function waits until every GPU has
#' finished them. You need it only for timing, since reading a result always waits until that result
#' is ready.
#'
#' One kind of result is left until something reads it: an [elementwise][ggmlvk_matrix-elementwise]
#' one that only further elementwise calls have used, as `z` in `z <- exp(x); y <- z + 1`.
#'
#' @return `NULL`, invisibly. If a queued operation has failed, its error is raised here.
#' @examples
#' x <- as_gpu_matrix(diag(100))
#' system.time({
#'   y <- x %*% x
#'   ggml_vulkan_synchronize()
#' })
#' @export
ggml_vulkan_synchronize <- function() {
  if (!.Call(wrap__is_forked)) {
    compute_deferred()
    # A garbage collection that is due costs least while the devices are at work.
    keep_pace()
    reply <- wait_for_queued(strict = TRUE)
    # A wait ends at the first error. Jobs that fail with it must not raise theirs next time, and
    # each further wait takes away at least one of those.
    last <- reply
    while (failed(last)) {
      last <- wait_for_queued(strict = TRUE)
    }
    checked(reply)
    print_log()
  }
  invisible()
}
