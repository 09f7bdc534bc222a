#' Describe the last operation
#'
#' Results carry no extra attribute, so this is how to learn where one was computed. It waits for
#' the operation if that is still queued. Fetching a result, as with `as.matrix()`, is not an
#' operation and leaves the report as it was.
#'
#' @return `NULL` before the first operation. Otherwise a list:
#' * `op`: the operation's name.
#' * `route`: `"gpu"` for Vulkan devices, or `"cpu"` for R's own code on the host.
#' * `reason`: why it ran there.
#' * `prec`: the precision that was used. The host always uses `"f64"`.
#' * `kernel`: the kernel that did most of the work. Its name is for people, and may change.
#' * `seconds`: the time from start to finish.
#' * `bands`: a data frame with a row for each device: its id in `device`, and its share of the
#'   rows that were divided, from `row_low` up to but not including `row_high`, counted from 0.
#' @examples
#' y <- ggml_matmul(diag(3), matrix(1:6, 3))
#' ggml_vulkan_report()
#' @export
ggml_vulkan_report <- function() {
  while (isFALSE(report <- checked(.Call(wrap__report)))) {
    check_interrupt()
  }
  print_log()
  if (!is.null(report)) {
    report$bands <- list2DF(report$bands)
  }
  report
}

# Evaluates `value`, which is R's own code for the operation `op`, and reports that.
on_host <- function(op, reason, value, kernel = "base R") {
  started <- .Call(wrap__clock)
  force(value)
  if (.Call(wrap__report_host, op, reason, kernel, started)) {
    print_log()
  }
  value
}

# Reports an operation that was put together from others. `bands` is a list of the report's three
# columns, which are empty for the host.
report_composite <- function(op, reason, started, prec, kernel, bands) {
  checked(.Call(wrap__report_composite, op, reason, c(list(prec, kernel), bands), started))
  print_log()
}
