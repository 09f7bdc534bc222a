#' Describe the last operation
#'
#' Tells where the last operation ran, and why. The result of an operation does not record that
#' itself. If the GPU is still working on the operation, this waits for it. Copying a result back to
#' R, as with `as.matrix()`, does not count as an operation, and changes only `downloaded`. Nor does
#' a function of a vector, such as `sort()` or `rnorm()`, count for fewer than 256 values.
#'
#' @return `NULL` before the first operation. Otherwise a list:
#' * `op`: the operation's name.
#' * `route`: `"gpu"` if it ran on Vulkan [devices][ggmlvk-package], `"threads"` if it ran on the
#'   package's threads on the CPU, or `"cpu"` if R's own code ran.
#' * `reason`: why it ran there.
#' * `prec`: the precision that was used. On the CPU it is always `"f64"`, double precision.
#' * `kernel`: the name of the GPU program that did most of the work, or what ran on the CPU.
#'   These names may change, so do not rely on them in code.
#' * `seconds`: the time from start to finish. It is `NA` for a call that [ggml_accelerate()] left
#'   to R.
#' * `bands`: how the rows were divided among devices. It is a data frame with a row for each
#'   device: its id in `device`, and its rows, from `row_low` up to but not including `row_high`,
#'   counted from 0. In R's terms, those are rows `row_low + 1` to `row_high`.
#' * `downloaded`: the bytes of resident matrices that R code has copied from the devices since. If
#'   this grows after a call such as `fft(x)`, that call ran on the CPU.
#' @examples
#' y <- ggml_matmul(diag(3), matrix(1:6, 3))
#' ggml_vulkan_report()
#' @export
ggml_vulkan_report <- function() {
  while (isFALSE(report <- await(.Call(wrap__report)))) {
    check_interrupt()
  }
  print_log()
  if (!is.null(report)) {
    report$bands <- list2DF(report$bands)
  }
  report
}

# Evaluates `value`, which is R's own code for the operation `op`, and reports that.
reported_on_host <- function(op, reason, value, kernel = "base R") {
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
  fields <- list(op = op, reason = reason, prec = prec, kernel = kernel, bands = bands)
  checked(.Call(wrap__report_composite, fields, started))
  print_log()
}
