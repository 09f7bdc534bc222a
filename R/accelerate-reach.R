# Finds the functions from which a call can lead to a masked one.

is_defined_in <- function(f, namespace) is.function(f) && identical(environment(f), namespace)

is_generic_of <- function(f, namespace) {
  inherits(f, "standardGeneric") && f@package == environmentName(namespace)
}

s4_methods <- function(generic) as.list(environment(generic)$.MTable, all.names = TRUE)

# Where a method's arguments differ from its generic's, its body holds the function as written.
is_wrapped <- function(method) {
  opening <- if (is.call(body(method))) as.list(body(method))[2L][[1L]]
  identical(as.list(opening)[2L], list(quote(.local))) && is.function(opening[[3L]])
}

as_written <- function(method) if (is_wrapped(method)) body(method)[[c(2L, 3L)]] else method

# The names that `f` calls or passes on, less most of those that are its own variables or fields.
names_in <- function(f) {
  code <- as.call(c(quote(c), formals(f), body(f)))
  all <- all.names(code)
  after <- function(name, steps) all[base::which(all == name) + steps]
  fields <- c(after("$", 2L), after("::", 2L))
  own <- intersect(c(names(formals(f)), after("<-", 1L), after("for", 1L), fields), all)
  count <- function(names) tabulate(match(names, own), length(own))
  c(setdiff(all, own[count(all) == count(all.vars(code, unique = FALSE))]), models_quoted(all))
}

# aov() and manova() put `stats::lm` and `stats::aov` into a call that they then evaluate. This
# gives such functions, from all the `names` in a function's code.
models_quoted <- function(names) {
  at <- base::which(names == "quote")
  intersect(names[at[names[at + 1L] %in% "::" & names[at + 2L] %in% "stats"] + 3L], c("lm", "aov"))
}

# The names that the namespace's function `name` uses. A generic uses its methods among `own`.
names_used <- function(name, namespace, own) {
  f <- namespace[[name]]
  if (is_generic_of(f, namespace)) {
    return(unique(unlist(lapply(lapply(s4_methods(f), as_written), names_in))))
  }
  used <- if (!isS4(f) && is_defined_in(f, namespace)) names_in(f)
  c(used, if ("UseMethod" %in% used) own[startsWith(own, paste0(name, "."))])
}

# A function that tells whether the namespace's function of some name can lead to one of `targets`.
# It loads no more of the namespace than it has to.
reach_test <- function(namespace, targets) {
  own <- names(namespace)
  uses <- new.env(parent = emptyenv())
  barren <- character()
  function(name) {
    seen <- fresh <- setdiff(intersect(name, own), barren)
    while (length(fresh)) {
      for (name in setdiff(fresh, names(uses))) assign(name, names_used(name, namespace, own), uses)
      used <- unique(unlist(mget(fresh, uses), use.names = FALSE))
      if (any(used %in% targets)) {
        return(TRUE)
      }
      fresh <- setdiff(intersect(used, own), c(seen, barren))
      seen <- c(seen, fresh)
    }
    barren <<- c(barren, seen)
    FALSE
  }
}

# The names of the functions in each of R's namespaces that lead to a masked one. A function that
# has its own operation needs no other copy.
reaching_in_r <- function() {
  targets <- c(names(declared(function(op) op$leads)), "C_Cdqrls")
  found <- list()
  for (package in c("base", "stats")) {
    namespace <- asNamespace(package)
    covered <- unlist(lapply(declared(function(op) length(op$args)), `[`, c("name", "default")))
    is_function <- function(name) is_defined_in(namespace[[name]], namespace)
    names <- Filter(is_function, setdiff(names(namespace), covered))
    reaches <- reach_test(namespace, c(targets, unlist(found)))
    found[[package]] <- Filter(reaches, sort(names, method = "radix"))
  }
  found
}
