# Centres and scales the columns of a resident matrix.

#' @export
scale.ggmlvk_matrix <- function(x, center = TRUE, scale = TRUE) {
  if_small("scale", list(x), scale.default(as_plain(x), as_plain(center), as_plain(scale)), {
    operation("scale", list(x = x), scaled_columns(current_form(x), center, scale))
  })
}

scaled_columns <- function(x, center, scale) {
  center <- column_statistic(as_plain(center), "center", x, colMeans(x, na.rm = TRUE))
  if (!is.null(center)) {
    x <- sweep(x, 2L, center, check.margin = FALSE)
  }
  scale <- column_statistic(as_plain(scale), "scale", x, root_mean_squares(x))
  if (!is.null(scale)) {
    x <- sweep(x, 2L, scale, `/`, check.margin = FALSE)
  }
  if (!is.null(center)) {
    x <- `attr<-`(x, "scaled:center", center)
  }
  if (!is.null(scale)) {
    x <- `attr<-`(x, "scaled:scale", scale)
  }
  x
}

# What scale() makes of its argument `arg`: NULL, the `computed` values or the `given` ones.
column_statistic <- function(given, arg, x, computed) {
  if (is.logical(given)) {
    return(if (as_base_r(if (given) TRUE else FALSE)) computed)
  }
  if (length(given) != dim(x)[2L]) {
    abort("input", "length of '", arg, "' must equal the number of columns of 'x'")
  }
  if (is.numeric(given)) given else as.numeric(given)
}

root_mean_squares <- function(x) {
  root <- function(squares, counts) sqrt(squares / pmax(1, counts - 1))
  of_columns <- function(x, counts = new_result(ncol(x))) {
    squares <- resident_sums("scale", x, "squares", "columns", TRUE, counts)
    root(squares, counts)
  }
  on_devices <- function() {
    found <- of_columns(x)
    # The squares of such small numbers have lost digits in single precision.
    tiny <- which(found < 2^-50 & prec_of(x) == "f32")
    if (length(tiny)) {
      found[tiny] <- of_columns(x[, tiny, drop = FALSE] * 2^90) / 2^90
    }
    found
  }
  on_host <- function(x) root(colSums(x^2, na.rm = TRUE), colSums(!is.na(x)))
  found <- run_routed("scale", reduction_route(x), on_devices(), on_host(as_plain(x)))
  `names<-`(found, colnames(x))
}
