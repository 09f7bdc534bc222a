# Binds masks and copies so that they follow their originals, and cost a loop next to nothing.

# The lookups after which a binding is reconsidered: usually, and once a mask is back from a rest.
usual_lookups <- 1000L
lookups_after_rest <- 16L

# Binds `name` in `env` to `adapt(f, name, watch = )` for the `f` that it means in `home` at the
# time. So a function that is traced or replaced there takes its copy's place at once.
#
# Looking for that takes time. So a mask that is called often gets a plain binding, and looks for
# itself as long as its `watch` has what is `known`. One that `may_rest()` is of a function so quick
# that even this would slow a loop. It has no binding at all while a loop gives it only small calls.
follow <- function(name, env, home, adapt) {
  force(adapt)
  routine <- .External(C_copy_routine) # nolint: object_usage_linter. `lookup` uses it.
  watch <- window <- NULL
  bind <- function(is_settled) {
    if (exists(name, env, inherits = FALSE)) rm(list = name, envir = env)
    if (is_settled) assign(name, known[[4L]], env) else makeActiveBinding(name, eval(lookup), env)
    lockBinding(name, env)
  }
  renew <- function() {
    f <- home[[name]]
    watch <<- saved_as(.BaseNamespaceEnv)
    known[3:4] <<- list(f, if (is.function(f)) adapt(f, name, watch = watch) else f)
    known[[4L]]
  }
  unsettle <- function() {
    watch$known <- NULL
    bind(FALSE)
  }
  wake <- function() {
    window <<- new_window(lookups_after_rest)
    bind(FALSE)
  }
  # Returns the number of lookups until it is called again.
  settle <- function() {
    if (is.null(watch$may_rest)) {
      return(usual_lookups)
    }
    if (!watch$may_rest()) {
      list2env(list(known = known, unsettle = unsettle), watch)
      bind(TRUE)
    } else if (is_hot(window)) {
      rm(list = name, envir = env)
      rest_until_woken(wake)
      return(lookups_after_rest)
    }
    window <<- new_window(usual_lookups)
    usual_lookups
  }
  calls <- list(as.call(list(renew)), as.call(list(settle)))
  known <- c(list(as.name(name), home, NULL, NULL), calls, list(usual_lookups + 0L))
  bind(FALSE)
}

# Every call of a copy runs this function first.
lookup <- compiler::compile(
  quote(function(...) .Call(routine, known)), baseenv(), list(optimize = 3L, suppressAll = TRUE)
)
