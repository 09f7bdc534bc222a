# Sums, means and other summaries of resident matrices. Their results are plain.

#' @include matrix-class.R matrix-generics.R
NULL

reduction_route <- function(x) {
  resident_route(list(x), if (any(dim(x) == 0L)) "the matrix is empty")
}

# The "sum", "mean" or sum of "squares" for the "rows", the "columns" or the "whole". If `counts` is
# a result of the same length, it gets the number of terms of each.
resident_sums <- function(op, x, summary, margin, skip_na, counts = NULL) {
  result <- new_result(switch(margin, rows = dim(x)[1L], columns = dim(x)[2L], whole = 1L))
  wanted <- list(summary = summary, margin = margin, skip_na = skip_na)
  await(.Call(wrap__sums, native_options(op, with_operands), x, wanted, result, counts))
  result
}

margin_method <- function(op, summary, margin) {
  side <- match(margin, c("rows", "columns"))
  base_function <- get(op, baseenv())
  margin_sums <- function(x, skip_na) {
    on_devices <- function() {
      `names<-`(resident_sums(op, x, summary, margin, skip_na), dimnames(x)[[side]])
    }
    operation(op, list(x = x), {
      run_routed(op, reduction_route(x), on_devices(), base_function(as_plain(x), skip_na))
    })
  }
  function(x, na.rm = FALSE, dims = 1, ...) {
    if_small(op, list(x), base_function(as_plain(x), na.rm, dims, ...), {
      if (!missing(dims) || !missing(na.rm) || ...length()) {
        # Base R checks the arguments, and shows how it reads `na.rm`.
        na.rm <- !anyNA(as_base_r(base_function(matrix(c(NA, 0, 0, 0), 2L), na.rm, dims, ...)))
      }
      margin_sums(current_form(x), na.rm)
    })
  }
}

setMethod("rowSums", "ggmlvk_matrix", margin_method("rowSums", "sum", "rows"))
setMethod("colSums", "ggmlvk_matrix", margin_method("colSums", "sum", "columns"))
setMethod("rowMeans", "ggmlvk_matrix", margin_method("rowMeans", "mean", "rows"))
setMethod("colMeans", "ggmlvk_matrix", margin_method("colMeans", "mean", "columns"))

#' @export
mean.ggmlvk_matrix <- function(x, trim = 0, na.rm = FALSE, ...) {
  if_small("mean", list(x), mean(as_plain(x), trim, na.rm), {
    x <- current_form(x)
    is_whole <- is.numeric(trim) && isTRUE(trim <= 0)
    operation("mean", list(x = x), run_routed(
      "mean", if (is_whole) reduction_route(x) else host_route(no_gpu_code("a trimmed mean")),
      resident_sums("mean", x, "mean", "whole", isTRUE(na.rm)), mean(as_plain(x), trim, na.rm)
    ))
  })
}

# A few values of the type of `x` that have the same extremes, zeros and missing values.
extremes <- function(op, x) {
  seen <- await(.Call(wrap__extremes, native_options(op, with_operands), x))
  special <- c(seen$zero, seen$infinity, seen$negative_infinity, seen$nan, seen$na)
  as.vector(c(seen$finite, c(0, Inf, -Inf, NaN, NA)[special]), typeof(x))
}

resident_total <- function(x, skip_na) {
  total <- resident_sums("sum", x, "sum", "whole", skip_na)
  whole <- typeof(x) != "double" && !isTRUE(abs(total) > .Machine$integer.max)
  if (whole) as.integer(total) else total
}

#' @export
Summary.ggmlvk_matrix <- function(..., na.rm = FALSE) {
  op <- .Generic # nolint: object_usage_linter.
  operands <- list(...)
  if_small(
    op, operands, call_on_plain(.Primitive(op), operands, list(na.rm = na.rm)),
    resident_summary(op, lapply(operands, current_form), na.rm)
  )
}

# Each resident matrix gives way to a few values with the same summary. Base R does the rest, with
# its own types and warnings.
resident_summary <- function(op, operands, na.rm) {
  skip_na <- !identical(as.logical(na.rm)[1L], FALSE)
  # Base R must not remove the NaN that a device made of Inf - Inf.
  totals <- op == "sum" || op == "prod"
  condense <- function(x) {
    if (is_resident(x)) {
      run_routed(op, reduction_route(x), on_host = condense(as_plain(x)), switch(op,
        sum = resident_total(x, skip_na),
        prod = await(.Call(wrap__product_factors, native_options(op, with_operands), x, skip_na)),
        extremes(op, x)
      ))
    } else if (totals && skip_na && is.atomic(x)) {
      x[!is.na(x)]
    } else {
      x
    }
  }
  operation(op, operands, {
    summarise <- function(...) get(op, baseenv())(..., na.rm = skip_na && !totals)
    values <- lapply(operands, condense)
    as_base_r(withCallingHandlers(do.call(summarise, values, quote = TRUE), warning = as_callers))
  })
}

#' @export
anyNA.ggmlvk_matrix <- function(x, recursive = FALSE) {
  if_small("anyNA", list(x), anyNA(as_plain(x), recursive), {
    x <- current_form(x)
    operation("anyNA", list(x = x), {
      run_routed("anyNA", reduction_route(x), anyNA(extremes("anyNA", x)), anyNA(as_plain(x)))
    })
  })
}

# The positions of the cells that are TRUE, or else NA, as doubles.
find_cells <- function(op, x, find_na = FALSE) {
  await(.Call(wrap__which_cells, native_options(op, with_operands), x, find_na))
}

setMethod("which", "ggmlvk_matrix", function(x, arr.ind = FALSE,
                                             useNames = TRUE) { # nolint: object_name_linter.
  in_base_r <- function() base::which(as_plain(x), arr.ind, useNames)
  on_devices <- function() {
    found <- as_positions(find_cells("which", x), x)
    if (isTRUE(arr.ind)) arrayInd(found, dim(x), dimnames(x), useNames) else found
  }
  if_small("which", list(x), in_base_r(), stays = FALSE, {
    x <- current_form(x)
    if (!is.logical(x)) {
      as_base_r(base::which(0))
    }
    operation("which", list(x = x), {
      run_routed("which", reduction_route(x), allocating(on_devices()), in_base_r())
    })
  })
})

# Positions in `x` are integers unless it is too long for that.
as_positions <- function(found, x) {
  if (length(x) <= .Machine$integer.max) as.integer(found) else found
}
