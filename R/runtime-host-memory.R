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

# From this many cells on, the host is asked whether it has room for a result.
large_result <- 2^22

# A double matrix, or a vector if `shape` has one number, for native code to fill in. Any other
# attributes go in `marks`, since R would copy a large result to set them later.
new_result <- function(shape, dimnames = NULL, marks = NULL) {
  result <- unset_doubles(prod(shape))
  if (length(marks)) {
    attributes(result) <- marks
  }
  if (length(shape) > 1L) {
    dim(result) <- shape
    if (length(dimnames)) {
      dimnames(result) <- dimnames
    }
  }
  result
}

# The vector has no name here, since R would go on counting that as a reference to it.
unset_doubles <- function(cells) {
  if (cells < large_result) {
    return(.Call(wrap__unset_doubles, cells))
  }
  check_host_room(cells, "The result")
  withCallingHandlers(
    .Call(wrap__unset_doubles, cells),
    error = function(e) abort("memory", "The host cannot hold the result: ", conditionMessage(e))
  )
}

host_room <- function() .Call(wrap__host_room)

check_host_room <- function(cells, what) {
  if (8 * cells > host_room()) {
    gc(verbose = FALSE)
    room <- host_room()
    if (8 * cells > room) {
      abort(
        "memory", what, " needs ", format_bytes(8 * cells), ", and the host has ",
        format_bytes(room), " free.\nWork in smaller parts, or remove other objects first."
      )
    }
  }
}

format_bytes <- function(bytes) {
  format(structure(bytes, class = "object_size"), units = "auto", standard = "IEC")
}
