# The mask of `::`, for the few functions that must be served by their full names too: the adapters
# of the packages that the script has named, and those in `needs_plain`.

#' @include accelerate-disguise.R
NULL

# Making a function is the quickest way to give native code a frame.
qualifier <- new_shell(
  quote(function(pkg, name) .Call(routine, function() NULL, known)), c("routine", "known")
)

# Binds `::` in `env`, if anything needs that. A function with an adapter gets the mask that
# `adapt(f, name)` makes, and those with the names in `plain` get copies.
mask_qualified <- function(env, adapt, plain = NULL) {
  packages <- state$masks$packages
  names <- c(adapted_in(packages), plain)
  if (!length(names)) {
    return()
  }
  # For each name, every function that it has meant, followed by what is given for that. Under
  # `::` is the function that adds such a pair.
  known <- list2env(sapply(names, function(name) list(), simplify = FALSE), parent = emptyenv())
  known$`::` <- function(f, name) {
    is_served <- isTRUE(adapter_of(f, name)$package %in% packages)
    copy <- if (is_served) adapt(f, name) else with_plain_arguments(f, name)
    known[[name]] <- c(known[[name]], f, copy)
    copy
  }
  parts <- list(routine = .External(C_qualified_routine), known = known)
  env$`::` <- eval(unserialize(qualifier, function(name) parts[[name]]), baseenv())
}
