# Shows vctrs, and so tibble, dplyr, tidyr and ggplot2, the plain form of a resident matrix.

#' @include matrix-class.R
NULL

# An unasked result may be a column of the caller's data frame, and becomes plain there too.
#' @rawNamespace S3method(vctrs::vec_proxy, ggmlvk_matrix, plain_for_vctrs)
plain_for_vctrs <- function(x, ...) own_plain(make_itself_plain(x))

#' @rawNamespace S3method(vctrs::vec_restore, ggmlvk_matrix, restore_for_vctrs)
restore_for_vctrs <- function(x, to, ...) vctrs::vec_restore(x, plain_for_vctrs(to))

# vctrs looks for a cast by the first class of each side, with no inheritance.
cast_pairs <- local({
  plain <- c("double", "integer", "logical", "complex")
  own <- outer(own_classes, c(own_classes, plain), paste, sep = ".")
  c(own, outer(plain, own_classes, paste, sep = "."))
})

#' @evalNamespace sprintf("S3method(vctrs::vec_cast, %s, cast_for_vctrs)", cast_pairs)
cast_for_vctrs <- function(x, to, ...) {
  vctrs::vec_cast(plain_for_vctrs(x), plain_for_vctrs(to), ...)
}

# The method for matrices would copy the class to each column.
#' @rawNamespace S3method(tibble::as_tibble, ggmlvk_matrix, as_tibble_for_tibble)
as_tibble_for_tibble <- function(x, ...) tibble::as_tibble(own_plain(x), ...)
