# Norms and condition numbers of resident matrices.

#' @include matrix-class.R
NULL

#' @rawNamespace export(norm, rcond)
#' @rawNamespace exportMethods(norm, rcond)
NULL

# These are the standard generics that Matrix derives too.
setGeneric("norm")
setGeneric("rcond")

# In some versions of R, the default method cannot do without its second argument.
setMethod("norm", c("ANY", "missing"), function(x, type, ...) norm(x, "O", ...))
setMethod("rcond", c("ANY", "missing"), function(x, norm, ...) rcond(x, "O", ...))

# Matrix has methods for any `x` and the last two, which S4 would prefer to one for "ANY".
local(for (second in c("ANY", "missing", "character")) {
  setMethod("norm", c("ggmlvk_matrix", second), where = topenv(), function(x, type, ...) {
    type <- if (missing(type)) "O" else type
    if_small("norm", list(x), base::norm(as_plain(x), type), resident_norm(current_form(x), type))
  })
  setMethod("rcond", c("ggmlvk_matrix", second), where = topenv(), function(x, norm, ...) {
    norm <- if (missing(norm)) "O" else norm
    if_small(
      "rcond", list(x), base::rcond(as_plain(x), norm, ...),
      resident_rcond(current_form(x), norm, ...)
    )
  })
})

# The letter that LAPACK knows a valid `type` by.
norm_letter <- function(type) chartr("1E", "OF", toupper(type[1L]))

resident_norm <- function(x, type) {
  as_base_r(base::norm(matrix(1), type))
  letter <- norm_letter(type)
  route <- if (letter == "2") host_route(no_gpu_code("the 2-norm")) else reduction_route(x)
  operation("norm", list(x = x, type = type), {
    run_routed("norm", route, device_norm("norm", x, letter), base::norm(as_plain(x), type))
  })
}

device_norm <- function(op, x, letter) {
  largest <- max(abs(as.double(extremes(op, x))))
  if (!is.finite(largest)) {
    return(declined(host_reasons[["not_finite"]]))
  }
  if (letter == "M" || largest == 0) {
    return(largest)
  }
  # Squares and their sums must stay within the range of single precision.
  unit <- if (abs(log2(largest)) > 32) largest else 1
  terms <- if (unit != 1) abs(x / unit) else if (letter == "F") x else abs(x)
  if (!ready(list(terms))) {
    return(declined(in_main_memory))
  }
  unit * switch(letter,
    F = sqrt(resident_sums(op, terms, "squares", "whole", FALSE)),
    O = max(resident_sums(op, terms, "sum", "columns", FALSE)),
    I = max(resident_sums(op, terms, "sum", "rows", FALSE))
  )
}

resident_rcond <- function(x, norm, triangular = FALSE, ...) {
  as_base_r(base::rcond(matrix(1), norm, triangular, ...))
  on_devices <- function(letter = norm_letter(norm)) {
    size <- device_norm("rcond", x, letter)
    if (!is.numeric(size)) {
      return(size)
    }
    found <- await(.Call(wrap__gecon, native_options("rcond", with_operands), x, letter, size))
    if (is.null(found)) declined(host_reasons[["not_finite"]]) else found
  }
  is_usual <- nrow(x) == ncol(x) && nrow(x) > 0L && isFALSE(triangular)
  operation("rcond", list(x = x, norm = norm), run_routed(
    "rcond", resident_route(list(x), if (!is_usual) no_gpu_code("these arguments")), on_devices(),
    base::rcond(as_plain(x), norm, triangular, ...)
  ))
}
