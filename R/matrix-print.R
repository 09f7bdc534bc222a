# Shows resident matrices. Of one that the user asked for, only a corner is fetched.

#' @include matrix-class.R
NULL

# The first rows and columns as a plain matrix. One that is on the host is not uploaded for this.
corner <- function(x, shape) {
  if (all(dim(x) <= shape)) {
    return(as_plain(x))
  }
  places <- lapply(pmin(dim(x), shape), seq_len)
  if (needs_download(x)) {
    fetched_plain(take_grid("print", x, places))
  } else {
    as_plain(x)[places[[1L]], places[[2L]], drop = FALSE]
  }
}

shown_form <- function(x) if (is_unasked(x)) own_plain(x) else current_form(x)

whereabouts <- function(x) {
  ids <- .Call(wrap__resident_devices, x)
  place <- c("on the host", "on device ", "on devices ")[min(length(ids), 2L) + 1L]
  paste0(place, toString(ids))
}

#' @export
print.ggmlvk_matrix <- function(x, ...) {
  current <- shown_form(x)
  if (is_resident(current)) print_corner(current, ...) else print(current, ...)
  invisible(x)
}

print_corner <- function(x, ...) {
  shown <- corner(x, c(10L, 6L))
  cat(sprintf(
    "<ggmlvk_matrix> %d x %d, %s, %s, %s\n", dim(x)[1L], dim(x)[2L], typeof(x), prec_of(x),
    whereabouts(x)
  ))
  print(shown, ...)
  hidden <- dim(x) - dim(shown)
  if (any(hidden > 0L)) {
    more <- paste0(hidden, c(" more row", " more column"), ifelse(hidden > 1L, "s", ""))
    cat("... and ", paste(more[hidden > 0L], collapse = " and "), "\n", sep = "")
  }
}

#' @importFrom methods show
#' @exportMethod show
setMethod("show", "ggmlvk_matrix", function(object) print.ggmlvk_matrix(object))

#' @importFrom utils str
#' @method str ggmlvk_matrix
#' @export
str.ggmlvk_matrix <- function(object, ...) {
  object <- shown_form(object)
  if (!is_resident(object)) {
    return(str(object, ...))
  }
  count <- 5L
  first <- utils::head(c(corner(object, c(count, ceiling(count / max(1L, nrow(object)))))), count)
  kind <- sprintf(
    " ggmlvk_matrix %s [%s] (%s, %s)",
    c(double = "num", integer = "int", logical = "logi")[typeof(object)],
    toString(ifelse(dim(object) > 0L, paste0("1:", dim(object)), "0")), prec_of(object),
    whereabouts(object)
  )
  cat(c(kind, vapply(first, format, "", digits = 3L), if (length(object) > count) "..."))
  cat("\n")
  invisible()
}
