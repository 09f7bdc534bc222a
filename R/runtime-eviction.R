# Makes room on a device, by collecting garbage and by moving resident matrices to the host.

# The value of the native `call`, which is waited for. R cannot see device memory, so when that runs
# out, the call is made again after a garbage collection, and then after each eviction.
await <- function(call) {
  reply <- allocating(wait_for(call))
  collected <- FALSE
  while (is.object(reply) && failed(reply) && reply$kind == "memory") {
    if (!collected) {
      gc(verbose = FALSE)
      collected <- TRUE
    } else if (!evict()) {
      break
    }
    # Queued work holds its operands until it has been submitted.
    wait_for_queued()
    reply <- allocating(wait_for(eval.parent(substitute(call))))
  }
  if (is.object(reply)) checked(reply) else reply
}

# Moves the least recently used matrices off the devices that have run out of room. Returns whether
# there were any.
evict <- function() {
  handles <- checked(.Call(wrap__resident_to_evict))
  for (handle in handles) {
    keep_host_copy(handle)
    .Call(wrap__resident_release, handle)
  }
  length(handles) > 0L
}

# R collects no garbage while it reads a matrix's cells, which may come here, so this does not use
# await().
keep_host_copy <- function(handle) {
  if (.Call(wrap__resident_needs_download, handle)) {
    cells <- checked(.Call(wrap__resident_cells, handle))
    values <- new_result(cells$length)
    checked(wait_for(start_download(handle, values)))
    .Call(wrap__resident_set_host_copy, handle, allocating(as.vector(values, cells$kind)))
  }
}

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
