# The layer "check", which verifies products on the host.
#
# Random vectors find the rows that agree least with the operands, at the cost of a few passes over
# the data. Only those rows are recomputed and judged, cell by cell, against a bound on the error.
# So chance decides where to look, and can never condemn a right result.

check_operation <- function(op, proceed) {
  result <- proceed()
  args <- op$args
  if (is.character(args[["product"]])) {
    wrong <- without_preload(
      wrong_cell(args[["product"]], args[["A"]], args[["B"]], result, args[["prec"]])
    )
    if (!is.null(wrong)) {
      abort(
        "kernel", "The layer \"check\" found a wrong result of `", op$name, "`: cell [", wrong$row,
        ", ", wrong$col, "] is ", format(wrong$found), ", and the host makes it ",
        format(wrong$expected), ".\nThe driver or device may be faulty. Use device = \"cpu\", and ",
        "report this with the output of ggml_vulkan_status()."
      )
    }
  }
  result
}

# The rounding error, the smallest normal number and the largest number of each precision.
number_formats <- list(
  f64 = c(unit = 2^-53, least = 2^-1022, most = 2^1023),
  f32 = c(unit = 2^-24, least = 2^-126, most = 2^127),
  f16 = c(unit = 2^-11, least = 2^-14, most = 2^15)
)

# NULL, or the position and values of a cell of `result` that cannot be right.
wrong_cell <- function(op, x, y, result, prec) {
  form <- product_form(op, x, y)
  oriented <- function(x, shape, flipped = FALSE) {
    x <- as.double(as_plain(x))
    dim(x) <- if (flipped) rev(shape) else shape
    if (flipped) t(x) else x
  }
  # Both factors have the depth along their rows.
  left <- oriented(form$x, c(form$shape[1L], form$depth), form$transposes_x)
  right <- oriented(form$y, c(form$shape[2L], form$depth), !form$transposes_y)
  found <- oriented(result, form$shape)
  rows <- rowSums(!is.finite(left)) == 0
  cols <- rowSums(!is.finite(right)) == 0

  # One entry that is not finite leaves no finite cell in its row or column of the result.
  cell <- which(is.finite(found) & !outer(rows, cols, "&"), arr.ind = TRUE)
  if (!nrow(cell) && any(rows) && any(cols)) {
    summing <- number_formats[[if (prec == "f64") "f64" else "f32"]]
    # Plain operands are scaled into range, and resident ones are used as they are.
    range <- if (is_resident(x) || is_resident(y)) summing else number_formats$f64
    errors <- list(
      entry = number_formats[[prec]][["unit"]], sum = summing[["unit"]], range = range,
      stored = if (is_resident(result)) number_formats[[prec]] else range
    )
    cell <- inexact_cells(
      scaled_rows(left[rows, , drop = FALSE]), scaled_rows(right[cols, , drop = FALSE]),
      found[rows, cols, drop = FALSE], errors
    )
    cell <- cbind(which(rows)[cell[, 1L]], which(cols)[cell[, 2L]])
  }
  if (nrow(cell)) {
    row <- cell[1L, 1L]
    col <- cell[1L, 2L]
    list(row = row, col = col, found = found[row, col], expected = sum(left[row, ] * right[col, ]))
  }
}

# Rows divided by powers of two, so that the largest entry of each is near 1. A scale is kept as
# its square root, since the product of two scales may be out of range.
scaled_rows <- function(x) {
  size <- abs(x)
  rows <- seq_len(nrow(x))
  largest <- if (ncol(x)) size[cbind(rows, max.col(size, "first"))] else 0 * rows
  root <- ifelse(largest > 0, 2^pmin(ceiling(log2(largest) / 2), 511), 1)
  list(values = x / root / root, root = root)
}

# Positions in `found` that are further from the product of finite factors than `errors` allow.
inexact_cells <- function(left, right, found, errors) {
  depth <- ncol(left$values)
  roots <- outer(left$root, right$root)
  finite <- is.finite(found)
  found <- found / roots / roots
  # What underflow may cost, in the scaled units: in a term, the result, or an entry.
  least <- errors$range[["least"]]
  underflow <- (depth * least + errors$stored[["least"]]) / roots / roots +
    depth * outer(least / left$root / left$root, least / right$root / right$root, "+")

  probes <- matrix(.Call(wrap__random_probe, 2L * ncol(found)), ncol = 2L)
  expected <- left$values %*% crossprod(right$values, probes)
  residual <- replace(found, !finite, 0) %*% probes - expected
  noise <- errors$entry * sqrt(rowSums(left$values^2) * sum(right$values^2)) + rowSums(underflow)
  disagreement <- rowSums(abs(residual)) / noise
  # Rows that may have overflowed are ranked apart, so that they cannot crowd out the others.
  whole <- rowSums(!finite) == 0
  rows <- c(
    utils::head(which(whole)[order(-disagreement[whole])], 4L),
    utils::head(which(!whole)[order(left$root[!whole])], 4L)
  )

  part <- function(x) x[rows, , drop = FALSE]
  some <- part(left$values)
  magnitude <- tcrossprod(abs(some), abs(right$values))
  # The second term is for entries that are rounded relative to the largest of their row or column.
  bound <- (4 * errors$entry + 4 * depth * errors$sum) * magnitude +
    errors$entry / 2 * outer(rowSums(abs(some)), rowSums(abs(right$values)), "+") + part(underflow)
  close <- abs(part(found) - tcrossprod(some, right$values)) <= bound
  # A sum may overflow as it is stored, or before the scale of one factor has been applied.
  reach <- depth * outer(pmax(left$root[rows], 1), pmax(right$root, 1))^2
  overflows <- magnitude * part(roots) * part(roots) >= errors$stored[["most"]] |
    reach >= errors$range[["most"]]
  cell <- which(!ifelse(part(finite), close, overflows), arr.ind = TRUE)
  cbind(rows[cell[, 1L]], cell[, 2L])
}
