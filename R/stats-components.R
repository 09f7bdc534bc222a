# Principal components, by R's own prcomp() around a singular value decomposition on the device.

#' @export
prcomp.ggmlvk_matrix <- function(x, ...) {
  if_small("prcomp", list(x), prcomp(as_plain(x), ...), principal_components(current_form(x), ...))
}

principal_components <- function(x, retx = TRUE, center = TRUE,
                                 scale. = FALSE, tol = NULL, ...) { # nolint: object_name_linter.
  analyse <- function(prcomp.default, x) prcomp.default(x, retx, center, scale., tol, ...)
  base <- utils::getS3method("prcomp", "default")
  decides_rank <- !is.null(tol)
  around <- function(main) {
    copy <- private_copy(base, as.matrix = identity, svd = main)
    analyse(copy, in_precision(x, if (decides_rank) "f64" else working_prec(prec_of(x))))
  }
  operation("prcomp", list(x = x), {
    run_around("prcomp", x, "svd", around, analyse(base, as_plain(x)), decides_rank)
  })
}
