# Sums, means and other summaries of resident matrices. Their results are plain.

# The first `columns` of a reduction of each row (`margin` 1), each column (2) or all cells (0),
# one after the other. `Reduction` in the native code says what they hold. `x` must be ready().
reduce_on_devices <- function(op, x, reduction, margin, skip_na, columns) {
  result <- new_result(columns * if (margin) as.double(x@.shape[margin]) else 1)
  await(op, reason = "an operand is resident", function(task) {
    .Call(wrap__resident_reduce, task, x, reduction, margin, skip_na, result)
  })
  result
}

# A "sum", "mean" or sum of "squares", with the digits that a low precision rounds away.
resident_sums <- function(op, x, reduction, margin, skip_na) {
  if (x@.prec == "f64") {
    return(reduce_on_devices(op, x, reduction, margin, skip_na, 1L))
  }
  parts <- reduce_on_devices(op, x, reduction, margin, skip_na, 2L)
  values <- seq_len(length(parts) / 2)
  parts[values] + parts[-values]
}

# Whether `x` has cells, and is on its devices.
reducible <- function(x) all(x@.shape > 0L) && ready(x)

# For an `x` that is not reducible().
reduce_on_host <- function(op, x, value) {
  reason <- if (length(x)) "an operand is on the host" else "the matrix is empty"
  resident_on_host(op, value, reason = reason)
}

margin_method <- function(op, reduction, margin) {
  base_function <- get(op, baseenv())
  function(x, na.rm = FALSE, dims = 1, ...) {
    if (!missing(dims) || !missing(na.rm) || ...length()) {
      # Base R checks the arguments, and shows how it reads `na.rm`.
      na.rm <- as_base_r(base_function(matrix(c(NA, 0, 0, 0), 2L), na.rm, dims, ...))
      na.rm <- !anyNA(na.rm)
    }
    operation(op, list(x = x), {
      if (reducible(x)) {
        sums <- resident_sums(op, x, reduction, margin, na.rm)
        if (length(x@.labels)) {
          names(sums) <- x@.labels[[margin]]
        }
        sums
      } else {
        reduce_on_host(op, x, base_function(as.matrix(x), na.rm))
      }
    })
  }
}

setMethod("rowSums", "ggmlvk_matrix", margin_method("rowSums", "sum", 1L))
setMethod("colSums", "ggmlvk_matrix", margin_method("colSums", "sum", 2L))
setMethod("rowMeans", "ggmlvk_matrix", margin_method("rowMeans", "mean", 1L))
setMethod("colMeans", "ggmlvk_matrix", margin_method("colMeans", "mean", 2L))

#' @export
mean.ggmlvk_matrix <- function(x, trim = 0, na.rm = FALSE, ...) {
  operation("mean", list(x = x), {
    if (!is.numeric(trim) || !isTRUE(trim <= 0)) {
      resident_on_host("mean", mean(as.matrix(x), trim, na.rm), reason = "trimming needs a sort")
    } else if (reducible(x)) {
      resident_sums("mean", x, "mean", 0L, isTRUE(na.rm))
    } else {
      reduce_on_host("mean", x, mean(as.matrix(x), na.rm = na.rm))
    }
  })
}

# A few values of the type of `x` that have the same extremes, zeros and missing values.
extremes <- function(op, x) {
  tally <- reduce_on_devices(op, x, "range", 0L, FALSE, 3L)
  seen <- bitwAnd(as.integer(tally[3L]), c(1L, 2L, 4L, 8L, 16L)) > 0L
  as.vector(c(if (tally[1L] <= tally[2L]) tally[1:2], c(0, Inf, -Inf, NaN, NA)[seen]), x@.type)
}

resident_total <- function(x, skip_na) {
  total <- resident_sums("sum", x, "sum", 0L, skip_na)
  whole <- x@.type != "double" && !isTRUE(abs(total) > .Machine$integer.max)
  if (whole) as.integer(total) else total
}

# Factors of the product, none of which overflows unless the product is far out of range.
product_factors <- function(x, skip_na) {
  tally <- reduce_on_devices("prod", x, "product", 0L, skip_na, 3L)
  if (!identical(tally[3L], 1)) {
    return(if (is.na(tally[3L])) tally[3L] else tally[3L] * sign(tally[1L]))
  }
  exponent <- max(min(tally[2L], 4000), -4000)
  c(tally[1L], 2^diff(round(seq(0, exponent, length.out = 5L))))
}

# Each resident matrix gives way to a few values with the same summary. Base R does the rest, with
# its own types and warnings.
#' @export
Summary.ggmlvk_matrix <- function(..., na.rm = FALSE) {
  op <- .Generic # nolint: object_usage_linter.
  skip_na <- !identical(as.logical(na.rm)[1L], FALSE)
  # Base R must not remove the NaN that a device made of Inf - Inf.
  totals <- op == "sum" || op == "prod"
  condense <- function(x) {
    if (is_resident(x)) {
      if (reducible(x)) {
        return(switch(op, sum = resident_total(x, skip_na), prod = product_factors(x, skip_na),
                      extremes(op, x)))
      }
      x <- reduce_on_host(op, x, as.matrix(x))
    }
    if (totals && skip_na && is.atomic(x)) x[!is.na(x)] else x
  }
  operation(op, list(...), {
    summarise <- function(...) get(op, baseenv())(..., na.rm = skip_na && !totals)
    as_base_r(do.call(summarise, lapply(list(...), condense), quote = TRUE))
  })
}

#' @export
anyNA.ggmlvk_matrix <- function(x, recursive = FALSE) {
  operation("anyNA", list(x = x), {
    if (reducible(x)) anyNA(extremes("anyNA", x)) else reduce_on_host("anyNA", x, anyNA(x@.values))
  })
}

# The positions of the cells that are TRUE, or else NA, as doubles. `x` must be ready().
find_cells <- function(op, x, find_na = FALSE) {
  allocating(await(op, reason = "an operand is resident", function(task) {
    .Call(wrap__resident_which, task, x, find_na)
  }))
}

setMethod("which", "ggmlvk_matrix", function(x, arr.ind = FALSE,
                                             useNames = TRUE) { # nolint: object_name_linter.
  if (x@.type != "logical") {
    as_base_r(base::which(0))
  }
  operation("which", list(x = x), allocating({
    if (reducible(x)) {
      found <- find_cells("which", x)
      if (length(x) <= .Machine$integer.max) {
        found <- as.integer(found)
      }
      if (isTRUE(arr.ind)) arrayInd(found, x@.shape, dimnames(x), useNames) else found
    } else {
      reduce_on_host("which", x, base::which(as.matrix(x), arr.ind, useNames))
    }
  }))
})
