# This file is read last, when every operation is declared and every S4 method has been set.

leading_to_masks <- reaching_in_r()

# A table of methods would be saved with its enclosure, which is a copy of all that its generic had
# at the time. Nothing looks there, and for R's own generics it takes long to read.
local(for (name in grep("^[.]__T__", names(topenv()), value = TRUE)) {
  `parent.env<-`(topenv()[[name]], emptyenv())
})
