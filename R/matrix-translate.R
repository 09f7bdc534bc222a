# Reads an elementwise R function into a program: a list of `inputs` (the names of the arguments
# and captured variables that it reads), `steps` and `result`. A step is a call of one of
# `cell_operations`. Its arguments, and the result, are constants or the symbols a1, a2, ... for
# inputs and v1, v2, ... for earlier steps, so no name of the user's reaches GLSL.

max_calls <- 5000L

translate_function <- function(f) {
  calls <- length(all.names(body(f))) - length(all.vars(body(f), unique = FALSE))
  if (calls > max_calls) {
    abort(
      "kernel", "`f` makes ", calls, " calls, and a fused function may make ", max_calls, ".\n",
      "Split it into several functions."
    )
  }
  state <- list2env(list(inputs = character(), steps = list(), seen = new.env(), locals = list()))
  state$env <- environment(f)
  state$formals <- as.list(formals(f))
  result <- tryCatch(
    translate_expression(body(f), state, last = TRUE),
    stackOverflowError = function(e) {
      abort("kernel", "`f` nests its calls too deeply for R.\nAssign some parts to variables.")
    }
  )
  # Only what the result depends on is computed, or has to exist.
  needed <- all.vars(result)
  for (name in rev(names(state$steps))) {
    if (name %in% needed) needed <- union(needed, all.vars(state$steps[[name]]))
  }
  inputs <- state$inputs
  names(inputs) <- sprintf("a%d", seq_along(inputs))
  list(
    inputs = inputs[names(inputs) %in% needed],
    steps = state$steps[names(state$steps) %in% needed],
    result = result
  )
}

# The program for a nest of `cell_operations` on the symbols a1, a2, ...
nested_program <- function(nest) {
  state <- list2env(list(steps = list(), seen = new.env()))
  result <- add_steps(state, nest)
  inputs <- sprintf("a%d", seq_len(max(as.integer(substring(all.vars(nest), 2L)))))
  list(inputs = structure(inputs, names = inputs), steps = state$steps, result = result)
}

refuse_translation <- function(expr, why) {
  text <- deparse(expr, width.cutoff = 70L)
  if (length(text) > 1L) text <- paste(trimws(text[[1L]]), "...")
  abort(
    "kernel",
    "Cannot translate `", text, "`: ", why, ".\n",
    "See ?ggml_fuse for what a fused function may contain."
  )
}

add_steps <- function(state, nest) {
  if (!is.call(nest)) {
    return(nest)
  }
  step <- as.call(c(nest[[1L]], lapply(as.list(nest)[-1L], add_steps, state = state)))
  # Equal steps are computed once. The bytes tell 0 from -0, and NA from NaN.
  key <- paste(serialize(step, NULL), collapse = "")
  if (is.null(state$seen[[key]])) {
    state$seen[[key]] <- name <- paste0("v", length(state$steps) + 1L)
    state$steps[[name]] <- step
  }
  as.name(state$seen[[key]])
}

# `last` says that the expression's value is the function's, so that it may call return().
translate_expression <- function(expr, state, last = FALSE) {
  if (is.name(expr)) {
    return(translate_name(expr, state))
  }
  if (!is.call(expr)) {
    if (!is_plain_numbers(expr) || length(expr) != 1L) {
      refuse_translation(expr, "a constant must be one number or logical value")
    }
    return(as.vector(expr))
  }
  name <- translate_callee(expr, state)
  parts <- as.list(expr)[-1L]
  switch(name,
    "(" = translate_expression(parts[[1L]], state, last),
    "{" = translate_block(expr, state, last),
    "<-" = ,
    "=" = translate_assignment(expr, state),
    "if" = translate_if(expr, state, last),
    "return" = {
      if (!last || length(parts) != 1L) {
        refuse_translation(expr, "return() must give one value, as the function's last step")
      }
      translate_expression(parts[[1L]], state, last)
    },
    translate_chain(expr, state)
  )
}

# A long sum nests to the left, far more deeply than R can recurse, so first arguments are followed
# in a loop.
translate_chain <- function(expr, state) {
  chain <- list(expr)
  while (is_link(expr) && is_link(expr[[2L]])) {
    expr <- expr[[2L]]
    chain[[length(chain) + 1L]] <- expr
  }
  value <- NULL
  for (link in rev(chain)) {
    value <- translate_call(translate_callee(link, state), link, state, value)
  }
  value
}

is_link <- function(x) {
  is.call(x) && length(x) > 1L && is.null(names(x)) && is.name(x[[1L]]) &&
    as.character(x[[1L]]) %in% setdiff(names(cell_signatures), lazy_functions)
}

translate_name <- function(expr, state) {
  name <- as.character(expr)
  if (name %in% names(state$locals)) {
    return(state$locals[[name]])
  }
  if (!nzchar(name) || grepl("^[.][.]([.]|[0-9]+)$", name)) {
    refuse_translation(expr, "each argument must be written out")
  }
  input_symbol(name, state)
}

input_symbol <- function(name, state) {
  # R evaluates a default at its first use, and would then see the local variables.
  if (!name %in% state$inputs && any(default_variables(name, state) %in% names(state$locals))) {
    refuse_translation(as.name(name), "its default uses a variable that was assigned before")
  }
  state$inputs <- union(state$inputs, name)
  as.name(paste0("a", match(name, state$inputs)))
}

# The variables that the default of the argument `name` reads, through other defaults too.
default_variables <- function(name, state) {
  found <- character()
  repeat {
    defaults <- state$formals[intersect(c(name, found), names(state$formals))]
    more <- setdiff(unlist(lapply(Filter(is.language, defaults), all.vars)), found)
    if (!length(more)) {
      return(found)
    }
    found <- c(found, more)
  }
}

# The name of the function that `expr` calls, once it is known to mean R's own.
translate_callee <- function(expr, state) {
  callee <- expr[[1L]]
  qualified <- is.call(callee) && identical(callee[[1L]], quote(`::`))
  name <- if (qualified) as.character(callee[[3L]]) else if (is.name(callee)) as.character(callee)
  if (!isTRUE(name %in% c("(", "{", "<-", "=", "if", "return", names(cell_signatures)))) {
    refuse_translation(expr, "it is not one of the elementwise functions that run on a device")
  }
  if (!qualified && name %in% names(state$formals)) {
    refuse_translation(expr, paste0("`", name, "` is an argument here, and may be any function"))
  }
  found <- if (qualified) eval(callee, baseenv()) else get0(name, state$env, mode = "function")
  if (methods::is(found, "standardGeneric")) found <- found@default@.Data
  # A script need not attach stats to name plogis().
  if (!is.null(found) && !identical(found, get(name, asNamespace("stats")))) {
    refuse_translation(expr, paste0("`", name, "` is not R's own function here"))
  }
  name
}

translate_block <- function(expr, state, last) {
  statements <- as.list(expr)[-1L]
  if (length(statements) == 0L) refuse_translation(expr, "it has no value")
  for (at in seq_along(statements)) {
    value <- translate_expression(statements[[at]], state, last && at == length(statements))
  }
  value
}

translate_assignment <- function(expr, state) {
  if (is.call(expr[[2L]])) refuse_translation(expr, "only a whole variable can be assigned")
  value <- translate_expression(expr[[3L]], state)
  state$locals[[as.character(expr[[2L]])]] <- value
  value
}

# Both branches are computed, and each cell takes its value and its variables from one of them.
translate_if <- function(expr, state, last) {
  if (length(expr) != 4L) refuse_translation(expr, "`if` needs an `else`")
  test <- translate_expression(expr[[2L]], state)
  before <- state$locals
  branches <- lapply(as.list(expr)[3:4], function(branch) {
    state$locals <- before
    list(value = translate_expression(branch, state, last), locals = state$locals)
  })
  yes <- branches[[1L]]
  no <- branches[[2L]]
  for (name in union(names(yes$locals), names(no$locals))) {
    values <- lapply(branches, function(branch) {
      if (name %in% names(branch$locals)) branch$locals[[name]] else input_symbol(name, state)
    })
    state$locals[[name]] <- if (identical(values[[1L]], values[[2L]])) {
      values[[1L]]
    } else {
      add_steps(state, call("ifelse", test, values[[1L]], values[[2L]]))
    }
  }
  add_steps(state, call("ifelse", test, yes$value, no$value))
}

# R may skip these calls' operands, and a kernel skips none.
lazy_functions <- c("&&", "||", "ifelse")

# `first` is the value of the first argument, if that has been translated already.
translate_call <- function(name, expr, state, first = NULL) {
  refuse <- function(e) refuse_translation(expr, conditionMessage(e))
  rest <- if (is.null(first)) expr else `[[<-`(expr, 2L, first)
  if ("..." %in% all.names(rest)) refuse_translation(expr, "each argument must be written out")
  if (name %in% lazy_functions && any(c("<-", "=") %in% all.names(expr))) {
    refuse_translation(expr, "an assignment inside it need not run")
  }
  signature <- cell_signatures[[name]]
  parts <- as.list(tryCatch(match.call(signature, rest), error = refuse))[-1L]
  for (at in setdiff(seq_along(parts), seq_along(first))) {
    if (!isTRUE(names(parts)[at] %in% c("na.rm", "lower.tail", "log.p", "log"))) {
      parts[[at]] <- translate_expression(parts[[at]], state)
    } else if (!isTRUE(parts[[at]]) && !isFALSE(parts[[at]])) {
      refuse_translation(expr, paste0("`", names(parts)[at], "` must be written as TRUE or FALSE"))
    }
  }
  add_steps(state, tryCatch(do.call(signature, parts, quote = TRUE), error = refuse))
}
