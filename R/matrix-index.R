# Takes cells from resident matrices.

#' @include matrix-class.R matrix-generics.R
NULL

# The places that `index` chooses among the rows (`margin` 1) or columns (2). Some may be NA.
margin_places <- function(x, index, margin) {
  extent <- dim(x)[margin]
  index <- as_plain(index)
  usual <- is.numeric(index) && !is.object(index) && length(index) && !anyNA(index)
  if (usual && min(index) >= 1 && max(index) <= extent) {
    return(allocating(as.integer(index)))
  }
  labels <- if (length(dimnames(x))) list(dimnames(x)[[margin]], NULL)
  as.vector(as_base_r(position_matrix(c(extent, 1L), labels)[index, 1L]))
}

is_mask_of <- function(index, x) {
  is_resident(index) && is.logical(index) && length(index) == length(x)
}

# The positions of the cells that a lone index chooses. Some may be NA.
cell_places <- function(x, index) {
  in_base_r <- function() as_base_r(position_matrix(dim(x), dimnames(x))[as_plain(index)])
  index <- current_form(index)
  if (!is_mask_of(index, x)) {
    # The usual plain mask, such as upper.tri() gives, has a quicker way.
    is_whole <- is.logical(index) && length(index) == length(x) && !anyNA(index)
    return(if (is_whole) allocating(base::which(index, useNames = FALSE)) else in_base_r())
  }
  run_routed("[", reduction_route(index), on_host = in_base_r(), {
    found <- find_cells("[", index)
    missing <- find_cells("[", index, find_na = TRUE)
    if (length(missing)) c(found, missing + NA)[order(c(found, missing))] else found
  })
}

# The route for taking this many `cells` of `x`. A few come sooner from a copy on the host.
index_route <- function(x, cells) {
  is_at_hand <- !needs_download(x) && !length(devices_of(x)) && is_small_work(list(), cells)
  resident_route(list(x), if (is_at_hand) small_reason, cells)
}

# The turns in which `places` are known, or NULL if that is all.
known_turns <- function(places) if (anyNA(places)) base::which(!is.na(places))

only_known <- function(places) if (anyNA(places)) places[!is.na(places)] else places

# The plain vector of the cells at `places`.
take_cells <- function(op, x, places) {
  if (!length(places)) {
    return(run_routed(op, host_route("the result is empty"), on_host = vector(typeof(x))))
  }
  cells <- run_routed(
    op, index_route(x, length(places)), fetch_cells(op, x, places), as_plain(x)[as.vector(places)]
  )
  # An index that is a named one-way table, say, passes its attributes on.
  attributes(cells) <- attributes(places)
  cells
}

fetch_cells <- function(op, x, places) {
  shape <- c(length(places), 1L)
  known <- only_known(as.vector(places))
  pieces <- list(cells_piece(x, length(known), known, known_turns(places)))
  if (anyNA(places)) {
    pieces <- c(list(filler_piece(as_source(NA, x, prec_of(x)), shape)), pieces)
  }
  taken <- from_pieces(op, x, shape, pieces)
  on.exit(discard(taken))
  if (is_resident(taken)) download(taken, NULL) else taken
}

# The resident matrix of these rows and columns, where NULL stands for all.
take_grid <- function(op, x, places) {
  chosen <- !vapply(places, is.null, NA)
  shape <- replace(dim(x), chosen, lengths(places)[chosen])
  labels <- dimnames(x)
  for (margin in which(chosen & lengths(dimnames(x))[1:2] > 0L)) {
    labels[[margin]] <- labels[[margin]][places[[margin]]]
  }
  labels <- valid_dimnames(shape, labels)
  known <- lapply(places, only_known)
  extents <- replace(shape, chosen, lengths(known)[chosen])
  pieces <- list(grid_piece(x, extents, known, lapply(places, known_turns)))
  if (any(extents < shape)) {
    pieces <- c(list(filler_piece(as_source(NA, x, prec_of(x)), shape)), pieces)
  }
  run_routed(op, index_route(x, prod(shape)), from_pieces(op, x, shape, pieces, labels), like = x, {
    places[!chosen] <- lapply(dim(x)[!chosen], seq_len)
    with_host_room(prod(shape), as_plain(x)[places[[1L]], places[[2L]], drop = FALSE])
  })
}

#' @export
`[.ggmlvk_matrix` <- function(x, ..., drop = TRUE) {
  indexing(x, if_small(
    "[", list(x, old_index(...)),
    # R sees that a caller left an index out if that is passed as ..1, but not if it is in dots.
    switch(
      match(...length(), 1:2, 3L),
      as_plain(x)[..1, drop = drop],
      as_plain(x)[..1, ..2, drop = drop],
      as_plain(x)[..., drop = drop]
    ),
    take(x = current_form(x), ..., drop = drop)
  ))
}

# As in base R, an index counts by its position, whatever its name.
take <- function(x, ..., drop) {
  if (...length() > 2L) {
    abort("input", "incorrect number of dimensions")
  }
  if (...length() < 2L) {
    if (missing(..1)) {
      return(separate_copy(x))
    }
    return(operation("[", list(x = x), allocating(take_cells("[", x, cell_places(x, ..1)))))
  }
  places <- list(
    if (!missing(..1)) margin_places(x, ..1, 1L), if (!missing(..2)) margin_places(x, ..2, 2L)
  )
  operation("[", list(x = x), {
    taken <- allocating(take_grid("[", x, places))
    if (isFALSE(as.logical(drop)[1L]) || all(dim(taken) != 1L)) {
      taken
    } else {
      base::drop(result_of(taken))
    }
  })
}

#' @export
`[[.ggmlvk_matrix` <- function(x, ...) {
  indexing(x, if_small("[[", list(x), as_plain(x)[[...]], {
    x <- current_form(x)
    place <- as_base_r(position_matrix(dim(x), dimnames(x))[[...]])
    operation("[[", list(x = x), take_cells("[[", x, place))
  }))
}

setMethod("drop", "ggmlvk_matrix", function(x) {
  if (is.matrix(x) && all(dim(x) != 1L)) x else base::drop(own_plain(x))
})

setMethod("diag", "ggmlvk_matrix", function(x = 1, nrow, ncol, names = TRUE) {
  # base::diag() counts its arguments.
  sizes <- c(if (!missing(nrow)) list(nrow = nrow), if (!missing(ncol)) list(ncol = ncol))
  if_small(
    "diag", list(x),
    do.call(base::diag, c(list(as_plain(x)), sizes, if (!names) list(names = FALSE))),
    diagonal(current_form(x), sizes, names)
  )
})

diagonal <- function(x, sizes, names) {
  if (length(sizes)) {
    abort("input", "'nrow' or 'ncol' cannot be specified when 'x' is a matrix")
  }
  along <- seq_len(min(dim(x)))
  cells <- operation("diag", list(x = x), take_cells("diag", x, along + (along - 1) * dim(x)[1L]))
  labels <- lapply(dimnames(x), `[`, along)
  if (names && length(cells) && length(labels) && identical(labels[[1L]], labels[[2L]])) {
    names(cells) <- labels[[1L]]
  }
  cells
}
