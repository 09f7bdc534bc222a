# The table of operations. Each is declared once, beside its help, and has its plan in
# src/rust/bindings/src/ops/. Masks, methods, the self-test and the manual's tables come from here.

#' @include matrix-class.R
NULL

operations <- new.env(parent = emptyenv())

# Declares an operation for the function `name`, such as "base::chol".
#
# - `args` are the arguments that it understands. R's own code gets a call with any other.
# - `operands` are those that may be resident, in the order in which R's function evaluates them.
# - `default` names the method that does the work, if R's function is an S3 generic.
# - `methods` for resident operands are made as "S3" or "S4" ones, or the package has its "own".
# - A matrix result is resident if `stays(are_resident)`, which is `all` or `any`.
# - If it `spills`, work that does not fit runs on the host whoever chose the devices.
# - If it `leads`, the functions that call it are accelerated too.
# - One that runs `on_threads` has no device code. It may need a `proof`: see passes_proof().
# - One with device code may have the threads take a mask's plain operands. `for_plain` then has the
#   fields that differ there.
# - A mask may `glance` at its first operand, and go on with R's own code if that has no "class",
#   or also a short "length".
# - If R's function `is_quick` on small data, a loop of such calls does without its mask: see
#   follow().
# - `checks` are for the self-test, by the family of kernels: see checks_of().
# - `left_to_r` has a phrase for each kind of valid call that R's own code gets: see ops-manual.R.
# - An `adapter` is for another package's function: see declare_adapter().
#
# The rest are functions, all optional. They name what they need of the call's arguments, the parts
# of its result and the `job`.
# - `first` sees a mask's job before anything else does, and says whether it has given it its value.
# - `convert` turns what users may give beside a resident matrix into operands, in the job.
# - `marks` gives the output's attributes. With several outputs, it is a list of such functions.
# - `run` takes the place of start_job() or start_on_threads(). It may give declined(), or the
#   value.
# - `value` puts the outputs and parts together.
# - `errors` raise base R's errors for a resident matrix, by their names in the plan's file.
# - `shown` gives the arguments that layers see.
#
# `after_host(value, call, frame)` mends a value from base R, for the user's call in that frame.
declare_op <- function(name, args = operands, operands = args[1L], default = NULL, methods = "S4",
                       stays = function(are_resident) FALSE, spills = FALSE, leads = TRUE,
                       on_threads = FALSE, proof = NULL, checks = NULL, convert = NULL,
                       marks = NULL, run = NULL, value = NULL, errors = NULL, after_host = NULL,
                       shown = NULL, adapter = NULL, glance = NULL, left_to_r = NULL,
                       for_plain = NULL, first = NULL, is_quick = FALSE) {
  op <- as.list(environment())
  op$package <- sub("::.*", "", name)
  op$name <- sub(".*::", "", name)
  op$place <- length(operations)
  # Other packages' names may be R's, or each other's.
  op$key <- if (is.null(adapter)) op$name else name
  op$shown_name <- sub("^[.]", "", op$key)
  if (!is.null(for_plain)) {
    op$for_plain <- replace(op, c("on_threads", names(for_plain)), c(TRUE, for_plain))
  }
  operations[[op$key]] <- op
  if ("S3" %in% methods) {
    method <- new_method(op, formals(r_function(op, worker = TRUE)), quote(NextMethod()))
    assign(paste0(op$name, ".ggmlvk_matrix"), method, topenv())
  }
  if ("S4" %in% methods) {
    set_methods(op)
  }
}

# Declares an operation that has only the host's threads. See declare_op() for the rest.
declare_threaded <- function(name, args, ..., methods = NULL, glance = "length") {
  declare_op(name, args, ..., methods = methods, glance = glance, leads = FALSE, on_threads = TRUE)
}

is_adapter <- function(op) !is.null(op$adapter)

# Whether it runs on a device for resident matrices only.
is_for_resident <- function(op) {
  !length(op$args) || op$on_threads && is.null(op$for_plain) && identical(op$methods, "own")
}

# The operations of which `keep(op)` holds, in the order of their declarations.
declared <- function(keep = function(op) TRUE) {
  all <- as.list(operations, all.names = TRUE)
  Filter(keep, all[order(vapply(all, `[[`, 0L, "place"))])
}

# R's own function, or the one that is its `worker`.
r_function <- function(op, worker = FALSE) {
  name <- if (worker && !is.null(op$default)) op$default else op$name
  # The namespace of stats sees base R too.
  home <- if (op$package == "base") "stats" else op$package
  get(name, if (home == "ggmlvk") topenv() else asNamespace(home))
}

# Formal arguments with these `names` and no defaults.
formals_named <- function(names) `names<-`(rep(as.list(formals(identity)), length(names)), names)

# The arguments of a call that passes these `names` on.
passed_on <- function(names) `names<-`(lapply(names, as.name), replace(names, names == "...", ""))

# What the native code has to know of a function with these argument `names` that offers it calls.
# The `mode` of a mask is "plain", "resident" or "inner", and anything else is a "method". If it
# `goes_on`, it has R's own code for a call that gets no value. See caller.rs for the rest.
new_caller <- function(op, names, mode = "method", goes_on = mode != "method") {
  operands <- lapply(if (is_adapter(op)) op$adapter$leading else op$operands, as.name)
  if (identical(op$operands, "...")) operands <- quote(list(...))
  list(
    name = op$key, mode = mode, operands = if (!op$on_threads || !is.null(op$methods)) operands,
    others = lapply(setdiff(names, op$args), as.name), dispatches = goes_on && !is.null(op$default),
    hides_generic = FALSE, hooks = NULL, short = op$adapter$short, watch = NULL,
    glance = match(op$glance, c("class", "length")), goes_on = goes_on, names = names,
    missing = as.call(c(quote(c), lapply(lapply(names, as.name), function(x) call("missing", x))))
  )
}

# A method with these `formals`. `otherwise` is its code for a call that R's own method must take.
new_method <- function(op, formals, otherwise = NULL) {
  caller <- new_caller(op, names(formals), goes_on = !is.null(otherwise))
  formals[] <- lapply(formals, function(value) if (is.language(value)) substitute() else value)
  given <- intersect(op$operands, names(formals))
  are_resident <- lapply(lapply(given, as.name), function(x) {
    bquote(if (!missing(.(x)) && !is.null(.(x))) is.object(.(x)))
  })
  as.function(envir = topenv(), c(formals, bquote(splice = TRUE, {
    if (state$bare) keep_pace()
    job <- .External2(C_offer, .(caller), state$bare)
    if (is.list(job)) {
      small_value(operations[[.(op$name)]], job, c(..(are_resident)), sys.call(), parent.frame())
    } else if (!is.environment(job)) {
      job
    } else if (serve(job)) {
      .Call(wrap__job_end, job)
    } else {
      .(otherwise)
    }
  })))
}

# The classes of the operands that get an operation's S4 methods.
signatures_of <- function(op) {
  if (length(op$operands) == 1L) {
    return(list("ggmlvk_matrix"))
  }
  # Matrix has methods for its own classes beside a plain matrix, which S4 would prefer.
  with_matrix <- switch(op$name, solve = 1L, `%*%` = , crossprod = , tcrossprod = 1:2)
  c(resident_signatures, signatures_with_matrix[with_matrix])
}

set_methods <- function(op) {
  if (!is.primitive(r_function(op)) && !methods::isGeneric(op$name, topenv())) {
    setGeneric(op$name, where = topenv())
  }
  method <- new_method(op, formals(methods::getGeneric(op$name, where = topenv())))
  for (signature in signatures_of(op)) {
    setMethod(op$name, signature, method, topenv())
  }
}

# Checks of the calls in `...`, named by their code. A result may be off by some `roundoffs` of its
# largest cell, or if `by_cell` of each cell, but never by fewer than those of `floor`. Unless the
# matrices are `resident`, only product() runs on the device. Their names are selftest_data()'s.
checks_of <- function(..., roundoffs = 0, by_cell = FALSE, floor = 0, resident = TRUE) {
  calls <- as.list(substitute(list(...)))[-1L]
  settings <- list(roundoffs = roundoffs, by_cell = by_cell, floor = floor, resident = resident)
  checks <- lapply(calls, function(call) c(list(call = call), settings))
  structure(checks, names = vapply(calls, deparse1, ""))
}

# What NAMESPACE needs for the methods that declare_op() makes.
method_directives <- function() {
  with_methods <- function(kind) names(declared(function(op) kind %in% op$methods))
  c(
    sprintf("S3method(%s, ggmlvk_matrix)", with_methods("S3")),
    sprintf("exportMethods(\"%s\")", with_methods("S4"))
  )
}

#' @evalNamespace method_directives()
NULL

# The help page's aliases for the methods of the operations in `...`.
method_aliases <- function(...) {
  aliases <- lapply(mget(c(...), operations), function(op) {
    classes <- vapply(signatures_of(op), paste, "", collapse = ",")
    c(
      if ("S3" %in% op$methods) paste0(op$name, ".ggmlvk_matrix"),
      if ("S4" %in% op$methods) paste0(op$name, ",", classes, "-method"),
      if ("S4" %in% op$methods && op$name != "%*%") op$name
    )
  })
  sprintf("\\alias{%s}", gsub("%", "\\%", unlist(aliases), fixed = TRUE))
}
