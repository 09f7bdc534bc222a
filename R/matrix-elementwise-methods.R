# R's elementwise operators and functions for resident matrices.

#' @include matrix-class.R
NULL

#' Elementwise operations on resident matrices
#'
#' These work on [resident][ggmlvk-package] matrices, those from [as_gpu_matrix()]. They follow base
#' R in their values, types, dimnames, warnings and errors, and in how they recycle plain scalars,
#' vectors and matrices. They run on the devices (GPUs) that hold the matrix.
#'
#' A result is computed when it is first needed. A chain of up to 16 operations that has run a few
#' times is compiled in the background, and from then on takes one pass over the matrix and makes no
#' intermediate matrices. That changes no bit of the result. See also [ggml_fuse()].
#'
#' * Arithmetic: `+`, `-`, `*`, `/`, `^`, `%%`, `%/%`.
#' * Comparison and logic: `==`, `!=`, `<`, `<=`, `>`, `>=`, `&`, `|`, `!`.
#' * The [Math][methods::S4groupGeneric] group, with `log(x, base)`, `round()` and `signif()`.
#' * `is.na()`, `is.nan()`, `is.finite()`, `is.infinite()`.
#' * `ifelse()`, `pmax()`, `pmin()`, `sweep()`.
#' * `plogis()`, `pnorm()`, `dnorm()`. See also the other
#'   [distribution functions][ggmlvk_matrix-distributions].
#'
#' `cumsum()`, `cumprod()`, `cummax()` and `cummin()` run on the CPU instead. So does an operation
#' with an operand that is empty or is not ordinary numbers. [ggml_vulkan_report()] says so.
#'
#' @section Calls that wait:
#' A call that may warn, such as `log(x)`, `sin(x)` or a sum of integers, waits for the GPU, so that
#' the warning comes from that call. It need not wait if earlier steps rule a warning out, as in
#' `sqrt(abs(x))` or `log(exp(x) + 1)`. If `%%`, `gamma()` or `lgamma()` meets a cell whose accuracy
#' R may doubt, the operands are also copied to main memory, where R works out its warnings.
#'
#' `ifelse()` waits to learn which branches its test takes, and evaluates only those.
#'
#' @section Differences from base R:
#' * Transcendental functions, such as `exp()` and `sin()`, may differ from R's in the last few
#'   binary digits.
#' * Some GPU drivers do not support doubles smaller than 2.2e-308 in size (denormal numbers), and
#'   treat them as 0.
#' * In `"f32"` and `"f16"`, arithmetic is in single precision (about 7 digits). Plain operands are
#'   rounded to single precision, and one that is too large for it is an error. A result that is too
#'   large to store is infinite, with a warning. Integers are exact up to 2^24 in `"f32"` and 2048
#'   in `"f16"`.
#'
#' @return A resident matrix where base R gives a numeric or logical matrix, and otherwise what
#'   base R gives.
#' @examples
#' x <- as_gpu_matrix(matrix(c(-2, -1, 0, 1, 2, NA), 2))
#' as.matrix(ifelse(x > 0, sqrt(abs(x)), x * c(10, 100)))
#' as.matrix(sweep(x, 2, c(1, 2, 3)))
#' @name ggmlvk_matrix-elementwise
#' @aliases ifelse pmax pmin plogis pnorm dnorm sweep
#' @aliases Arith,ggmlvk_matrix,missing-method
#' @evalRd outer(
#'   c("Arith", "Compare", "Logic"), sapply(operator_signatures, paste, collapse = ","),
#'   function(group, signature) paste0("\\alias{", group, ",", signature, "-method}")
#' )
#' @aliases Math,ggmlvk_matrix-method Math2,ggmlvk_matrix-method log,ggmlvk_matrix-method
#' @aliases !,ggmlvk_matrix-method is.na,ggmlvk_matrix-method is.nan,ggmlvk_matrix-method
#' @aliases is.finite,ggmlvk_matrix-method is.infinite,ggmlvk_matrix-method
#' @aliases ifelse,ggmlvk_matrix-method ifelse,matrix-method pmax,ANY-method pmin,ANY-method
#' @aliases plogis,ggmlvk_matrix-method pnorm,ggmlvk_matrix-method dnorm,ggmlvk_matrix-method
#' @aliases sweep,ggmlvk_matrix-method
#' @importFrom stats plogis pnorm dnorm
#' @importFrom methods Arith Compare Logic Math Math2
#' @rawNamespace exportMethods(Arith, Compare, Logic, Math, Math2, log, "!")
#' @rawNamespace exportMethods(is.na, is.nan, is.finite, is.infinite)
#' @rawNamespace exportMethods(ifelse, pmax, pmin, plogis, pnorm, dnorm, sweep)
#' @rawNamespace export(ifelse, pmax, pmin, plogis, pnorm, dnorm, sweep)
NULL

utils::globalVariables(".Generic")

# `operation` is one of `cell_operations`, and `op` the name that users know it by.
resident_unary <- function(op, x, operation = op) {
  formula <- builtin_formula(operation, call(operation, quote(a1)))
  elementwise(op, formula, list(x), cell_operations[[operation]]$host)
}

resident_operator <- function(op, e1, e2) {
  if (op == "^" && identical(e2, 2)) {
    return(resident_unary(op, e1, "square"))
  }
  elementwise(op, operator_formula(op), list(e1, e2), cell_operations[[op]]$host)
}

operator_formula <- function(op) {
  formula <- builtin_formulas[[op]]
  if (is.null(formula)) builtin_formula(op, call(op, quote(a1), quote(a2))) else formula
}

# round(x, digits) and the like, which take all but their values from `x` and recycle in silence.
resident_parametric <- function(op, operation, x, parameter) {
  host <- cell_operations[[operation]]$host
  elementwise(op, operator_formula(operation), list(x, parameter), host, 1L, NULL)
}

# The methods package has operators for these classes, which S4 would prefer to those for "ANY".
operator_signatures <- unique(unlist(recursive = FALSE, lapply(
  c("ANY", "ggmlvk_matrix", "vector", "array", "structure"),
  function(other) list(c("ggmlvk_matrix", other), c(other, "ggmlvk_matrix"))
)))

local({
  where <- topenv()
  class <- "ggmlvk_matrix"
  for (group in c("Arith", "Compare", "Logic")) {
    for (signature in operator_signatures) {
      setMethod(group, signature, function(e1, e2) resident_operator(.Generic, e1, e2), where)
    }
  }
  for (name in c("!", "is.na", "is.nan", "is.finite", "is.infinite")) {
    setMethod(name, class, eval(bquote(function(x) resident_unary(.(name), x)), where), where)
  }
})

setMethod("Arith", c("ggmlvk_matrix", "missing"), function(e1, e2) {
  switch(.Generic,
    "-" = resident_unary("-", e1, "negate"),
    "+" = resident_unary("+", e1, "affirm"),
    abort("input", "invalid unary operator")
  )
})

setMethod("Math", "ggmlvk_matrix", function(x) {
  if (.Generic %in% names(unary_operations)) {
    return(resident_unary(.Generic, x))
  }
  f <- get(.Generic, baseenv())
  via_host(.Generic, x, withCallingHandlers(f(as_plain(x)), warning = as_callers))
})

setMethod("log", "ggmlvk_matrix", function(x, ...) resident_log(x, sys.call(), parent.frame(), ...))

# For log(base = 2, x), S4 may look for a method of the base. S3 then finds this one.
#' @export
log.ggmlvk_matrix <- function(x, ...) { # nolint: object_name_linter.
  resident_log(x, sys.call(), parent.frame(), ...)
}

resident_log <- function(x, call, caller, base) {
  if (missing(base)) {
    resident_unary("log", x)
  } else if (identical(x, log_probe) || identical(base, log_probe)) {
    identical(x, log_probe)
  } else if (log_swaps(call, caller)) {
    resident_parametric("log", "log_base", base, x)
  } else {
    resident_parametric("log", "log_base", x, base)
  }
}

# Some versions of R give a method the values of log(base = b, x) under each other's names. To learn
# whether this one does, the method is called with `log_probe` as the base, and says where it went.
log_swaps <- function(call, caller) {
  first <- names(match.call(function(...) NULL, call, envir = caller))[2L]
  isTRUE(pmatch(first, "base") == 1L) && log(base = log_probe, methods::new("ggmlvk_matrix"))
}

log_probe <- structure(list(), class = "ggmlvk_log_probe")

setMethod("Math2", "ggmlvk_matrix", function(x, digits) {
  if (missing(digits) && .Generic == "round") {
    return(resident_unary("round", x, "rint"))
  }
  resident_parametric(.Generic, .Generic, x, if (missing(digits)) 6 else digits)
})

# S4 cannot dispatch on one of several arguments in `...`, so these methods take every call.
setGeneric("pmax")
setGeneric("pmin")

setMethod("pmax", "ANY", function(..., na.rm = FALSE) {
  if (!any_resident(...)) {
    return(base::pmax(..., na.rm = na.rm))
  }
  extreme_method("pmax", base::pmax, list(...), na.rm)
})

setMethod("pmin", "ANY", function(..., na.rm = FALSE) {
  if (!any_resident(...)) {
    return(base::pmin(..., na.rm = na.rm))
  }
  extreme_method("pmin", base::pmin, list(...), na.rm)
})

any_resident <- function(...) {
  for (x in list(...)) {
    if (is_resident(x)) {
      return(TRUE)
    }
  }
  FALSE
}

extreme_method <- function(op, base_function, operands, na.rm) {
  if_small(
    op, operands, call_on_plain(base_function, operands, list(na.rm = na.rm)),
    resident_extreme(op, operands, na.rm)
  )
}

resident_extreme <- function(op, operands, na.rm) {
  na.rm <- check_flag(as.logical(na.rm), "na.rm")
  if (length(operands) == 1L) {
    return(separate_copy(operands[[1L]]))
  }
  operands <- unname(operands)
  formula <- builtin_formula(
    paste(op, length(operands), na.rm),
    do.call(cell_signatures[[op]], c(inputs_of(operands), na.rm = na.rm), quote = TRUE)
  )
  host <- function(...) get(op, baseenv())(..., na.rm = na.rm)
  uneven <- "an argument will be fractionally recycled"
  result <- elementwise(op, formula, operands, host, 1L, uneven)
  first <- operands[[1L]]
  # R takes the attributes from the first operand, even if that is a scalar.
  if (is_resident(result) && is.null(dim(first))) {
    result <- as.vector(result_of(result))
    if (length(first) == length(result)) names(result) <- names(first)
  }
  result
}

fits_margin <- function(x, margin, stats) {
  is_vector <- is_plain_numbers(stats) && sum(dim(stats) > 1L) <= 1L
  is_vector && isTRUE(margin %in% 1:2) && length(x) > 0L && length(stats) == dim(x)[margin]
}

setGeneric("sweep")

setMethod("sweep", "ggmlvk_matrix", function(x, MARGIN, STATS, FUN = "-",
                                             check.margin = TRUE, ...) {
  FUN <- match.fun(FUN)
  STATS <- as_plain(STATS)
  if_small(
    "sweep", list(x),
    base::sweep(as_plain(x), MARGIN, STATS, FUN, check.margin, ...),
    resident_sweep(current_form(x), MARGIN, STATS, FUN, check.margin, ...)
  )
})

resident_sweep <- function(x, MARGIN, STATS, FUN, check.margin, ...) {
  margin <- if (is.character(MARGIN)) match(MARGIN, names(dimnames(x))) else MARGIN
  if (!fits_margin(x, margin, STATS)) {
    # It spreads STATS over a plain matrix, and FUN still runs on the device.
    return(as_base_r(base::sweep(x, MARGIN, STATS, FUN, check.margin, ...)))
  }
  operands <- list(x, if (margin == 1L) as.vector(STATS) else per_column(STATS))
  op <- Find(function(op) identical(FUN, binary_operations[[op]]$host), names(binary_operations))
  spread <- function(x, stats) matrix(stats, nrow(x), ncol(x), byrow = margin == 2L)
  if (is.null(op) || ...length()) {
    formula <- builtin_formula("spread", quote(identity(a2)))
    return(FUN(x, elementwise("sweep", formula, operands, spread, 0L), ...))
  }
  elementwise("sweep", operator_formula(op), operands, function(x, stats) FUN(x, spread(x, stats)))
}
