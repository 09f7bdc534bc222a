# Methods that fetch a resident matrix and leave the rest to base R. Without them, R would take
# the matrix for a vector or for an opaque object.

#' @include matrix-class.R
NULL

#' @export
as.vector.ggmlvk_matrix <- function(x, mode = "any") {
  # Matrix() flattens every S4 object that it does not know, and would return a single column.
  if (isNamespaceLoaded("Matrix") && identical(sys.function(sys.parent(2L)), Matrix::Matrix)) {
    abort("input", "Matrix() cannot read a resident matrix.\nCall as.matrix() on it first.")
  }
  as.vector(as.matrix(x), mode)
}

# base::ifelse() takes the result's shape from this.
methods::setAs("ggmlvk_matrix", "logical", function(from) {
  `storage.mode<-`(as.matrix(from), "logical")
})

#' @export
as.double.ggmlvk_matrix <- function(x, ...) as.double(as.matrix(x), ...)

#' @export
as.integer.ggmlvk_matrix <- function(x, ...) as.integer(as.matrix(x), ...)

#' @export
as.logical.ggmlvk_matrix <- function(x, ...) as.logical(as.matrix(x), ...)

#' @export
as.complex.ggmlvk_matrix <- function(x, ...) as.complex(as.matrix(x), ...)

#' @export
as.character.ggmlvk_matrix <- function(x, ...) as.character(as.matrix(x), ...)

#' @export
as.list.ggmlvk_matrix <- function(x, ...) as.list(as.matrix(x), ...)

#' @export
as.array.ggmlvk_matrix <- function(x, ...) as.array(as.matrix(x), ...)

#' @export
as.table.ggmlvk_matrix <- function(x, ...) as.table(as.matrix(x), ...)

#' @export
as.raw.ggmlvk_matrix <- function(x) as.raw(as.matrix(x))

#' @export
as.data.frame.ggmlvk_matrix <- function(x, row.names = NULL, optional = FALSE, ...) {
  as.data.frame(as.matrix(x), row.names, optional, ...)
}

#' @export
c.ggmlvk_matrix <- function(...) do.call(c, lapply(list(...), as_plain))

#' @export
rep.ggmlvk_matrix <- function(x, ...) allocating(rep(as.matrix(x), ...))

#' @export
format.ggmlvk_matrix <- function(x, ...) format(as.matrix(x), ...)

#' @export
summary.ggmlvk_matrix <- function(object, ...) summary(as.matrix(object), ...)

#' @export
toString.ggmlvk_matrix <- function(x, ...) toString(as.matrix(x), ...)

#' @export
xtfrm.ggmlvk_matrix <- function(x) as.vector(x)

#' @export
sort.ggmlvk_matrix <- function(x, decreasing = FALSE, ...) sort(as.matrix(x), decreasing, ...)

#' @export
`length<-.ggmlvk_matrix` <- function(x, value) allocating(`length<-`(as.matrix(x), value))

#' @export
`names<-.ggmlvk_matrix` <- function(x, value) {
  if (is.null(value)) x else `names<-`(as.matrix(x), value)
}

#' @importFrom stats median
#' @method median ggmlvk_matrix
#' @export
median.ggmlvk_matrix <- function(x, na.rm = FALSE, ...) median(as.matrix(x), na.rm, ...)

#' @importFrom stats quantile
#' @method quantile ggmlvk_matrix
#' @export
quantile.ggmlvk_matrix <- function(x, ...) quantile(as.matrix(x), ...)

#' @importFrom stats weighted.mean
#' @method weighted.mean ggmlvk_matrix
#' @export
weighted.mean.ggmlvk_matrix <- function(x, w, ...) {
  if (missing(w)) mean(x, ...) else weighted.mean(as.matrix(x), as_plain(w), ...)
}

#' @importFrom stats na.omit
#' @method na.omit ggmlvk_matrix
#' @export
na.omit.ggmlvk_matrix <- function(object, ...) na.omit(as.matrix(object), ...)

#' @importFrom stats na.exclude
#' @method na.exclude ggmlvk_matrix
#' @export
na.exclude.ggmlvk_matrix <- function(object, ...) na.exclude(as.matrix(object), ...)

#' @export
isSymmetric.ggmlvk_matrix <- function(object, ...) isSymmetric(as.matrix(object), ...)

#' @export
duplicated.ggmlvk_matrix <- function(x, incomparables = FALSE, ...) {
  duplicated(as.matrix(x), incomparables, ...)
}

#' @export
anyDuplicated.ggmlvk_matrix <- function(x, incomparables = FALSE, ...) {
  anyDuplicated(as.matrix(x), incomparables, ...)
}

#' @export
unique.ggmlvk_matrix <- function(x, incomparables = FALSE, ...) {
  via_host("unique", x, unique(as.matrix(x), incomparables, ...))
}

#' @export
diff.ggmlvk_matrix <- function(x, ...) via_host("diff", x, diff(as.matrix(x), ...))

#' @export
aperm.ggmlvk_matrix <- function(a, perm = NULL, ...) {
  via_host("aperm", a, aperm(as.matrix(a), perm, ...))
}

#' @export
rowsum.ggmlvk_matrix <- function(x, group, reorder = TRUE, ...) {
  via_host("rowsum", x, rowsum(as.matrix(x), as_plain(group), reorder, ...))
}

#' @export
split.ggmlvk_matrix <- function(x, f, drop = FALSE, ...) split(as.matrix(x), as_plain(f), drop, ...)

#' @export
cut.ggmlvk_matrix <- function(x, ...) cut(as.matrix(x), ...)

#' @export
subset.ggmlvk_matrix <- function(x, ...) {
  # `select` is evaluated where subset() was called.
  caller <- parent.frame()
  call <- as.call(c(subset.matrix, x, as.list(substitute(list(...)))[-1L]))
  withCallingHandlers(eval(call, caller), error = drop_values, warning = drop_values)
}

#' @method lengths ggmlvk_matrix
#' @export
lengths.ggmlvk_matrix <- function(x, use.names = TRUE) { # nolint: object_name_linter.
  array(1L, x@.shape, if (use.names) dimnames(x))
}

#' @export
Complex.ggmlvk_matrix <- function(z) via_host(.Generic, z, get(.Generic, baseenv())(as.matrix(z)))

#' @importFrom stats as.ts
#' @method as.ts ggmlvk_matrix
#' @export
as.ts.ggmlvk_matrix <- function(x, ...) as.ts(as.matrix(x), ...)

#' @importFrom stats lag
#' @method lag ggmlvk_matrix
#' @export
lag.ggmlvk_matrix <- function(x, ...) lag(as.matrix(x), ...)

#' @importFrom utils relist
#' @method relist ggmlvk_matrix
#' @export
relist.ggmlvk_matrix <- function(flesh, skeleton = attr(flesh, "skeleton")) {
  relist(flesh, as.matrix(skeleton))
}

#' @importFrom graphics boxplot
#' @method boxplot ggmlvk_matrix
#' @export
boxplot.ggmlvk_matrix <- function(x, ...) boxplot(as.matrix(x), ...)
