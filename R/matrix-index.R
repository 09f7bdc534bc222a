# Takes cells from resident matrices.

#' @include matrix-class.R matrix-generics.R
NULL

# The places that `index` chooses among the rows (`margin` 1) or columns (2). Some may be NA.
margin_places <- function(x, index, margin) {
  extent <- x@.shape[margin]
  index <- as_plain(index)
  usual <- is.numeric(index) && !is.object(index) && length(index) && !anyNA(index)
  if (usual && min(index) >= 1 && max(index) <= extent) {
    return(allocating(as.integer(index)))
  }
  labels <- if (length(x@.labels)) list(x@.labels[[margin]], NULL)
  as.vector(as_base_r(position_matrix(c(extent, 1L), labels)[index, 1L]))
}

is_mask_of <- function(index, x) {
  is_resident(index) && index@.type == "logical" && length(index) == length(x)
}

# The positions of the cells that a lone index chooses. Some may be NA.
cell_places <- function(x, index) {
  in_base_r <- function() as_base_r(position_matrix(x@.shape, dimnames(x))[as_plain(index)])
  if (!is_mask_of(index, x)) {
    return(in_base_r())
  }
  run_routed("[", reduction_route(index), on_host = in_base_r(), {
    found <- find_cells("[", index)
    missing <- find_cells("[", index, find_na = TRUE)
    if (length(missing)) c(found, missing + NA)[order(c(found, missing))] else found
  })
}

# The values of `x` as a plain matrix of doubles, with no copy if the host has them.
host_view <- function(x) {
  values <- .Call(wrap__resident_host_copy, x)
  if (is.null(values)) download(x, x@.shape) else `attributes<-`(values, list(dim = x@.shape))
}

# The turns in which `places` are known, or NULL if that is all.
known_turns <- function(places) if (anyNA(places)) base::which(!is.na(places))

only_known <- function(places) if (anyNA(places)) places[!is.na(places)] else places

# The plain vector of the cells at `places`.
take_cells <- function(op, x, places) {
  if (!length(places)) {
    return(run_routed(op, host_route("the result is empty"), on_host = vector(x@.type)))
  }
  cells <- run_routed(
    op, resident_route(list(x)), fetch_cells(op, x, places), host_view(x)[as.vector(places)]
  )
  storage.mode(cells) <- x@.type
  # An index that is a named one-way table, say, passes its attributes on.
  attributes(cells) <- attributes(places)
  cells
}

fetch_cells <- function(op, x, places) {
  shape <- c(length(places), 1L)
  known <- only_known(as.vector(places))
  pieces <- list(cells_piece(x, length(known), known, known_turns(places)))
  if (anyNA(places)) {
    pieces <- c(list(filler_piece(as_source(NA, x, x@.prec), shape)), pieces)
  }
  taken <- from_pieces(op, x, shape, pieces)
  on.exit(discard(taken))
  if (is_resident(taken)) download(taken, shape[1L]) else taken
}

# The resident matrix of these rows and columns, where NULL stands for all.
take_grid <- function(op, x, places) {
  chosen <- !vapply(places, is.null, NA)
  shape <- replace(x@.shape, chosen, lengths(places)[chosen])
  labels <- dimnames(x)
  for (margin in which(chosen & lengths(x@.labels)[1:2] > 0L)) {
    labels[[margin]] <- labels[[margin]][places[[margin]]]
  }
  labels <- valid_dimnames(shape, labels)
  known <- lapply(places, only_known)
  extents <- replace(shape, chosen, lengths(known)[chosen])
  pieces <- list(grid_piece(x, extents, known, lapply(places, known_turns)))
  if (any(extents < shape)) {
    pieces <- c(list(filler_piece(as_source(NA, x, x@.prec), shape)), pieces)
  }
  run_routed(op, resident_route(list(x)), from_pieces(op, x, shape, pieces, labels), {
    places[!chosen] <- lapply(x@.shape[!chosen], seq_len)
    cells <- with_host_room(prod(shape), as.vector(host_view(x)[places[[1L]], places[[2L]]]))
    new_resident(cells, x, shape, labels, x@.type)
  })
}

# As in base R, an index counts by its position, whatever its name.
#' @export
`[.ggmlvk_matrix` <- function(x, ..., drop = TRUE) {
  if (...length() > 2L) {
    abort("input", "incorrect number of dimensions")
  }
  if (...length() < 2L) {
    if (missing(..1)) {
      return(x)
    }
    return(operation("[", list(x = x), allocating(take_cells("[", x, cell_places(x, ..1)))))
  }
  places <- list(
    if (!missing(..1)) margin_places(x, ..1, 1L), if (!missing(..2)) margin_places(x, ..2, 2L)
  )
  taken <- operation("[", list(x = x), allocating(take_grid("[", x, places)))
  if (isFALSE(as.logical(drop)[1L])) taken else drop(taken)
}

#' @export
`[[.ggmlvk_matrix` <- function(x, ...) {
  place <- as_base_r(position_matrix(x@.shape, dimnames(x))[[...]])
  operation("[[", list(x = x), take_cells("[[", x, place))
}

setMethod("drop", "ggmlvk_matrix", function(x) {
  if (any(x@.shape == 1L)) base::drop(as.matrix(x)) else x
})

setMethod("diag", "ggmlvk_matrix", function(x = 1, nrow, ncol, names = TRUE) {
  if (!missing(nrow) || !missing(ncol)) {
    abort("input", "'nrow' or 'ncol' cannot be specified when 'x' is a matrix")
  }
  along <- seq_len(min(x@.shape))
  cells <- operation("diag", list(x = x), take_cells("diag", x, along + (along - 1) * x@.shape[1L]))
  labels <- lapply(x@.labels, `[`, along)
  if (names && length(cells) && length(labels) && identical(labels[[1L]], labels[[2L]])) {
    names(cells) <- labels[[1L]]
  }
  cells
})

#' @importFrom utils head
#' @method head ggmlvk_matrix
#' @export
head.ggmlvk_matrix <- function(x, ...) utils::head.matrix(x, ...)

#' @importFrom utils tail
#' @method tail ggmlvk_matrix
#' @export
tail.ggmlvk_matrix <- function(x, ...) utils::tail.matrix(x, ...)
