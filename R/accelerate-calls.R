# What a masked function does with a call that it cannot leave to R at once.

# The value of the call of the mask `name`, in a list, or NULL if R's own code is to go on with it.
# `mode` is "plain", "resident", or "inner" for a call from one of the copies.
accelerated <- function(name, mode, operands) {
  number <- sys.parent()
  mask <- list(
    name = name, call = sys.call(number), definition = sys.function(number), number = number,
    keeps = mode == "resident"
  )
  if (is_plain_product(mask, operands) && allows_stand_ins() && is.null(state$watch)) {
    return(product_of_stand_ins(mask, operands))
  }
  mask$frame <- parent.frame()
  mask$caller <- parent.frame(2L)
  if (!identical(names(formals(mask$definition)), "...")) {
    masked_value(mask, operands)
  } else if (length(operands) %in% 1:2) {
    product_value(mask, operands)
  }
}

# As accelerated(), for a call that is_plain_product().
product_of_stand_ins <- function(mask, operands) {
  .Call(wrap__stand_ins_in_place, operands)
  mask$frame <- new.env(parent = baseenv())
  found <- product_value(mask, operands)
  for (i in seq_along(operands)) .Call(wrap__stand_in_release, operands[[i]])
  found
}

# As masked_value(), as if the product had been given its `operands` as `x` and `y`.
product_value <- function(mask, operands) {
  mask$given <- names(operands) <- c("x", "y")[seq_along(operands)]
  list2env(operands, mask$frame)
  masked_value(mask, unname(c(operands, list(NULL))[1:2]))
}

masked_value <- function(mask, operands) {
  name <- mask$name
  frame <- mask$frame
  if (drops_class(mask, operands[[1L]])) {
    operands[[1L]] <- frame$x <- asS4(unclass(as.matrix(operands[[1L]])), FALSE, FALSE)
  }
  if (any(vapply(operands, isS4, NA))) {
    return(with_s4_operands(mask, operands))
  }
  if (!.Call(wrap__has_work, name, operands)) {
    return(if (name %in% product_names) unusual_product(mask, operands))
  }
  if (has_other_method(mask, operands[[1L]])) {
    return(NULL)
  }
  if (is.null(state$watch)) {
    return(on_best_route(mask, operands))
  }
  # The step lasts until the mask returns, since R's own code may have to do the work.
  finish <- state$watch(name)
  do.call(on.exit, list(as.call(list(finish)), add = TRUE), envir = frame)
  on_best_route(mask, operands)
}

# Whether R's own code would take `x` for a plain matrix, though another package has classed it.
drops_class <- function(mask, x) {
  isS4(x) && mask$name %in% c("eigen", "svd") &&
    all(is.double(x), is.matrix(x), !is_resident(x), !isS4(mask$definition))
}

r_methods <- function() baseenv()$.__S3MethodsTable__.

# Whether the mask is a generic that would find a method for `x` that is not R's own.
has_other_method <- function(mask, x) {
  generics <- c("as.matrix", "chol", "determinant", "qr", "scale", "solve", "t")
  for (name in if (mask$name %in% generics) paste(mask$name, c(.class2(x), "default"), sep = ".")) {
    method <- get0(name, mask$caller, "function", ifnotfound = r_methods()[[name]])
    if (!is.null(method)) {
      return(!environmentName(environment(method)) %in% c("base", "stats"))
    }
  }
  FALSE
}

on_best_route <- function(mask, operands) {
  form <- list(masked = mask$name, operands = operands, keeps = mask$keeps)
  route <- c(device_route("auto", "f64", family_of(mask$name), form = form), spills = TRUE)
  has_doubles <- !is.null(route$is_host) || !lacks_doubles(NULL, route)
  if (!has_doubles && !mask$name %in% product_names) {
    route <- host_route(no_doubles_reason)
  }
  if (mask$keeps && has_doubles) {
    route$keep <- like_unasked()
  }
  run_routine(mask, route)
}

run_routine <- function(mask, route) {
  call <- if (is.null(route$is_host)) routine_call(mask, route)
  value <- if (is.null(route$is_host)) unusual_arguments() else declined(route$reason)
  if (!is.null(call)) {
    value <- tryCatch(
      withCallingHandlers(warning = function(w) as_r_warning(w, mask$call), {
        if (prepare(route)) eval(call, mask$frame) else declined(in_main_memory)
      }),
      # R's own code then raises the error, in its words and with the user's call.
      ggmlvk_error_input = function(e) declined(conditionMessage(e)),
      ggmlvk_error = function(e) declined(leave_route(route, e))
    )
  }
  if (is.list(value) && inherits(value, "ggmlvk_declined")) {
    .Call(wrap__report_left_to_r, mask$name, value$reason)
    return(NULL)
  }
  .Call(wrap__report_as, mask$name, route$reason)
  list(value)
}

as_r_warning <- function(w, call) {
  warning(simpleWarning(conditionMessage(w), call))
  tryInvokeRestart("muffleWarning")
}

# The arguments that the mask was given, as the names that they have in its frame.
given_arguments <- function(mask) {
  names <- names(formals(mask$definition))
  is_given <- function(name) name == "..." || !eval(call("missing", as.name(name)), mask$frame)
  names <- if (is.null(mask$given)) names[vapply(names, is_given, NA)] else mask$given
  structure(lapply(names, as.name), names = replace(names, names == "...", ""))
}

# The call of the mask's routine, or NULL if that does not take all the arguments.
routine_call <- function(mask, route) {
  arguments <- given_arguments(mask)
  # The user's code runs here, where no handler of the package's is in the way.
  eval(as.call(c(list, arguments)), mask$frame)
  route[c("call", "caller", "has_stand_in")] <- list(mask$call, mask$caller, allows_stand_ins())
  routine <- routines[[mask$name]]
  call <- as.call(c(routine, list(route = route), arguments))
  tryCatch(match.call(routine, call, envir = mask$frame), error = function(e) NULL)
}

# The call of `f` with the mask's arguments, and the frame for it. It has the mask's name, so that a
# traceback does not print the whole function. The frame has the arguments, which may have that name
# too, then `f`, and then what the mask's caller sees, such as a function that a string names.
call_as_mask <- function(mask, f) {
  arguments <- given_arguments(mask)
  home <- list2env(structure(list(f), names = mask$name), parent = mask$caller)
  formals <- bare_formals(as.character(arguments))
  own_frame <- as.function(c(formals, as.call(list(environment))), home)
  list(
    as.call(c(as.name(mask$name), if (mask$name == "%*%") unname(arguments) else arguments)),
    eval(as.call(c(own_frame, arguments)), mask$frame)
  )
}

# The value of R's own function, whose errors name the arguments as the script gave them.
by_r <- function(mask) {
  given <- call_as_mask(mask, r_function(mask$name))
  run <- function() eval(given[[1L]], given[[2L]])
  withCallingHandlers(list(run()), error = function(e) {
    # Some errors of a primitive name the function that is running, which must be the script's.
    if (identical(e$call, body(run))) {
      stop(`[<-`(e, "call", list(if (mask$number > 1L) sys.call(mask$number - 1L))))
    }
    if (identical(as.list(e$call)[-1L], as.list(given[[1L]])[-1L])) {
      e$call <- `[[<-`(mask$call, 1L, e$call[[1L]])
      stop(e)
    }
  })
}

# R's primitives would name the mask's own call in their errors.
unusual_product <- function(mask, operands) {
  if (!any(vapply(operands, is.object, NA)) || any(vapply(operands, is.data.frame, NA))) by_r(mask)
}

# Resident matrices have their own methods, and so may other classes. The routine is needed only to
# keep a result that the method would fetch, and for the call that dist() stores.
with_s4_operands <- function(mask, operands) {
  if (needs_routine(mask, operands)) {
    operands <- lapply(operands, usable)
    # The routine must find the very matrices that the route uploads.
    names <- switch(mask$name, lm.fit = c("x", "y"), masked_operands[[mask$name]])
    list2env(Filter(is_resident, structure(operands, names = names)), mask$frame)
    route <- c(with_operands, list(operands = operands))
    route$keep <- if (mask$keeps) Find(is_resident, operands)
    found <- run_routine(mask, route)
    if (!is.null(found)) {
      return(found)
    }
  }
  if (mask$name %in% reclassing_names) {
    return(if (mask$keeps) reclassed(mask, operands[[1L]]))
  }
  if (isS4(mask$definition) || mask$name == "lm.fit") {
    return(NULL)
  }
  if (has_hidden_methods(mask, operands)) make_operands_plain(mask) else
    by_own_methods(mask, operands)
}

reclassed <- function(mask, x) {
  if (mask$name != "structure") {
    make_operands_plain(mask)
  } else if (is_resident(x) && "class" %in% eval(quote(...names()), mask$frame)) {
    make_operands_plain(mask)
    # The new class may be made from the resident matrix's.
    lapply(by_r(mask), own_plain)
  }
}

# Whether the package's generic might lead to another package's method, where the script would have
# found R's own function. Matrix adds its methods as it is loaded, even if it is not attached.
has_hidden_methods <- function(mask, operands) {
  !all(vapply(Filter(isS4, operands), is_resident, NA)) && !is.null(own_generic(mask$name)) &&
    !"package:ggmlvk" %in% search()
}

by_own_methods <- function(mask, operands) {
  name <- mask$name
  # These run none of the user's functions, so R's own code can start again to raise an error.
  can_repeat <- name %in% setdiff(names(routines), c("outer", "sweep", "as.matrix", "diag")) &&
    mask$keeps && all(vapply(Filter(isS4, operands), is_resident, NA))
  generic <- own_generic(name)
  if (is.null(generic) && !can_repeat) {
    return(NULL)
  }
  given <- call_as_mask(mask, if (is.null(generic)) r_function(name) else generic)
  value <- function() list(plain_if_small(eval(given[[1L]], given[[2L]])))
  if (!can_repeat) {
    return(value())
  }
  tryCatch(value(), ggmlvk_error_input = function(e) {
    make_operands_plain(mask)
    by_r(mask)
  })
}

make_operands_plain <- function(mask) {
  given <- intersect(masked_operands[[mask$name]], names(given_arguments(mask)))
  list2env(lapply(mget(given, mask$frame), own_plain), mask$frame)
  NULL
}

needs_routine <- function(mask, operands) {
  name <- mask$name
  is_mixed <- !all(vapply(operands, function(x) is.null(x) || is_resident(x), NA))
  is_fetched <- name %in% c("eigen", "svd", "La.svd") ||
    is_mixed && name %in% c(product_names, "solve", "backsolve", "forwardsolve")
  is_kept <- mask$keeps && is_fetched && highest_prec(operands) == "f64" && !is_small_work(operands)
  (is_kept || name %in% c("dist", "lm.fit")) && .Call(wrap__has_work, name, operands)
}

# The S4 generic that the package exports for this function of R's, or NULL.
own_generic <- function(name) {
  is_exported <- exists(name, .getNamespaceInfo(topenv(), "exports"), inherits = FALSE)
  generic <- if (is_exported) getExportedValue(topenv(), name)
  if (isS4(generic) && !is.primitive(generic)) generic
}
