# Tells when a loop can do without a mask, and brings such masks back: see follow().

# A mask's cost shows only in a loop that looks it up this often.
hot_seconds <- 5e-5

waking_callback <- "ggmlvk"

work_so_far <- function() state$jobs + .Call(wrap__threaded_calls)

new_window <- function(lookups) {
  list(end = .Call(wrap__clock) + lookups * hot_seconds, work = work_so_far())
}

# Whether the lookups of a `window` have come quickly, with no large work among them. A script that
# names a device gets that for any call.
is_hot <- function(window) {
  !is.null(window) && .Call(wrap__clock) < window$end && work_so_far() == window$work &&
    is.null(getOption("ggmlvk.device"))
}

# Nothing tells when a loop ends. So masks come back at the next garbage collection, and after the
# script's current statement.
rest_until_woken <- function(wake) {
  state$masks$resting <- c(state$masks$resting, wake)
  if (length(state$masks$resting) == 1L) reg.finalizer(new.env(), wake_masks)
  if (!waking_callback %in% getTaskCallbackNames()) {
    addTaskCallback(wake_masks, name = waking_callback)
  }
}

# It returns FALSE, on which R removes a callback. As a finalizer it avoids `$<-`: see
# make_room_later().
wake_masks <- function(...) {
  resting <- state$masks$resting
  if (length(resting)) assign("resting", NULL, state$masks)
  for (wake in resting) wake()
  FALSE
}
