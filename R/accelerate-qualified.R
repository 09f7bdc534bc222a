# The mask of `::`, for the few functions that must be served by their full names too: the adapters
# of the packages that the script has named, and those in `needs_plain`.

#' @include accelerate-disguise.R
NULL

qualifier <- compiler::compile(
  quote(function(pkg, name) .Call(routine, substitute(pkg), substitute(name), known)),
  baseenv(), list(optimize = 3L, suppressAll = TRUE)
)

# Binds `::` in `env`, if anything needs that. Adapters get masks in this `mode`, and the functions
# with the names in `plain` get copies.
mask_qualified <- function(env, mode, plain = NULL) {
  packages <- state$masks$packages
  names <- c(adapted_in(packages), plain)
  if (!length(names)) {
    return()
  }
  routine <- .External(C_qualified_routine) # nolint: object_usage_linter. `qualifier` uses it.
  # For each name, every function that it has meant, followed by what is given for that.
  known <- list2env(sapply(names, function(name) list(), simplify = FALSE), parent = emptyenv())
  known$`::` <- function(f, name) {
    is_served <- isTRUE(adapter_of(f, name)$package %in% packages)
    copy <- if (is_served) accelerated(f, name, mode) else with_plain_arguments(f, name)
    known[[name]] <- c(known[[name]], f, copy)
    copy
  }
  env$`::` <- eval(qualifier)
}
