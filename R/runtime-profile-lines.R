# Finds the line of the user's code that an operation belongs to.

# The innermost call that the user's code has made, with its line if R has kept the source.
current_line <- function(profiler) {
  calls <- sys.calls()
  parents <- sys.parents()
  is_users <- function(frame) {
    top <- topenv(sys.frame(parents[frame]))
    is_relayed <- isTRUE(attr(environment(sys.function(parents[frame])), "is_relay"))
    parents[frame] < frame && !is_relayed &&
      (!isNamespace(top) || identical(top, profiler$home) && !identical(top, topenv()))
  }
  frames <- rev(seq_along(calls)[-seq_len(profiler$frame)])
  users <- Filter(is_users, frames)
  # R's C code calls the package to read a resident matrix, from a frame that is nobody's.
  with_source <- Find(function(frame) !is.null(attr(calls[[frame]], "srcref")), Filter(
    function(frame) frame %in% users || identical(calls[[frame]][[1L]], quote(read_by_r)), frames
  ))
  if (!is.null(with_source)) {
    return(line_label(attr(calls[[with_source]], "srcref")))
  }
  users <- Filter(function(frame) !identical(calls[[frame]][[1L]], quote(read_by_r)), users)
  if (length(users) && !grepl("^[^ ]+:[0-9]+: |^line [0-9]+: ", profiler$statement)) {
    return(line_label(NULL, generic_call(users[1L])))
  }
  profiler$statement
}

# The call in a `frame` as it was written, before dispatch gave it the name of a method.
generic_call <- function(frame) {
  call <- sys.call(frame)
  generic <- get0(".Generic", sys.frame(frame), inherits = FALSE)
  if (is.character(generic) && is.name(call[[1L]])) {
    call[[1L]] <- as.name(generic)
  }
  call
}

line_label <- function(srcref, code) {
  if (is.null(srcref)) {
    return(shortened(deparse(brief_call(code), width.cutoff = 100L, nlines = 2L)))
  }
  file <- attr(srcref, "srcfile")$filename
  place_label(file, srcref[1L], as.character(srcref))
}

# The label of a line that is known by its file alone, or NULL if that cannot be read.
file_line_label <- function(file, number) {
  if (utils::file_test("-f", file)) {
    place_label(file, number, iconv(readLines(file, number, warn = FALSE)[number], sub = "byte"))
  }
}

place_label <- function(file, number, text) {
  is_named <- isTRUE(nzchar(file) && !startsWith(file, "<"))
  paste0(if (is_named) paste0(basename(file), ":") else "line ", number, ": ", shortened(text))
}

shortened <- function(lines, width = 60L) {
  text <- trimws(lines[1L])
  if (length(lines) > 1L || nchar(text) > width) paste(substr(text, 1L, width), "...") else text
}
