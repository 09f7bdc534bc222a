# Makes masks. A mask is a copy of the function that it hides, with one more step at its start: that
# returns a device's result, or else lets R's own code go on. So a call that stays on the host has
# R's own errors, warnings and stored call.

# These would give another class to a resident matrix. R then warns, or else leaves it an S4 object
# and so passes over its print method. A mask of `class<-` would make R copy ordinary vectors.
reclassing_names <- c("I", "noquote", "structure")

# The operands of each masked function, in the order in which it evaluates them. Those with no
# routine are masked so that a resident matrix finds its method when the package is not attached.
masked_operands <- c(
  sapply(simplify = FALSE, function(name) "x", X = c(
    "chol", "chol2inv", "determinant", "eigen", "svd", "La.svd", "qr", "dist", "as.matrix", "scale",
    "sweep", "t", "colSums", "rowSums", "colMeans", "rowMeans", "diag", "drop", "norm", "rcond",
    "which", "which.max", "which.min", "dnorm", "I"
  )),
  sapply(simplify = FALSE, function(name) c("x", "y"), X = c(
    "%*%", "crossprod", "tcrossprod", "var"
  )),
  sapply(simplify = FALSE, function(name) c("qr", "y"), X = c(
    "qr.coef", "qr.qy", "qr.qty", "qr.resid"
  )),
  list(
    solve = c("a", "b"), backsolve = c("r", "x"), forwardsolve = c("l", "x"), qr.Q = "qr",
    cor = c("y", "x"), cov = c("y", "x"), outer = c("X", "Y"), apply = "X",
    all.equal = c("target", "current"), ifelse = "test", max.col = "m", plogis = "q", pnorm = "q",
    noquote = "obj", structure = ".Data", pmax = "...", pmin = "..."
  )
)

# R's own function of this name.
r_function <- function(name) get(name, asNamespace("stats"))

# Whether `f` is R's own function `name`, or the S4 generic that is derived from it.
is_maskable <- function(f, name) {
  is_generic <- isS4(f) && inherits(f, "standardGeneric") && f@package %in% c("base", "stats")
  is_generic || identical(f, r_function(name))
}

# Code that finds one of the package's objects, even in a mask that is sent to another process.
own_name <- function(name) call("$", topenv(), as.name(name))

# Code that asks whether the package is there. Where it is missing, R reads the global environment
# in place of its namespace.
is_present_call <- function() bquote(!is.null(.(own_name("C_may_gain"))))

# Code that asks whether the package has to look at a call with these `operands`, which are code.
may_gain_call <- function(name, mode, operands) {
  ask <- as.call(c(quote(.External), own_name("C_may_gain"), name, mode, operands))
  call("&&", is_present_call(), ask)
}

# A function that passes its arguments to the primitive `name` as they are. A primitive ignores
# their names, and its methods tell a missing argument from NULL.
calling_primitive <- function(name) {
  call <- call(name, quote(...))
  if (name == "%*%") {
    # An error would show the operator with dots as "%*%...".
    call <- bquote({
      if (nargs() != 2L) return(.(call))
      x <- ..1
      y <- ..2
      x %*% y
    })
  }
  as.function(c(formals(function(...) NULL), call), .BaseNamespaceEnv)
}

# A mask for `f`, which is known as `name`. See accelerated() for `mode`.
new_mask <- function(f, name, mode) {
  operands <- masked_operands[[name]]
  if (is.primitive(f)) {
    operands <- "..."
    f <- calling_primitive(name)
  }
  operands <- lapply(operands, function(operand) {
    is_optional <- operand == "b" || operand == "y" && name %in% c("crossprod", "tcrossprod")
    if (is_optional) bquote(if (!missing(.(as.name(operand)))) .(as.name(operand))) else
      as.name(operand)
  })
  may_gain <- may_gain_call(name, mode, operands)
  ask <- as.call(list(own_name("accelerated"), name, mode, as.call(c(quote(list), operands))))
  value <- call(".Call", own_name("wrap__stand_in_release"), quote(.accelerated[[1L]]))
  with_first_step(f, bquote(if (.(may_gain) && !is.null(.accelerated <- .(ask))) return(.(value))))
}

# `f` with this `step` before its body. An S4 generic stays one, and shares its methods.
with_first_step <- function(f, step, rest = body(f), home = environment(f)) {
  marks <- attributes(f)
  copy <- as.function(c(formals(f), call("{", step, rest)), home)
  # R compiles a long function when it is called again, but never a short one.
  if (length(all.names(rest)) < 80L) {
    copy <- compiler::cmpfun(copy, list(suppressAll = TRUE))
  }
  attributes(copy) <- marks[names(marks) != "srcref"]
  asS4(copy, isS4(f), FALSE)
}

# R's own function if `f` is a mask for it, and otherwise `f`.
unmasked <- function(f) {
  opening <- c("{", "if", "&&", "&&", "!", "is.null", "$", "C_may_gain", ".External")
  is_mask <- is.function(f) && identical(all.names(body(f), max.names = length(opening)), opening)
  if (is_mask) r_function(body(f)[[c(2L, 2L, 2L, 3L, 3L)]]) else f
}
