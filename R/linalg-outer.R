# Outer and Kronecker products with a resident operand. Their results are plain.

#' @include matrix-class.R
NULL

#' @importFrom methods kronecker
#' @rawNamespace export(outer)
#' @rawNamespace exportMethods(outer, kronecker)
NULL

setGeneric("outer")

# nolint start: object_name_linter. The arguments are base R's.
local(for (signature in resident_signatures) {
  setMethod("outer", signature, where = topenv(), function(X, Y, FUN = "*", ...) {
    if (!identical(FUN, "*")) FUN <- match.fun(FUN)
    in_base_r <- function() base::outer(own_plain(X), own_plain(Y), FUN, ...)
    all_pairs("outer", X, Y, FUN, !...length(), device_outer, in_base_r)
  })
  setMethod("kronecker", signature, where = topenv(), function(X, Y, FUN = "*",
                                                               make.dimnames = FALSE, ...) {
    if (!identical(FUN, "*")) FUN <- match.fun(FUN)
    in_base_r <- function() kronecker(own_plain(X), own_plain(Y), FUN, make.dimnames, ...)
    is_flat <- length(dim(X)) <= 2L && length(dim(Y)) <= 2L
    is_usual <- is_flat && isFALSE(make.dimnames) && !...length()
    all_pairs("kronecker", X, Y, FUN, is_usual, device_kronecker, in_base_r)
  })
})
# nolint end

pair_functions <- mget(c("+", "-", "*", "/", "^", "%%", "%/%", "pmax", "pmin"), baseenv())

# The name of a function for which there is a kernel, or NA.
pair_operation <- function(f) {
  if (isS4(f) && methods::is(f, "standardGeneric")) {
    return(intersect(f@generic, names(pair_functions))[f@package == "base"][1L])
  }
  for (name in names(pair_functions)) {
    if (identical(f, pair_functions[[name]])) {
      return(name)
    }
  }
  NA
}

# `f` of each cell of `x` and each of `y`. Any other function than those above is the user's own,
# whose errors are left as they are.
all_pairs <- function(op, x, y, f, is_usual, on_devices, in_base_r) {
  name <- if (is.character(f)) f else pair_operation(f)
  if (is.na(name) || !is_usual) {
    return(in_base_r())
  }
  cells <- as.double(length(x)) * length(y)
  if_small(op, list(x, y), in_base_r(), cells = cells, stays = FALSE, {
    operands <- list(current_form(x), current_form(y))
    fits <- cells > 0 && all(vapply(operands, is_storable, NA))
    route <- resident_route(operands, if (!fits) no_gpu_code("these operands"), cells)
    like <- Find(is_resident, operands)
    prec <- highest_prec(operands)
    # With "*" by its name, base R multiplies doubles.
    nest <- call(name, if (is.character(f)) quote(as.double(a1)) else quote(a1), quote(a2))
    combine <- function(left, right) {
      formula <- builtin_formula(deparse(nest), nest)
      host <- function(left, right) run_program(formula$program, list(left, right))
      on.exit(discard(left, right))
      result_of(elementwise(op, formula, list(left, right), host, 0L))
    }
    spread <- function(x, shape, rows, cols) {
      source <- if (is_resident(x)) `dim<-`(x, shape) else as_source(x, like, prec, shape)
      take_grid(op, source, list(rows, cols))
    }
    operation(op, list(X = x, Y = y), with_host_room(cells, run_routed(
      op, c(route, optional = TRUE), on_devices(operands[[1L]], operands[[2L]], spread, combine),
      in_base_r()
    )))
  })
}

device_outer <- function(x, y, spread, combine) {
  result <- combine(
    spread(x, c(length(x), 1L), NULL, rep(1L, length(y))),
    spread(y, c(1L, length(y)), rep(1L, length(x)), NULL)
  )
  extents <- function(x) if (is.array(x)) dim(x) else length(x)
  labels <- function(x) {
    found <- if (is.array(x)) dimnames(x) else if (!is.null(names(x))) list(names(x))
    if (is.null(found)) vector("list", length(extents(x))) else found
  }
  dim(result) <- c(extents(x), extents(y))
  if (length(c(dimnames(x), dimnames(y), names(x), names(y)))) {
    dimnames(result) <- c(labels(x), labels(y))
  }
  result
}

# The shape of a matrix, or of anything else as one column.
shape_as_matrix <- function(x) if (length(dim(x)) == 2L) dim(x) else c(length(x), 1L)

device_kronecker <- function(x, y, spread, combine) {
  outer_shape <- shape_as_matrix(x)
  inner_shape <- shape_as_matrix(y)
  slow <- Map(function(n, times) rep(seq_len(n), each = times), outer_shape, inner_shape)
  fast <- Map(function(n, times) rep(seq_len(n), times), inner_shape, outer_shape)
  combine(
    spread(x, outer_shape, slow[[1L]], slow[[2L]]), spread(y, inner_shape, fast[[1L]], fast[[2L]])
  )
}
