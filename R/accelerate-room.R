# Gives R back the room for small objects that the package's own take up.
#
# R collects garbage whenever that room is full. The package takes a third of what is free at the
# start, so a loop of R code would collect half as often again.

# The package's share of this much room does not matter.
ample_cells <- 1e6

# R's room for vectors at the start. A script that has outgrown it collects for its vectors' sake.
first_vector_cells <- 2^23

# An object that has survived one collection is looked at again within about twenty. By then a
# script has spent as long on them as making room takes. Both finalizers are set here, since R may
# lose one that another has set. A finalizer's own variables would not keep the survivor alive.
make_room_later <- function() {
  state$survivor <- new.env()
  reg.finalizer(state$survivor, make_room)
  # With `$<-`, R 4.5 would go on counting a reference to the operand of an interrupted mask.
  reg.finalizer(new.env(), function(...) assign("survivor", NULL, state))
}

# R adds room only when a full collection finds 70% of it in use, so this fills it for a moment.
make_room <- function(...) {
  is_tortured <- gctorture2(NA_integer_) > 0L
  if (is.null(state$masks) || is_tortured || is.finite(mem.maxNSize())) {
    return()
  }
  room <- gc(FALSE, full = FALSE)[, "gc trigger"]
  if (room[["Ncells"]] < ample_cells && room[["Vcells"]] <= first_vector_cells) {
    ballast <- vector("pairlist", room[["Ncells"]] %/% 5)
    gc(FALSE)
    rm(ballast)
  }
}
