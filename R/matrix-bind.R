# Binds resident matrices, plain ones and vectors into a resident matrix.

#' @export
cbind.ggmlvk_matrix <- function(..., deparse.level = 1) {
  level <- if (missing(deparse.level)) callers_level(parent.frame()) else deparse.level
  resident_bind("cbind", 2L, list(...), substitute(list(...)), level)
}

#' @export
rbind.ggmlvk_matrix <- function(..., deparse.level = 1) {
  level <- if (missing(deparse.level)) callers_level(parent.frame()) else deparse.level
  resident_bind("rbind", 1L, list(...), substitute(list(...)), level)
}

# Not every version of R passes `deparse.level` on to a method. rbind2() and cbind2() have none, and
# take no names from their own code.
callers_level <- function(frame) {
  generic <- frame[[".Generic"]]
  is_binary <- is.character(generic) && (generic == "rbind2" || generic == "cbind2")
  if (is_binary) 0 else c(frame[["deparse.level"]], 1)[1L]
}

# The name that base R gives to a vector, from the `code` that stands for it.
deparsed_name <- function(code, level) {
  if (is.name(code) && level %in% 1:2) {
    return(as.character(code))
  }
  if (level != 2) {
    return("")
  }
  text <- deparse(code, 500L, control = NULL, nlines = 2L)
  if (length(text) > 1L || nchar(text) > 10L) paste0(substr(text[1L], 1L, 10L), "...") else text
}

# The `parts` with those names, from the `call` that lists them.
named_parts <- function(parts, call, level) {
  given <- if (is.null(names(parts))) rep("", length(parts)) else names(parts)
  for (k in seq_along(parts)) {
    is_vector <- length(attr(parts[[k]], "dim")) != 2L && !is.matrix(parts[[k]])
    if (is_vector && !nzchar(given[k])) given[k] <- deparsed_name(call[[k + 1L]], level)
  }
  `names<-`(parts, given)
}

# The parts follow each other along `margin`. `call` lists their code.
resident_bind <- function(op, margin, parts, call, level) {
  bind <- function(parts) call_on_plain(baseenv()[[op]], parts, list(deparse.level = 0))
  if (has_other_bind_method(op, parts)) {
    given <- names(parts)
    bind <- function(parts) bind_as_written(op, `names<-`(parts, given), call, level)
  }
  parts <- named_parts(parts, call, level)
  if_small(
    op, parts, bind(parts), routed_bind(op, margin, lapply(parts, current_form), bind)
  )
}

has_other_bind_method <- function(op, parts) {
  classes <- NULL
  for (x in parts) {
    if (is.object(x) && !is_resident(x)) classes <- c(classes, .class2(x))
  }
  length(classes) && any(lengths(lapply(classes, utils::getS3method, f = op, optional = TRUE)))
}

# Methods such as those for data frames and time series name columns after their code. So each part
# is passed as a variable that is spelt like its code, in a scope of its own.
bind_as_written <- function(op, parts, call, level) {
  dots <- function(...) environment()
  frame <- dots()
  for (k in seq_along(parts)) {
    spelling <- deparse(call[[k + 1L]], nlines = 1L)
    scope <- list2env(`names<-`(list(as_plain(parts[[k]])), spelling), parent = frame)
    argument <- `names<-`(list(as.name(spelling)), names(parts)[k])
    frame <- eval(as.call(c(dots, quote(...), argument)), scope)
  }
  eval(as.call(c(baseenv()[[op]], quote(...), deparse.level = level)), frame)
}

routed_bind <- function(op, margin, parts, bind) {
  residents <- Filter(is_resident, parts)
  like <- residents[[1L]]
  prec <- highest_prec(residents)
  operation(op, parts, allocating({
    numeric <- all(vapply(parts, function(x) is.null(x) || is_storable(x), NA))
    obstacle <- if (!numeric || dim(like)[-margin] == 0L) no_gpu_code("these operands")
    run_routed(
      op, resident_route(unname(parts), obstacle),
      bind_on_devices(op, margin, parts, bind, like, prec), bind_on_host(parts, bind, like, prec)
    )
  }))
}

bind_on_host <- function(parts, bind, like, prec) {
  cells <- sum(vapply(parts, function(x) as.double(length(x)), 0))
  bound <- with_host_room(cells, bind(parts))
  if (is_storable(bound)) host_resident(bound, like, prec, strict = TRUE) else bound
}

bind_on_devices <- function(op, margin, parts, bind, like, prec) {
  oriented <- function(along, across) if (margin == 1L) c(along, across) else c(across, along)
  # Base R binds matrices with no cells and the vectors: it checks, recycles and names across.
  hollow <- function(x) {
    if (!is.matrix(x)) {
      return(x)
    }
    labels <- oriented(list(NULL), list(dimnames(x)[[3L - margin]]))
    array(NA, oriented(0L, dim(x)[-margin]), labels)
  }
  vectors <- as_base_r(bind(lapply(parts, hollow)))
  across <- dim(vectors)[-margin]
  type <- widest_type(parts)
  parts <- Filter(length, parts)
  is_vector <- !vapply(parts, is.matrix, NA)
  widths <- vapply(parts, function(x) if (is.matrix(x)) dim(x)[margin] else 1L, 0L)
  if (sum(widths) > .Machine$integer.max) {
    abort("input", "The result would have too many ", c("rows", "columns")[margin], ".")
  }
  vector_source <- if (any(is_vector)) as_source(vectors, like, prec, dim(vectors))
  piece <- function(x, width, first, vector) {
    from <- if (!is.matrix(x)) run_from(vector)
    source <- if (is_resident(x)) x else if (is.matrix(x)) as_source(x, like, prec, dim(x))
    grid_piece(
      if (is.null(source)) vector_source else source, oriented(width, across),
      oriented(list(from), list(NULL)), oriented(list(run_from(first)), list(NULL))
    )
  }
  pieces <- unname(Map(piece, parts, widths, cumsum(widths) - widths + 1L, cumsum(is_vector)))
  labels <- oriented(list(names_along(parts, margin)), list(dimnames(vectors)[[3L - margin]]))
  labels <- if (any(lengths(labels))) labels
  from_pieces(op, like, oriented(sum(widths), across), pieces, labels, type, prec)
}

names_along <- function(parts, margin) {
  own <- Map(function(x, name) {
    if (is.matrix(x)) dimnames(x)[[margin]] else if (nzchar(name)) name
  }, parts, names(parts))
  if (any(lengths(own))) {
    blank <- function(x) character(if (is.matrix(x)) dim(x)[margin] else 1L)
    own[!lengths(own)] <- lapply(parts[!lengths(own)], blank)
    unlist(own, use.names = FALSE)
  }
}
