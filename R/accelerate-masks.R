# Makes masks. A mask is a copy of the function that it hides, which first offers each call to the
# package. If that gives no value, R's own code goes on.

#' @include accelerate-disguise.R
NULL

mask_code <- quote(
  if (is.null(.value <- hooks$.offer) || is.null(.value <- .External2(.value, caller, FALSE)) ||
        is.environment(.value) && !hooks$.serve(.value)) {
    expression(code)
  } else if (is.environment(.value)) {
    .Call(hooks$.end, .value)
  } else {
    .value
  }
)

mask_shell <- new_shell(mask_code, c("hooks", "caller"))

glance_code <- quote(
  is.null(.value <- hooks$.glance) || !missing(operand) && .Call(.value, caller, operand) || is_left
)

# The shells of masks that first `glance` at one operand, by the names of the kind and the operand.
glancing_shells <- function() {
  ops <- declared(function(op) !is.null(op$glance))
  names(ops) <- vapply(ops, glance_name, "")
  lapply(ops[!duplicated(names(ops))], function(op) {
    code <- mask_code
    parts <- list(operand = as.name(op$operands[1L]), is_left = code[[2L]])
    code[[2L]] <- do.call(substitute, list(glance_code, parts))
    new_shell(code, c("hooks", "caller"))
  })
}

# It has those shells once every operation is declared.
shells_with_glance <- new.env(parent = emptyenv())

glance_name <- function(op) paste(op$glance, op$operands[1L])

# R's own functions that have masks.
masked_names <- function() names(declared(function(op) op$package %in% c("base", "stats")))

# Whether `f` is R's own function of the operation, or an S4 generic that has it as its default.
is_maskable <- function(f, op) {
  if (!inherits(f, "standardGeneric")) {
    return(identical(f, r_function(op)))
  }
  f@package %in% c("base", "stats") ||
    methods::is(f@default, "derivedDefaultMethod") && identical(f@default@.Data, r_function(op))
}

has_attached_generic <- function(op) {
  "package:ggmlvk" %in% search() && exists(op$key, "package:ggmlvk", inherits = FALSE)
}

# A mask for `f`, which is or stands for the function of `op`. See new_caller() for `mode`, and
# follow() for `watch`.
new_mask <- function(f, op, mode, watch = NULL) {
  if (is.primitive(f)) {
    return(primitive_mask(op, mode))
  }
  caller <- new_caller(op, names(formals(f)), mode)
  caller$hides_generic <- mode != "inner" && !isS4(f) && has_attached_generic(op)
  caller$unknown_version <- if (is_adapter(op)) unknown_version(op)
  if (all(op$on_threads, !isS4(f), !length(c(op$default, op$run, op$marks)))) {
    caller$hooks <- shell_hooks()
  }
  if (!is.null(watch)) {
    # A resident matrix, or an operand for a hidden generic, needs the mask to find its method.
    is_quick <- op$is_quick && !caller$hides_generic
    may_rest <- function() is_quick && (is.null(op$methods) || isTRUE(state$awaits_matrix))
    list2env(list(may_rest = may_rest, known = NULL), watch)
    caller$watch <- watch
  }
  glances <- !is.null(op$glance) && op$operands[1L] %in% names(formals(f))
  shell <- if (glances) shells_with_glance[[glance_name(op)]] else mask_shell
  disguise(f, shell, hooks = shell_hooks(), caller = caller)
}

# A primitive ignores its arguments' names. Its methods do not, and tell a missing one from NULL.
primitive_shells <- sapply(simplify = FALSE, c("%*%", "crossprod", "tcrossprod"), function(name) {
  with_operands <- function(...) {
    code <- mask_code
    calls <- list(as.call(c(as.name(name), ...)), call(name, quote(...)))
    code[[3L]] <- bquote(if (is.null(...names())) .(calls[[1L]]) else .(calls[[2L]]))
    code
  }
  new_shell(parts = c("hooks", "caller"), bquote({
    if (nargs() == 2L) {
      x <- ..1
      y <- ..2
      .(with_operands(quote(x), quote(y)))
    } else if (nargs() == 1L && .(name != "%*%")) {
      x <- ..1
      .(with_operands(quote(x)))
    } else {
      expression(code)
    }
  }))
})

primitive_mask <- function(op, mode) {
  f <- as.function(c(formals_named("..."), call(op$name, quote(...))), .BaseNamespaceEnv)
  caller <- new_caller(op, c("x", "y"), mode)
  caller$missing <- quote(c(FALSE, ...length() == 1L))
  # With any other number of arguments, the primitive gets the very call.
  call <- bquote(`[[<-`(sys.call(), 1L, as.name(.(op$name))))
  code <- bquote(eval(.(call), mget(.(op$name), baseenv()), parent.frame()))
  disguise(f, primitive_shells[[op$name]], hooks = shell_hooks(), caller = caller, code = code)
}

fit_calls <- alist(
  in_r = .Call(C_Cdqrls, x, y, tol, check = TRUE), passed_on = .Call(C_Cdqrls, x, y, tol, check)
)

# R's linear models call their routine in C by a variable, which a twin binds to this one instead.
# It is NULL if that routine is not the one that we know.
fit_routine <- function() {
  if (identical(body(stats::.lm.fit), fit_calls$in_r)) {
    op <- operations$.lm.fit
    mask <- disguise(
      stats::.lm.fit, mask_shell, hooks = shell_hooks(), caller = new_caller(op, op$args, "inner"),
      code = fit_calls$passed_on
    )
    .External(C_fit_routine, code_of(mask), environment(mask))
  }
}

# `f` as it is, unless a resident result would show in it: see `needs_plain`.
with_plain_arguments <- function(f, name) {
  known <- state$masks$plain[[name]]
  if (is.null(known) || environmentName(environment(f)) != known$package) {
    return(f)
  }
  hooks <- shell_hooks()
  if (isTRUE(attr(known$arguments, "lazy"))) {
    return(disguise(f, bare_shell, code = bquote(
      if (is.null(.(hooks)$.with_plain_code)) .(code_of(f)) else
        .(hooks)$.with_plain_code(.(f), match.call(), parent.frame())
    )))
  }
  routine <- if (isTRUE(attr(known$arguments, "itself"))) ".make_itself_plain" else ".make_plain"
  steps <- lapply(lapply(known$arguments, as.name), function(x) {
    given <- if (x == "...") quote(list(...)) else x
    bquote(if (!missing(.(x))) .(call(".External", call("$", hooks, as.name(routine)), given)))
  })
  disguise(f, bare_shell, code = bquote(splice = TRUE, {
    if (!is.null(.(hooks)$.make_plain) && .(c(attr(known$arguments, "when"), list(TRUE))[[1L]])) {
      ..(steps)
    }
    .(code_of(f))
  }))
}

# Evaluates the `call` of `f` in `frame`, where each argument is made plain once it is evaluated.
with_plain_code <- function(f, call, frame) {
  eval(as.call(c(f, lapply(as.list(call)[-1L], function(x) as.call(list(make_plain, x))))), frame)
}
