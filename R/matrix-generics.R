# Base R's functions that dispatch on nothing, as S4 generics. These are the standard generics
# that Matrix derives too, so the two packages share their methods in any order of loading.

#' @rawNamespace export(colSums, rowSums, colMeans, rowMeans, which, diag, drop, all.equal)
#' @rawNamespace exportMethods(colSums, rowSums, colMeans, rowMeans, which, diag, drop, all.equal)
NULL

setGeneric("colSums")
setGeneric("rowSums")
setGeneric("colMeans")
setGeneric("rowMeans")
setGeneric("which")
setGeneric("diag")
setGeneric("drop")
# This one dispatches on `target` alone.
setGeneric("all.equal")
