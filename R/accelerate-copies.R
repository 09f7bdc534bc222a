# Makes private copies of functions that only call the masked ones, such as lm() and prcomp().
#
# A copy is the installed function with another environment: a *twin* of its namespace, in which the
# masks and the other copies come first. No loaded code is changed.

# The functions of R itself that are copied.
copied_from_r <- list(
  base = c("det", "qr.solve", "%o%"),
  stats = c(
    "lm", "lm.fit", "lm.wfit", ".lm.fit", "glm", "glm.fit", "prcomp", "prcomp.default",
    "prcomp.formula", "princomp", "princomp.default", "princomp.formula", "cmdscale", "mahalanobis",
    "cov.wt", "cancor"
  )
)

# The twins of R's namespaces and of `packages`, by name. Each has the `env` and the names `copied`.
make_twins <- function(packages) {
  twins <- list()
  for (package in union(names(copied_from_r), packages)) {
    twins[[package]] <- new_twin(asNamespace(package), copied_from_r[[package]], twins)
  }
  twins
}

# Binds `name` in `env` to `make(name)`, which is evaluated when it is first used.
bind_lazily <- function(env, name, make) {
  force(name)
  force(make)
  delayedAssign(name, make(name), assign.env = env)
}

# What the code in `namespace` means by `name`, short of the search path.
as_seen_from <- function(namespace, name) {
  for (env in list(namespace, parent.env(namespace), baseenv(), asNamespace("stats"))) {
    if (!identical(env, globalenv()) && exists(name, env, inherits = FALSE)) {
      return(env[[name]])
    }
  }
}

# With no names to be `copied`, it copies what can reach a mask, or a copy in an `earlier` twin.
new_twin <- function(namespace, copied, earlier) {
  env <- new.env(parent = namespace)
  for (name in intersect(names(routines), names(masked_operands))) {
    bind_lazily(env, name, function(name) {
      f <- as_seen_from(namespace, name)
      if (is_maskable(f, name)) new_mask(f, name, "inner") else f
    })
  }
  lapply(earlier, function(twin) {
    lapply(twin$copied, bind_lazily, env = env, make = function(name) {
      f <- as_seen_from(namespace, name)
      if (identical(f, parent.env(twin$env)[[name]])) twin$env[[name]] else f
    })
  })
  if (is.null(copied)) {
    copied <- functions_reaching(namespace, names(env))
  }
  lapply(copied, bind_lazily, env = env, make = function(name) {
    f <- namespace[[name]]
    if (isS4(f)) generic_copied_into(env, f) else copy_into(env, f)
  })
  if (!isBaseNamespace(namespace)) {
    # R then saves the twin as it saves the namespace, by name. So a formula or a function in a
    # fitted model opens where this package is missing.
    env$.__NAMESPACE__. <- namespace$.__NAMESPACE__. # nolint: object_name_linter.
    env$.packageName <- namespace$.packageName # nolint: object_name_linter.
    makeActiveBinding(".__S3MethodsTable__.", method_table_of(env, copied), env)
  }
  list(env = env, copied = copied)
}

is_defined_in <- function(f, namespace) is.function(f) && identical(environment(f), namespace)

s4_methods <- function(generic) as.list(environment(generic)$.MTable, all.names = TRUE)

# Where a method's arguments differ from its generic's, its body holds the function as written.
is_wrapped <- function(method) {
  opening <- if (is.call(body(method))) as.list(body(method))[2L][[1L]]
  identical(as.list(opening)[2L], list(quote(.local))) && is.function(opening[[3L]])
}

as_written <- function(method) if (is_wrapped(method)) body(method)[[c(2L, 3L)]] else method

# The names of the namespace's own functions from which a call can lead to one of `targets`.
functions_reaching <- function(namespace, targets) {
  is_own <- function(f) {
    if (!isS4(f)) is_defined_in(f, namespace) else
      inherits(f, "standardGeneric") && f@package == environmentName(namespace)
  }
  own <- Filter(is_own, as.list(namespace, all.names = TRUE))
  names_in <- function(f) all.names(as.call(c(quote(c), formals(f), body(f))))
  uses <- Map(function(f, name) {
    parts <- if (isS4(f)) lapply(s4_methods(f), as_written) else list(f)
    used <- unique(unlist(lapply(parts, names_in)))
    methods <- if ("UseMethod" %in% used) names(own)[startsWith(names(own), paste0(name, "."))]
    c(used, methods)
  }, own, names(own))
  reaching <- character()
  targets <- setdiff(targets, names(own))
  while (length(targets)) {
    targets <- setdiff(names(Filter(function(used) any(used %in% targets), uses)), reaching)
    reaching <- c(reaching, targets)
  }
  reaching
}

# A function that gives the S3 methods registered with the twin's namespace, with the `copied` ones
# in place of their originals. Packages that load later may register more.
method_table_of <- function(env, copied) {
  registered <- parent.env(env)$.__S3MethodsTable__.
  table <- new.env(parent = baseenv())
  count <- 0L
  function() {
    if (length(registered) != count) {
      count <<- length(registered)
      lapply(setdiff(names(registered), names(table)), bind_lazily, env = table, function(name) {
        is_copied <- name %in% copied && identical(registered[[name]], parent.env(env)[[name]])
        if (is_copied) env[[name]] else registered[[name]]
      })
    }
    table
  }
}

copy_into <- function(env, f) {
  used <- all.names(body(f))
  bind_imports(env, unique(used))
  if (isBaseNamespace(parent.env(env))) {
    # R sends this twin whole to another process, which may lack the package to make a mask there.
    mget(intersect(used, intersect(names(env), names(masked_operands))), env)
  }
  inlined <- Filter(function(name) is.primitive(r_function(name)), product_names)
  if (!any(c(inlined, "C_Cdqrls") %in% used)) {
    return(`attributes<-`(.External(C_rehoused, f, env), attributes(f)))
  }
  # Byte code calls R's primitives directly, so this copy starts from the source.
  environment(f) <- env
  if ("C_Cdqrls" %in% used) {
    body(f) <- rewritten(body(f), ".Call", offering_fit)
  }
  f
}

# A copy of an S4 `generic` whose tables have copies of the methods from the twin's namespace.
generic_copied_into <- function(env, generic) {
  known <- s4_methods(generic)
  copies <- lapply(known, function(method) {
    if (!is_defined_in(method, parent.env(env))) {
      return(method)
    }
    copy <- copy_into(env, method@.Data)
    if (is_wrapped(method)) {
      body(copy)[[c(2L, 3L)]] <- copy_into(env, as_written(method))
    }
    asS4(`attributes<-`(copy, attributes(method)), TRUE, FALSE)
  })
  # The step below finds these in the copy's environment.
  tables <- list2env(as.list(environment(generic), all.names = TRUE), parent = env)
  list2env(envir = tables, list(
    .MTable = list2env(copies), .AllMTable = list2env(copies), .original = generic,
    .is_outdated = function() !identical(s4_methods(generic), known)
  ))
  # The copy knows of no method that is defined later.
  step <- quote(if (.is_outdated()) return(eval.parent(`[[<-`(sys.call(), 1L, .original))))
  with_first_step(generic, step, home = tables)
}

# R's compiler refuses a call of an import that it does not find right behind the twin `env`.
bind_imports <- function(env, used) {
  namespace <- parent.env(env)
  is_in <- function(home) vapply(used, exists, NA, envir = home, inherits = FALSE)
  if (!isBaseNamespace(namespace)) {
    imports <- parent.env(namespace)
    list2env(mget(used[is_in(imports) & !is_in(namespace) & !is_in(env)], imports), env)
  }
}

# `code` with `change(call)` in place of each call of `name`, outside the functions that it defines.
rewritten <- function(code, name, change) {
  if (!is.call(code) || identical(code[[1L]], quote(`function`)) || !name %in% all.names(code)) {
    return(code)
  }
  if (identical(code[[1L]], as.name(name))) {
    return(change(code))
  }
  for (i in seq_along(code)) {
    if (is.call(code[[i]])) code[[i]] <- rewritten(code[[i]], name, change)
  }
  code
}

offered_fit <- function(x, y, tol) accelerated("lm.fit", "inner", list(x, y))

# The heavy step of R's linear models is a routine in C, whose arguments begin with `x`, `y`, `tol`.
offering_fit <- function(call) {
  if (!identical(call[[2L]], quote(C_Cdqrls))) {
    return(call)
  }
  given <- as.list(call[3:5])
  if (all(vapply(given, is.name, NA))) {
    may_gain <- may_gain_call("lm.fit", "inner", given[1:2])
    return(bquote(splice = TRUE, {
      if (.(may_gain) && !is.null(.fit <- .(own_name("offered_fit"))(..(given)))) .fit[[1L]] else
        .(call)
    }))
  }
  # Each argument is computed once, and the large one is not kept.
  names <- lapply(c(".x", ".y", ".tol"), as.name)
  call[3:5] <- names
  bquote(splice = TRUE, {
    ..(Map(function(name, value) call("<-", name, value), names, given))
    .fit <- .(offering_fit(call))
    .x <- NULL
    .fit
  })
}
