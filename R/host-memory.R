# Turns a lack of memory on the host into a classed error, before an allocation where the system
# tells its room, and otherwise when R's allocation fails.

# Evaluates `value`, which needs about this many doubles on the host.
with_host_room <- function(cells, value, what = "The result") {
  if (cells >= large_result) {
    check_host_room(cells, what)
  }
  allocating(value)
}

# Evaluates `value`, in which R may fail to allocate.
allocating <- function(value) withCallingHandlers(value, error = reclass_allocation_error)

reclass_allocation_error <- function(e) {
  if (is_allocation_error(e)) {
    abort(
      "memory", "The host has no room: ", conditionMessage(e), ".\n",
      "Work in smaller parts, or remove other objects first."
    )
  }
}

# R gives these errors no class, so they are known by their text, in the user's language.
is_allocation_error <- function(e) {
  if (!inherits(e, "simpleError") || inherits(e, "ggmlvk_error")) {
    return(FALSE)
  }
  pieces <- strsplit(gettext(allocation_errors, domain = "R"), "%[0-9.$]*[a-z]")
  has_all <- function(pieces) all(vapply(pieces, grepl, NA, conditionMessage(e)[1L], fixed = TRUE))
  any(vapply(pieces, has_all, NA))
}

allocation_errors <- c(
  "cannot allocate vector of size %0.1f Gb",
  "cannot allocate vector of size %0.1f Mb",
  "cannot allocate vector of size %0.f Kb",
  "cannot allocate memory block of size %0.1f Gb",
  "cannot allocate memory block of size %0.f Tb",
  "memory exhausted (limit reached?)",
  "cons memory exhausted (limit reached?)",
  "vector memory exhausted (limit reached?)",
  "vector memory limit of %0.1f %s reached, see mem.maxVSize()",
  "vector size specified is too large",
  "vector is too large"
)
