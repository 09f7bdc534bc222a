# This file is read last, when every operation is declared and every S4 method has been set.

leading_to_masks <- reaching_in_r()

list2env(glancing_shells(), shells_with_glance)

# Readies the S4 tables for runtime-methods.R.
local(for (name in grep("^[.]__T__", names(topenv()), value = TRUE)) {
  table <- topenv()[[name]]
  # A table would be saved with its enclosure, which is a copy of all that its generic had at the
  # time. Nothing looks there, and for R's own generics it takes long to read.
  parent.env(table) <- emptyenv()
  # R keeps a method that replaces a default in an environment, which only registering unwraps.
  is_wrapped <- function(entry) is.environment(entry) && length(entry) == 1L
  list2env(lapply(Filter(is_wrapped, as.list(table)), function(entry) as.list(entry)[[1L]]), table)
  generic <- topenv()[[generics_of(name)]]
  for (inherited in if (!is.null(generic)) c(FALSE, TRUE)) {
    list2env(as.list(table), methods::getMethodsForDispatch(generic, inherited))
  }
})
