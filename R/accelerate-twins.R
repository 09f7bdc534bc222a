# Copies the functions that lead to masked ones, such as lm() and prcomp().
#
# Such a copy runs the original's code below a *twin* of its namespace, in which the masks and the
# other copies come first. No loaded code is changed.

#' @include accelerate-disguise.R
NULL

# A fitted model is all plain, whatever its data.
twin_shell <- new_shell(parts = c("hooks", "twin"), quote({
  `parent.env<-`(environment(), twin)
  if (!is.null(hooks$.to_plain) && !is.null(hooks$.state$has_matrices)) {
    on.exit(if (is.list(returnValue()) && .Call(hooks$.holds_resident, returnValue())) {
      return(hooks$.to_plain(returnValue()))
    })
  }
  expression(code)
}))

# What the script or a twin gets for the function `f` that it knows as `name`: a mask in this
# `mode`, a copy, or `f` itself.
accelerated <- function(f, name, mode = "inner", watch = NULL) {
  if (is.null(state$masks) || isS4(f) && !inherits(f, "standardGeneric")) {
    return(f)
  }
  op <- if (name %in% state$masks$names) operations[[name]]
  if (is.null(op) || !is_maskable(f, op)) op <- adapter_of(f, name)
  copy <- copy_of(f, name)
  if (is.null(op)) with_plain_arguments(copy, name) else new_mask(copy, op, mode, watch)
}

# The twin of the namespace that has `f` under this `name`, or NULL unless that is accelerated.
twin_for <- function(f, name) {
  namespace <- if (isS4(f)) .getNamespace(f@package) else environment(f)
  if (!isNamespace(namespace) || !identical(f, namespace[[name]])) {
    return(NULL)
  }
  # Matrix has R's det() in its own namespace, so that it finds Matrix's methods.
  is_borrowed <- name %in% leading_to_masks$base &&
    identical(f, baseenv()[[name]], ignore.environment = TRUE)
  if (is_borrowed || environmentName(namespace) %in% state$masks$packages) twin_of(namespace)
}

# The copy of `f` below its twin, or `f` if it needs none.
copy_of <- function(f, name) {
  twin <- twin_for(f, name)
  if (is.null(twin) || !twin$.reaches(name)) {
    return(f)
  }
  if (!identical(twin$.copies[[name]], f)) {
    twin$.copies[[name]] <- if (isS4(f)) generic_below(twin, f) else copy_below(twin, f)
  }
  twin$.copies[[name]]
}

twin_of <- function(namespace) {
  package <- environmentName(namespace)
  if (is.null(state$masks$twins[[package]])) {
    state$masks$twins[[package]] <- new_twin(namespace, package)
  }
  state$masks$twins[[package]]
}

new_twin <- function(namespace, package) {
  twin <- saved_as(namespace)
  twin$.copies <- new.env(parent = emptyenv())
  from_r <- c(state$masks$names, unlist(leading_to_masks, use.names = FALSE))
  known <- leading_to_masks[[package]]
  if (is.null(known)) {
    others <- setdiff(state$masks$packages, c("base", "stats", package))
    others <- unlist(lapply(others, getNamespaceExports))
    plain <- names(state$masks$plain)
    leading <- setdiff(from_r, names(declared(function(op) !op$leads)))
    # A name that the package gives another meaning leads nowhere by itself.
    is_own <- function(name) is_defined_in(namespace[[name]], namespace)
    adapted <- adapted_within(namespace)
    targets <- c(Filter(Negate(is_own), c(leading, plain, others)), adapted)
    twin$.reaches <- reach_test(namespace, targets)
    from_r <- c(from_r, plain, others, adapted)
    mask_qualified(twin, accelerated)
  } else {
    twin$.reaches <- function(name) name %in% known
  }
  bind_in_twin(twin, setdiff(from_r, names(declared(function(op) is.null(op$args)))))
  if (package == "stats") {
    twin$C_Cdqrls <- c(fit_routine(), list(namespace$C_Cdqrls))[[1L]] # nolint: object_name_linter.
  }
  makeActiveBinding(".__S3MethodsTable__.", method_table_of(namespace), twin)
  twin
}

# The names of the functions with adapters that a `namespace` has or imports.
adapted_within <- function(namespace) {
  is_adapted <- function(name) {
    home <- if (exists(name, namespace, inherits = FALSE)) namespace else parent.env(namespace)
    !is.null(adapter_of(home[[name]], name))
  }
  Filter(is_adapted, adapted_in(loadedNamespaces()))
}

# Binds each of the `names` in a twin that its namespace has, imports or finds in base R.
bind_in_twin <- function(twin, names) {
  namespace <- parent.env(twin)
  for (home in c(namespace, if (!isBaseNamespace(namespace)) c(parent.env(namespace), baseenv()))) {
    names <- names[!names %in% names(twin)]
    for (name in unique(names[vapply(names, exists, NA, envir = home, inherits = FALSE)])) {
      follow(name, twin, home, accelerated)
    }
  }
}

# A function that gives the S3 methods that are registered with a namespace, with copies in place of
# their originals. Packages that load later may register more.
method_table_of <- function(namespace) {
  registered <- namespace$.__S3MethodsTable__.
  table <- new.env(parent = baseenv())
  function() {
    if (length(registered) != length(table)) {
      rm(list = setdiff(names(table), names(registered)), envir = table)
      lapply(setdiff(names(registered), names(table)), follow, table, registered, accelerated)
    }
    table
  }
}

copy_below <- function(twin, f, code = code_of(f), home = twin) {
  used <- names_in(f)
  namespace <- parent.env(twin)
  bind_in_twin(twin, Filter(twin$.reaches, used))
  if (environmentName(namespace) == "stats" && length(models_quoted(all.names(body(f))))) {
    home <- saved_as(namespace, twin)
    home$eval <- eval_with_copies(twin)
  }
  is_inlined <- function(name) name %in% used && is.primitive(baseenv()[[name]])
  if (typeof(code) == "bytecode" && any(vapply(names(primitive_shells), is_inlined, NA))) {
    # R's compiler refuses a call of an import that it does not find right behind the twin.
    bind_in_twin(twin, setdiff(intersect(used, names(parent.env(namespace))), names(namespace)))
    turns <- saved_as(namespace)
    turns$.needs_source <- source_test()
    code <- bquote(
      if (!is.null(.(turns)$.needs_source) && .(turns)$.needs_source()) .(body(f)) else .(code)
    )
  }
  disguise(f, twin_shell, hooks = shell_hooks(), twin = home, code = code)
}

# An eval() for which a call of `stats::lm` or `stats::aov` means the copy in the `twin`.
eval_with_copies <- function(twin) {
  function(expr, envir = parent.frame(), ...) {
    written <- if (is.call(expr)) expr[[1L]]
    name <- models_quoted(c("quote", all.names(written)))
    if (!length(name)) {
      return(eval(expr, envir, ...))
    }
    expr[[1L]] <- twin[[name]]
    withCallingHandlers(eval(expr, envir, ...), error = function(e) {
      if (identical(e$call, expr)) stop(`[[<-`(e, "call", `[[<-`(expr, 1L, written)))
    })
  }
}

# Byte code calls `%*%` directly, so a mask sees only the calls that R interprets, which is slower.
# This makes the function that chooses for each call of a copy. It takes the source after any large
# work, and otherwise at ever longer intervals. A preloaded library sees all products anyway.
source_test <- function() {
  calls <- 0
  jobs <- state$jobs
  function() {
    calls <<- calls + 1
    has_worked <- jobs != (jobs <<- state$jobs)
    !state$preloaded &&
      (has_worked || log2(calls) %% 1 == 0 || !is.null(getOption("ggmlvk.device")))
  }
}

# A copy of an S4 `generic` that dispatches on tables with copies of its package's methods.
generic_below <- function(twin, generic) {
  known <- s4_methods(generic)
  # callNextMethod() looks for the generic from the method's frame.
  home <- saved_as(parent.env(twin), twin)
  copies <- lapply(known, function(method) {
    if (!is_defined_in(method, parent.env(twin))) {
      return(method)
    }
    code <- code_of(method)
    if (is_wrapped(method)) {
      code <- body(method)
      code[[c(2L, 3L)]] <- copy_below(twin, as_written(method), home = home)
    }
    copy_below(twin, method, code = code, home = home)
  })
  tables <- list2env(as.list(environment(generic), all.names = TRUE), parent = twin)
  list2env(list(.MTable = list2env(copies), .AllMTable = list2env(copies)), tables)
  own <- saved_as(parent.env(twin))
  own$.generic <- home[[generic@generic]] <- `environment<-`(generic, tables)
  # The copies know of no method that is defined later.
  own$.is_current <- function() identical(s4_methods(generic), known)
  disguise(generic, bare_shell, code = bquote(
    if (is.null(.(own)$.generic) || !.(own)$.is_current()) .(code_of(generic)) else
      standardGeneric(.(generic@generic), .(own)$.generic)
  ))
}

plain_throughout <- function(x) {
  if (is_resident(x)) {
    return(own_plain(x))
  }
  if (!.Call(wrap__holds_resident, x)) {
    return(x)
  }
  marks <- attributes(x)
  # attributes() spells out a data frame's automatic row names.
  if (is.data.frame(x)) marks$row.names <- .row_names_info(x, 0L)
  `attributes<-`(lapply(unclass(x), plain_throughout), marks)
}
