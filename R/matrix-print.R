# Shows resident matrices, of which only a corner is fetched.

#' @include matrix-class.R
NULL

# The first rows and columns as a plain matrix. One that is on the host is not uploaded for this.
corner <- function(x, shape) {
  if (all(x@.shape <= shape)) {
    return(with_scaling(as.matrix(x), NULL))
  }
  places <- lapply(pmin(x@.shape, shape), seq_len)
  if (is.null(.Call(wrap__resident_host_copy, x))) {
    return(as.matrix(take_grid("print", x, places)))
  }
  cells <- host_view(x)[places[[1L]], places[[2L]], drop = FALSE]
  storage.mode(cells) <- x@.type
  dimnames(cells) <- Map(`[`, x@.labels, places[seq_along(x@.labels)])
  cells
}

whereabouts <- function(x) {
  if (failed(.Call(wrap__resident_shape, x))) {
    "on the host"
  } else if (length(x@.devices)) {
    paste0(if (length(x@.devices) > 1L) "on devices " else "on device ", toString(x@.devices))
  } else {
    "on a device"
  }
}

#' @export
print.ggmlvk_matrix <- function(x, ...) {
  shown <- corner(x, c(10L, 6L))
  cat(sprintf(
    "<ggmlvk_matrix> %d x %d, %s, %s, %s\n", x@.shape[1L], x@.shape[2L], x@.type, x@.prec,
    whereabouts(x)
  ))
  print(shown, ...)
  hidden <- x@.shape - dim(shown)
  if (any(hidden > 0L)) {
    more <- paste0(hidden, c(" more row", " more column"), ifelse(hidden > 1L, "s", ""))
    cat("... and ", paste(more[hidden > 0L], collapse = " and "), "\n", sep = "")
  }
  invisible(x)
}

#' @importFrom methods show
#' @exportMethod show
setMethod("show", "ggmlvk_matrix", function(object) print.ggmlvk_matrix(object))

#' @importFrom utils str
#' @method str ggmlvk_matrix
#' @export
str.ggmlvk_matrix <- function(object, ...) {
  count <- 5L
  first <- utils::head(c(corner(object, c(count, ceiling(count / max(1L, nrow(object)))))), count)
  kind <- sprintf(
    " ggmlvk_matrix %s [%s] (%s, %s)",
    c(double = "num", integer = "int", logical = "logi")[object@.type],
    toString(ifelse(object@.shape > 0L, paste0("1:", object@.shape), "0")), object@.prec,
    whereabouts(object)
  )
  cat(c(kind, vapply(first, format, "", digits = 3L), if (length(object) > count) "..."))
  cat("\n")
  invisible()
}
