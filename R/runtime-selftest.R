#' Test a device against base R
#'
#' Runs every kind of calculation on a [device][ggmlvk-package] (GPU), in every precision that it
#' has, and compares the results with base R's. It takes under a minute, most of which goes into
#' compiling the GPU code. If you have a GPU that the package has not been tried on, or suspect a
#' wrong result, paste the printout into your bug report.
#'
#' The package checks each GPU even if you never call this. Its calculations fall into *families*,
#' such as products and distances. The first time that a family is used on a GPU, it must pass a
#' short test whose answer is known. A device that fails that test, or this fuller one, is not used
#' for that family until [ggml_vulkan_shutdown()]. Calls that let the package choose the device then
#' run elsewhere, a call that names the device gives an error, and [ggml_vulkan_status()] says why.
#'
#' @param device A device id, counted from 0.
#' @return Invisibly, a data frame with a row for each check: its `family`, `prec` and name
#'   (`check`), whether it `passed`, and the `problem` if it did not.
#' @examples
#' \donttest{
#' if (ggml_vulkan_available()) ggml_vulkan_selftest(0)
#' }
#' @export
ggml_vulkan_selftest <- function(device = 0L) {
  info <- device_info(device)
  id <- as.integer(device)
  writeLines(c(
    paste("ggmlvk", getNamespaceVersion(topenv()), "on", R.version.string, R.version$platform),
    device_line(list(id = id, caps = info))
  ))
  before <- options(ggmlvk.emulate = FALSE)
  on.exit(options(before))
  started <- .Call(wrap__clock)
  results <- do.call(rbind, lapply(selftest_groups(info), function(group) {
    options(ggmlvk.emulate = group$family == "matrix units")
    problems <- vapply(group$checks, selftest_problem, "", group, id)
    writeLines(c(
      sprintf("%-13s %s  %2d of %2d passed", group$family, group$prec, sum(is.na(problems)),
              length(problems)),
      sprintf("  FAILED %s: %s", names(problems), problems)[!is.na(problems)]
    ))
    data.frame(
      family = group$family, prec = group$prec, check = names(problems), passed = is.na(problems),
      problem = unname(problems), row.names = NULL
    )
  }))
  # Only now, since a family that is distrusted cannot run the rest of its checks.
  for (row in which(startsWith(results$problem, wrong_cell_prefix))) {
    checked(.Call(wrap__device_distrust, id, results$family[row], results$prec[row]))
  }
  failures <- sum(!results$passed)
  writeLines(sprintf(
    "%s, in %.0f s.",
    if (failures) paste(failures, "of", nrow(results), "checks FAILED") else
      paste("All", nrow(results), "checks passed"),
    .Call(wrap__clock) - started
  ))
  invisible(results)
}

wrong_cell_prefix <- "wrong number"

# NA if the device gives base R's value of the `check`, and otherwise what went wrong.
selftest_problem <- function(check, group, id) {
  used <- group$data[intersect(all.vars(check$call), names(group$data))]
  in_base_r <- list(product = `%*%`, ggml_dist = function(...) as.matrix(stats::dist(...)))
  in_base_r$ggml_knn <- function(x, k, ...) {
    distances <- `diag<-`(in_base_r$ggml_dist(x, ...), Inf)
    list(idx = t(apply(distances, 1L, order))[, seq_len(k)])
  }
  in_base_r$sparse_form <- identity
  in_base_r$fits <- function(...) fit_figures("cpu", ...)
  expected <- suppressWarnings(eval(check$call, c(used, in_base_r), topenv()))
  tryCatch(error = function(e) sub("\n.*", "", conditionMessage(e)), {
    operands <- if (check$resident) lapply(used, as_gpu_matrix, id, group$prec) else used
    operands$product <- function(x, y) ggml_matmul(x, y, id, group$prec)
    operands$fits <- function(...) fit_figures(id, ...)
    # Some results are meant to overflow.
    found <- suppressWarnings(eval(check$call, operands, topenv()))
    route <- suppressWarnings(ggml_vulkan_report())
    if (route$route != "gpu") {
      stop("it ran on the host, because ", route$reason)
    }
    stored <- if (is_resident(found)) group$prec else "f64"
    expected <- checked(.Call(wrap__round_to, as.vector(expected), stored, FALSE))
    first_difference(as.vector(suppressWarnings(as_plain(found))), expected, check, group$prec)
  })
}

first_difference <- function(found, expected, check, prec) {
  scale <- if (check$by_cell) abs(expected) else max(abs(expected[is.finite(expected)]), 0)
  allowed <- check$roundoffs * number_formats[[prec]][["unit"]] * pmax(scale, check$floor)
  close <- found == expected | is.finite(expected) & abs(found - expected) <= allowed
  at <- base::which(is.na(found) != is.na(expected) | !close)[1L]
  if (is.na(at)) {
    return(NA_character_)
  }
  sprintf("%s %.17g in cell %d, for %.17g", wrong_cell_prefix, found[at] + 0, at, expected[at])
}
