# Makes an unasked result plain where it would be in the way of the script, which never asked for a
# resident matrix. The native code does so too, when any other code reads the cells.

# `x`, in which each unasked result has become plain, wherever else it is held. It looks through
# lists, calls and attributes, and downloads nothing.
make_plain <- function(x) .External(C_make_plain, x)

# The same for `x` alone, and not for what it holds.
make_itself_plain <- function(x) .External(C_make_itself_plain, x)

# Marks the arguments of a function that looks no deeper, for which make_itself_plain() is enough.
# They need it only `when` this code holds in the function's frame.
itself <- function(arguments, when = TRUE) structure(arguments, itself = TRUE, when = when)

# The functions that look at an argument's class before its cells, and dispatch on nothing that
# would tell us. In resident mode, a mask first makes these arguments plain.
needs_plain <- list(
  "base::identical" = c("x", "y"),
  "base::dput" = "x",
  "base::deparse" = "expr",
  "base::deparse1" = "expr",
  # It shows an S4 object in a list without `digits` or any other argument.
  "base::print" = "x",
  # It takes what unclass() has left for an S4 object.
  "utils::str" = "object",
  "base::structure" = itself(".Data", when = quote("class" %in% ...names())),
  "base::I" = itself("x"),
  "base::noquote" = itself("obj"),
  "Matrix::drop0" = itself("x"),
  "dplyr::between" = itself("x"),
  "data.table::fifelse" = itself(c("test", "yes", "no", "na")),
  "data.table::fcoalesce" = "...",
  # It evaluates only some of its arguments, and from their code.
  "data.table::fcase" = structure("...", lazy = TRUE),
  "data.table::rbindlist" = "l"
)

# The packages whose code is known to work on resident matrices.
trusted_packages <- c("ggmlvk", "base", "methods", "stats", "utils")

# Makes the unasked result `x` plain if the `frame` that asks for its shape or its type is in any
# other package. Such code goes on to check the class. A twin of a namespace is not that namespace.
hand_over <- function(x, frame) {
  top <- topenv(frame, NULL)
  name <- if (isNamespace(top)) getNamespaceName(top)
  if (length(name) && !name %in% trusted_packages && identical(top, .getNamespace(name))) {
    make_itself_plain(x)
  }
}

# The native code asks this when R reads an unasked result: whether the reader is saving it.
is_saving <- function(handle) {
  reader <- if (sys.nframe() > 1L) sys.function(sys.nframe() - 1L)
  any(vapply(c(base::save, base::saveRDS, base::serialize), identical, NA, reader))
}

# A small result, which R's own code works on far sooner than the package's methods do.
plain_if_small <- function(x) {
  if (is_unasked(x) && is_small_work(list(x))) own_plain(x) else x
}

# One indexing takes as long as fetching about this many cells, and working on them on the host.
cells_per_indexing <- 2e4

# The `value` of an indexing of `x`, which is the changed matrix if it `replaces` cells. That takes
# a thousand times as long as it does on a plain matrix. So a matrix that is indexed again and
# again, with no other work on the devices between, becomes plain, unless a device is forced.
indexing <- function(x, value, replaces = FALSE) {
  if (!is_unasked(x)) {
    return(value)
  }
  count <- if (identical(state$indexed_in, .Call(wrap__resident_turn))) state$indexings else 0
  force(value)
  state$indexings <- count + 1
  if (count > 50 + length(x) / cells_per_indexing && identical(wished_device("auto"), "auto")) {
    make_itself_plain(if (replaces) value else x)
    state$indexings <- 0
  }
  state$indexed_in <- .Call(wrap__resident_turn)
  plain_if_small(value)
}

# model.frame() asks this of each variable, and a fitted model keeps that frame, whoever fits it.
#' @importFrom stats makepredictcall
#' @export
makepredictcall.ggmlvk_matrix <- function(var, call) {
  makepredictcall(own_plain(make_itself_plain(var)), call)
}
