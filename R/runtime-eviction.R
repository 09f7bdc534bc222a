# Makes room on a device, by collecting garbage and by moving resident matrices to the host.

# The value of the native `call`, which is waited for. R cannot see device memory, so when that runs
# out, the call is made again after each kind of garbage collection, and then after each eviction.
# R collects nothing while it reads a matrix's cells, so a call from there `collects` nothing.
await <- function(call, collects = TRUE) {
  if (collects) keep_pace()
  reply <- allocating(wait_for(call))
  tried <- if (collects) 0L else 2L
  while (is.object(reply) && failed(reply) && reply$kind == "memory") {
    tried <- tried + 1L
    if (tried <= 2L) {
      gc(verbose = FALSE, full = tried == 2L)
    } else if (!evict()) {
      break
    }
    # Queued work holds its operands until it has been submitted.
    wait_for_queued()
    reply <- allocating(wait_for(eval.parent(substitute(call))))
  }
  if (is.object(reply)) checked(reply) else reply
}

# Keeps a loop from filling memory with queued work or with dead matrices. It comes before an
# operation, whose result would survive a garbage collection and so grow old.
keep_pace <- function() {
  if (!.Call(wrap__is_crowded)) {
    return(NULL)
  }
  if (.Call(wrap__queue_is_long)) {
    return(wait_for_queued())
  }
  .Call(wrap__garbage_after_young, collection_seconds(full = FALSE))
  # No collection frees what queued work holds.
  if (.Call(wrap__is_still_crowded)) wait_for_queued()
  if (.Call(wrap__is_still_crowded)) {
    .Call(wrap__garbage_after_full, collection_seconds(full = TRUE))
  }
}

collection_seconds <- function(full) {
  started <- .Call(wrap__clock)
  gc(verbose = FALSE, full = full)
  .Call(wrap__clock) - started
}

# Moves the least recently used matrices off the devices that have run out of room, or else frees
# those that a deferred result holds. Returns whether there were any.
evict <- function() {
  # The call that failed may have queued links of a chain, which hold their operands.
  wait_for_queued()
  handles <- checked(.Call(wrap__resident_to_evict))
  for (handle in handles) {
    keep_host_copy(handle)
    .Call(wrap__resident_release, handle)
  }
  length(handles) > 0L || .Call(wrap__deferred_release)
}

keep_host_copy <- function(handle) {
  if (.Call(wrap__resident_needs_download, handle)) {
    await(.Call(wrap__deferred_compute, handle), collects = FALSE)
    cells <- checked(.Call(wrap__resident_cells, handle))
    values <- new_result(cells$length)
    checked(wait_for(start_download(handle, values)))
    .Call(wrap__resident_set_host_copy, handle, allocating(as.vector(values, cells$kind)))
  }
}

# Queues the work for the elementwise results that nothing has needed yet.
compute_deferred <- function() await(.Call(wrap__deferred_compute_ends))

handle_length <- function(handle) checked(.Call(wrap__resident_cells, handle))$length

# The native call that copies `x` into `result`, from the row after `skipped` on. `x` is a resident
# matrix or its handle.
start_download <- function(x, result, skipped = 0, wait = NULL) {
  options <- native_options("as.matrix", wait = wait)
  .Call(wrap__copy_matrix, options, list(x = x), list(result = result, first_row = skipped))
}

# Gives every resident matrix a host copy, or fails with none of them changed.
evacuate <- function() {
  stranded <- function() {
    handles <- .Call(wrap__resident_stranded)
    if (!failed(handles)) handles
  }
  if (length(stranded())) {
    gc(verbose = FALSE)
    wait_for_queued()
    handles <- stranded()
    check_host_room(sum(vapply(handles, handle_length, 0)), "Saving the resident matrices")
    for (handle in handles) {
      # One that is lost on the way must not keep the others, or the shutdown, from going on.
      tryCatch(keep_host_copy(handle), ggmlvk_error_device_lost = function(e) NULL)
    }
  }
}
