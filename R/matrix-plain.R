# The methods that do no work on a device, all made from one table.
#
# A matrix in format 1 needs each of them, since R would take it for an opaque object. For today's
# matrices they keep the class off results, which R's default methods would copy it to.

#' @include ops-declare.R
NULL

# Each entry lists generics, and has the `body` of their methods. In that, GENERIC stands for the
# generic, NAME for its name, X for its first argument and REST for the others.
#' @evalNamespace sprintf('S3method("%s", ggmlvk_matrix)', tabled_generics)
#' @importFrom stats as.ts diffinv lag median na.exclude na.omit quantile weighted.mean
#' @importFrom graphics boxplot
#' @importFrom utils relist
method_table <- list(
  # These read no cell. R's own code calls the first two often, and NextMethod() is slow.
  list(
    generics = c("dim", "dimnames"),
    body = quote({
      if (is_unasked(X)) hand_over(X, parent.frame())
      attr(if (is.atomic(X)) X else upgraded(X), NAME, exact = TRUE)
    })
  ),
  list(
    generics = c("is.array", "is.matrix", "is.numeric", "length"),
    body = quote({
      if (is_unasked(X)) hand_over(X, parent.frame())
      if (is.atomic(X) || !is_format_1(X)) NextMethod() else GENERIC(upgrade(X))
    })
  ),
  # The result is plain.
  list(
    generics = c(
      "anyDuplicated", "as.array", "as.character", "as.complex", "as.data.frame", "as.Date",
      "as.double", "as.integer", "as.list", "as.logical", "as.POSIXct", "as.POSIXlt", "as.raw",
      "as.table", "as.ts", "boxplot", "cut", "diffinv", "duplicated", "format", "isSymmetric",
      "lag", "length<-", "lengths", "median", "na.exclude", "na.omit", "quantile", "rep", "sort",
      "summary", "toString", "xtfrm"
    ),
    body = quote({
      X <- own_plain(X)
      allocating(GENERIC(X, REST))
    })
  ),
  # The same, where other arguments may be resident too.
  list(
    generics = c("relist", "split", "weighted.mean"),
    body = quote(on_plain_forms(GENERIC, X, REST))
  ),
  # A matrix in the result is resident.
  list(
    generics = c("aperm", "diff", "rowsum", "unique"),
    body = quote(via_host(NAME, X, on_plain_forms(GENERIC, X, REST)))
  ),
  list(
    generics = "Complex",
    body = quote(via_host(.Generic, X, get(.Generic, baseenv())(as_plain(X))))
  )
)

tabled_generics <- unlist(lapply(method_table, `[[`, "generics"))

on_plain_forms <- function(.generic, ...) {
  plain <- lapply(list(...), own_plain)
  withCallingHandlers(do.call(.generic, plain, TRUE), error = drop_values, warning = drop_values)
}

tabled_method <- function(name, body, where) {
  # A group has no function.
  first <- if (name == "Complex") "z" else names(formals(args(get(name, where))))[1L]
  rest <- if (endsWith(name, "<-")) "value" else "..."
  given <- c(first, if ("REST" %in% all.names(body)) rest)
  terms <- list(GENERIC = as.name(name), NAME = name, X = as.name(first), REST = as.name(rest))
  body <- do.call(substitute, list(body, terms))
  as.function(c(formals_named(given), body), where)
}

local(for (entry in method_table) {
  for (name in entry$generics) {
    assign(paste0(name, ".ggmlvk_matrix"), tabled_method(name, entry$body, topenv()), topenv())
  }
})

#' @export
c.ggmlvk_matrix <- function(...) on_plain_forms(.generic = c, ...)

#' @export
as.vector.ggmlvk_matrix <- function(x, mode = "any") {
  caller <- sys.parent(2L)
  # Matrix() flattens every S4 object that it does not know, and would return a single column.
  if (isNamespaceLoaded("Matrix") && identical(sys.function(caller), Matrix::Matrix)) {
    start_again(caller, data = own_plain(x))
  }
  as.vector(own_plain(x), mode)
}

# Ends the running call with this `number`, with the value that it has for these other arguments.
start_again <- function(number, ...) {
  frame <- sys.frame(number)
  f <- sys.function(number)
  given <- Filter(function(name) !eval(call("missing", as.name(name)), frame), names(formals(f)))
  list2env(list(...), frame)
  value <- eval(as.call(c(f, sapply(given, as.name))), frame)
  do.call("return", list(value), envir = frame)
}
