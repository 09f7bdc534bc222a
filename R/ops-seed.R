# Puts the random numbers back, for a call that has drawn some and then goes to R's own code.

restore_seed <- function(seed) {
  if (!is.null(seed) && !identical(seed, globalenv()$.Random.seed)) {
    list2env(list(.Random.seed = seed), globalenv())
  }
}

# Whether `.Random.seed` is the generator's whole state. Box-Muller keeps one draw outside it, and a
# user's own generator may keep anything.
can_restore_seed <- function() !any(RNGkind() %in% c("Box-Muller", "user-supplied"))

unrestorable_generators <- "Box-Muller, or a user-supplied generator"
