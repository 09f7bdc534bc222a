# The shape and dimnames of a product, as base R decides them.

# `op` is "%*%", "crossprod" or "tcrossprod". `y` may be NULL for the last two.
base_product <- function(op, x, y) {
  switch(op,
    `%*%` = x %*% y,
    crossprod = base::crossprod(x, y),
    tcrossprod = base::tcrossprod(x, y)
  )
}

# What the native code needs to know of a product: the operands `x` and `y`, whether it transposes
# each, whether it is `symmetric`, its `depth`, and the result's `shape` and `dimnames`.
product_form <- function(op, x, y) {
  symmetric <- is.null(y)
  other <- if (symmetric) x else y
  flips <- c(op == "crossprod", op == "tcrossprod")
  form <- function(x, y, shape, depth, dimnames = NULL) {
    list(
      x = x, y = y, transposes_x = flips[1L], transposes_y = flips[2L], symmetric = symmetric,
      shape = shape, depth = depth, dimnames = dimnames
    )
  }
  left <- dim(x)
  right <- dim(other)
  depths <- c(
    if (length(left) == 2L) left[2L - flips[1L]], if (length(right) == 2L) right[1L + flips[2L]]
  )
  is_usual <- length(depths) == 2L && depths[1L] == depths[2L]
  if (is_usual && is.null(dimnames(x)) && is.null(dimnames(other))) {
    return(form(x, other, c(left[1L + flips[1L]], right[2L - flips[2L]]), depths[1L]))
  }
  model <- model_product(op, x, y)
  depth <- c(depths, max(length(x), length(other)) / max(model$shape, 1))[1L]
  # Beside a matrix of no depth, base R takes a vector of any length for an empty one.
  fitted <- function(x, extent) if (length(x) == extent * depth) x else numeric()
  form(
    fitted(x, model$shape[1L]), fitted(other, model$shape[2L]), model$shape, depth, model$dimnames
  )
}

# Base R's rules for vectors and dimnames are intricate and differ among its versions. They depend
# only on which extents are equal, 0 or 1, so base R is asked about a small model of the product.
model_product <- function(op, x, y) {
  extents_of <- function(x) if (length(dim(x)) == 2L) dim(x) else length(x)
  sizes <- unique(c(0, 1, extents_of(x), if (!is.null(y)) extents_of(y)))
  labels <- list()
  stand_in <- function(x) {
    extents <- match(extents_of(x), sizes) - 1L
    if (is.null(x) || !length(dim(x)) %in% 1:2) {
      return(if (!is.null(x)) numeric(extents))
    }
    marks <- dimnames(x)
    for (side in which(lengths(marks) > 0L)) {
      labels[[length(labels) + 1L]] <<- marks[[side]]
      marks[[side]] <- rep(as.character(length(labels)), extents[side])
    }
    array(0, extents, marks)
  }
  model <- as_base_r(base_product(op, stand_in(x), stand_in(y)))
  dimnames <- dimnames(model)
  for (side in which(lengths(dimnames) > 0L)) {
    dimnames[[side]] <- labels[[as.integer(dimnames[[side]][1L])]]
  }
  list(shape = sizes[dim(model) + 1L], dimnames = dimnames)
}
