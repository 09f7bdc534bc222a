# Centres and scales the columns of a resident matrix.

#' @export
scale.ggmlvk_matrix <- function(x, center = TRUE, scale = TRUE) {
  operation("scale", list(x = x), scaled_columns(x, center, scale))
}

scaled_columns <- function(x, center, scale) {
  center <- column_statistic(as_plain(center), "center", x, colMeans(x, na.rm = TRUE))
  if (!is.null(center)) {
    x <- with_scaling(sweep(x, 2L, center, check.margin = FALSE), x)
  }
  scale <- column_statistic(as_plain(scale), "scale", x, root_mean_squares(x))
  if (!is.null(scale)) {
    x <- with_scaling(sweep(x, 2L, scale, `/`, check.margin = FALSE), x)
    x <- `attr<-`(x, "scaled:scale", scale)
  }
  if (!is.null(center)) {
    x <- `attr<-`(x, "scaled:center", center)
  }
  x
}

# What scale() makes of its argument `arg`: NULL, the `computed` values or the `given` ones.
column_statistic <- function(given, arg, x, computed) {
  if (is.logical(given)) {
    return(if (as_base_r(if (given) TRUE else FALSE)) computed)
  }
  if (length(given) != x@.shape[2L]) {
    abort("input", "length of '", arg, "' must equal the number of columns of 'x'")
  }
  if (is.numeric(given)) given else as.numeric(given)
}

root_mean_squares <- function(x) {
  if (reducible(x)) {
    tally <- matrix(reduce_on_devices("scale", x, "squares", 2L, TRUE, 3L), ncol = 3L)
    squares <- tally[, 1L] + tally[, 2L]
    counts <- tally[, 3L]
  } else {
    plain <- as.matrix(x)
    squares <- colSums(plain^2, na.rm = TRUE)
    counts <- colSums(!is.na(plain))
  }
  `names<-`(sqrt(squares / pmax(1, counts - 1)), colnames(x))
}

# The elementwise `result` of `op` with the attributes that scale() has left on the `operands`. As
# in base R, the first operand that has one gives it, and comparisons and tests keep none.
inherit_scaling <- function(result, op, operands) {
  if (!is_resident(result) || result@.type == "logical" && op != "ifelse") {
    return(result)
  }
  for (name in scaling_names) {
    for (x in operands) {
      if (!is.null(attr(x, name, exact = TRUE))) {
        attr(result, name) <- attr(x, name, exact = TRUE)
        break
      }
    }
  }
  result
}
