# Compares resident matrices by their cells, on either side of all.equal() and expect_equal().

#' @include matrix-class.R matrix-generics.R
NULL

#' @method all.equal ggmlvk_matrix
#' @export
all.equal.ggmlvk_matrix <- function(target, current, ...) {
  base::all.equal(as_plain(target), as_plain(current), ...)
}

local(for (first in c("ANY", "ggmlvk_matrix")) {
  setMethod("all.equal", c(first, "ggmlvk_matrix"), all.equal.ggmlvk_matrix, topenv())
})

# testthat's third edition compares through waldo.
#' @rawNamespace S3method(waldo::compare_proxy, ggmlvk_matrix, proxy_for_waldo)
proxy_for_waldo <- function(x, path = "x") list(object = as_plain(x), path = path)

# Its second edition dispatches on the first value alone, so plain matrices need the method too.
#' @rawNamespace S3method(testthat::compare, ggmlvk_matrix, compare_for_testthat)
#' @rawNamespace S3method(testthat::compare, matrix, compare_for_testthat)
compare_for_testthat <- function(x, y, ...) {
  if (is_resident(x) || is_resident(y)) {
    testthat::compare(as_plain(x), as_plain(y), ...)
  } else {
    NextMethod()
  }
}
