# Replaces cells of resident matrices. The result is a new matrix, since bands never change.

not_a_matrix <- "the result is not a numeric matrix"

# A copy of `x` with the `piece`.
overwritten <- function(x, piece, value, prec) {
  pieces <- list(grid_piece(x, dim(x)), piece)
  from_pieces("[<-", x, dim(x), pieces, dimnames(x), widest_type(list(x, value)), prec)
}

# The turns in which a place is known and chosen for the last time, or NULL if that is all.
last_turns <- function(places) {
  if (anyNA(places) || is.unsorted(places, strictly = TRUE)) {
    base::which(!is.na(places) & !duplicated(places, fromLast = TRUE))
  }
}

in_turns <- function(places, turns) if (is.null(turns)) places else places[turns]

uneven_replacement <- "number of items to replace is not a multiple of replacement length"

check_replacement <- function(count, value, has_na, if_uneven) {
  if (has_na && length(value) > 1L) {
    abort("input", "NAs are not allowed in subscripted assignments")
  }
  if (count > 0 && !length(value)) {
    abort("input", "replacement has length zero")
  }
  if (count > 0 && count %% length(value) != 0) {
    if_uneven(uneven_replacement)
  }
}

# `places` lists rows and columns, where NULL stands for all.
put_grid <- function(x, places, value, prec) {
  chosen <- !vapply(places, is.null, NA)
  shape <- replace(dim(x), chosen, lengths(places)[chosen])
  check_replacement(prod(shape), value, anyNA(places, TRUE), function(text) abort("input", text))
  if (any(shape == 0L)) {
    return(overwritten(x, grid_piece(x, shape), value, prec))
  }
  # One cell or one column is repeated by the device.
  held <- if (length(value) == 1L) c(1L, 1L) else if (length(value) == shape[1L]) c(shape[1L], 1L)
  held <- if (is.null(held)) shape else held
  source <- if (is_resident(value) && length(value) == prod(held)) {
    `dim<-`(value, held)
  } else {
    as_source(rep_len(as_plain(value), prod(held)), x, prec, held)
  }
  turns <- lapply(places, last_turns)
  places <- Map(in_turns, places, turns)
  turns[held == 1L] <- list(1L)
  extents <- replace(shape, chosen, lengths(places)[chosen])
  overwritten(x, grid_piece(source, extents, turns, places), value, prec)
}

put_cells <- function(x, places, value, prec) {
  places <- as.vector(places)
  check_replacement(length(places), value, anyNA(places), warn)
  if (!length(only_known(places))) {
    return(overwritten(x, grid_piece(x, c(0L, 0L)), value, prec))
  }
  turns <- last_turns(places)
  places <- in_turns(places, turns)
  from <- 1L
  if (length(value) > 1L) {
    from <- ((if (is.null(turns)) seq_along(places) else turns) - 1L) %% length(value) + 1L
  }
  source <- if (is_resident(value)) value else as_source(value, x, prec)
  overwritten(x, cells_piece(source, length(places), from, places), value, prec)
}

# x[mask] <- value for one value, with no list of places.
put_masked <- function(x, mask, value) {
  value <- as.vector(value)
  formula <- builtin_formula("[<-", quote(ifelse(`&`(a2, `!`(is.na(a2))), a3, a1)))
  elementwise("[<-", formula, list(x, mask, value), replace, 1L)
}

# Whether a lone index reaches past the end, which turns the matrix into a longer vector.
stretches <- function(x, index) {
  if (is.matrix(index) && ncol(index) == 2L && !is.logical(index) || is_mask_of(index, x)) {
    return(FALSE)
  }
  index <- unclass(as_plain(index))
  last <- if (is.numeric(index)) max(index, 0, na.rm = TRUE) else length(index)
  is.character(index) || last >= length(x) + 1
}

put_lone <- function(x, index, value, prec) {
  if (is_mask_of(index, x) && length(value) == 1L && identical(dim(index), dim(x))) {
    put_masked(x, index, value)
  } else if (stretches(x, index)) {
    declined(not_a_matrix)
  } else {
    put_cells(x, cell_places(x, index), value, prec)
  }
}

# The value of `on_devices(prec)`, or of `on_host(x, value)` for their plain forms.
replace_cells <- function(op, x, value, on_devices, on_host) {
  operation(op, list(x = x, value = value), allocating({
    prec <- highest_prec(Filter(is_resident, list(x, value)))
    storable <- is_storable(value)
    if (storable && prec != "f64" && !is_resident(value)) {
      checked(.Call(wrap__round_to, value, prec, TRUE))
    }
    route <- resident_route(list(x, value), if (!storable) not_a_matrix)
    changed <- run_routed(
      op, route, on_devices(prec), on_host(as_plain(x), as_plain(value)), x, prec
    )
    with_extras(changed, extras_of(x))
  }))
}

# A call such as `[<-`(x, 1, 2, 0) gives the value last, with no name.
with_last_as_value <- function(.method, .x, ...) {
  dots <- lapply(sprintf("..%d", seq_len(...length())), as.name)
  if (!length(dots) || eval(call("missing", dots[[length(dots)]]))) {
    abort("input", "The `value` to assign is missing.\nGive it after the indices.")
  }
  names(dots) <- c(character(length(dots) - 1L), "value")
  eval(as.call(c(quote(.method), quote(.x), dots)))
}

#' @export
`[<-.ggmlvk_matrix` <- function(x, ..., value) {
  if (missing(value)) {
    return(with_last_as_value(`[<-.ggmlvk_matrix`, x, ...))
  }
  indexing(x, replaces = TRUE, if_small(
    "[<-", list(x, old_index(...), if (is.matrix(x)) value),
    switch(
      match(...length(), 1:2, 3L),
      `[<-`(as_plain(x), ..1, value = as_plain(value)),
      `[<-`(as_plain(x), ..1, ..2, value = as_plain(value)),
      `[<-`(as_plain(x), ..., value = as_plain(value))
    ),
    put(x = current_form(x), ..., value = current_form(value))
  ))
}

put <- function(x, ..., value) {
  indices <- ...length()
  if (indices > 2L) {
    abort("input", "incorrect number of subscripts")
  }
  if (indices == 2L) {
    places <- list(
      if (!missing(..1)) margin_places(x, ..1, 1L), if (!missing(..2)) margin_places(x, ..2, 2L)
    )
    all_if_null <- function(margin) {
      if (is.null(places[[margin]])) seq_len(dim(x)[margin]) else places[[margin]]
    }
    return(replace_cells(
      "[<-", x, value, function(prec) put_grid(x, places, value, prec),
      function(x, value) `[<-`(x, all_if_null(1L), all_if_null(2L), value = value)
    ))
  }
  whole <- missing(..1) && length(value) && length(x) %% length(value) == 0
  index <- if (missing(..1)) seq_along(x) else current_form(..1)
  replace_cells("[<-", x, value, function(prec) {
    if (whole) put_grid(x, list(NULL, NULL), value, prec) else put_lone(x, index, value, prec)
  }, function(x, value) replace(x, as_plain(index), value))
}

#' @export
`[[<-.ggmlvk_matrix` <- function(x, ..., value) {
  if (missing(value)) {
    return(with_last_as_value(`[[<-.ggmlvk_matrix`, x, ...))
  }
  indexing(x, replaces = TRUE, if_small(
    "[[<-", list(x, if (is.matrix(x)) value), `[[<-`(as_plain(x), ..., value = as_plain(value)),
    put_one(x = current_form(x), ..., value = current_form(value))
  ))
}

put_one <- function(x, ..., value) {
  # Base R is left to lengthen the matrix, or to word the error.
  place <- tryCatch(position_matrix(dim(x), dimnames(x))[[...]], error = function(e) NA)
  is_one_cell <- length(value) == 1L && !is.na(place)
  replace_cells(
    "[[<-", x, value,
    function(prec) if (is_one_cell) put_cells(x, place, value, prec) else declined(not_a_matrix),
    function(x, value) `[[<-`(x, ..., value = value)
  )
}
