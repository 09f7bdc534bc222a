# Waits for native work, and answers a lack of device memory.

# Runs `start(task)`, which calls an entry point that queues work under the task, and waits for
# that work. Returns the task's answer if it has one, or else the entry point's value.
# Without a `reason`, the work is housekeeping and leaves the report alone.
await <- function(op, start, reason = NULL) {
  value <- with_room(attempt(op, start, reason))
  print_log()
  value
}

# As await(), but an error is returned.
attempt <- function(op, start, reason = NULL) {
  task <- checked(.Call(wrap__task_new, op, reason))
  on.exit(.Call(wrap__task_end, task))
  value <- start(task)
  if (failed(value)) {
    return(value)
  }
  began <- .Call(wrap__clock)
  bar <- NULL
  while (isFALSE(done <- .Call(wrap__task_wait, task))) {
    # R looks for interrupts and time limits here.
    check_interrupt()
    print_log(overflows = FALSE)
    if (.Call(wrap__clock) - began > progress_delay()) {
      # A wait for queued work has no known length, and gets a spinner.
      part <- min(999, floor(1000 * .Call(wrap__task_progress, task)))
      total <- if (is.na(part)) NA else 1000L
      if (is.null(bar)) {
        format <- if (is.na(part)) "{cli::pb_spin} {cli::pb_name}{cli::pb_elapsed}"
        bar <- cli::cli_progress_bar(op, total = total, format = format)
      }
      cli::cli_progress_update(id = bar, set = if (!is.na(part)) part, total = total, force = TRUE)
    }
  }
  if (failed(done)) {
    return(done)
  }
  answer <- .Call(wrap__task_answer, task)
  if (is.null(answer)) value else answer
}

# Waits for all queued work, and returns the reply. If `strict`, that is an error which such work
# has left behind. Otherwise the error stays for whoever reads the result.
wait_for_queued <- function(strict = FALSE) {
  attempt("synchronize", function(task) .Call(wrap__synchronize, task, strict))
}

# Seconds until a progress bar appears.
progress_delay <- function() if (interactive()) 2 else Inf

# The value of the native `call`. R cannot see device memory, so when that runs out, the call is
# evaluated again after a garbage collection, and then after each eviction. It is also evaluated
# again once a known-answer test that it has queued has run.
with_room <- function(call) {
  if (!inherits(call, "ggmlvk_failure")) {
    return(call)
  }
  reply <- call
  again <- substitute(call)
  collected <- FALSE
  while (failed(reply) && reply$kind %in% c("memory", "pending")) {
    if (reply$kind == "memory" && !collected) {
      gc(verbose = FALSE)
      collected <- TRUE
    } else if (reply$kind == "memory" && !evict()) {
      break
    }
    # Queued work holds its operands until it has been submitted.
    wait_for_queued()
    reply <- eval.parent(again)
  }
  checked(reply)
}

# From this many cells on, the host is asked whether it has room for a result.
large_result <- 2^22

# A double matrix, or a vector if `shape` has one number, for native code to fill in. Any other
# attributes go in `marks`, since R would copy a large result to set them later.
new_result <- function(shape, dimnames = NULL, marks = NULL) {
  cells <- prod(shape)
  if (cells < large_result) {
    result <- .Call(wrap__unset_doubles, cells)
  } else {
    check_host_room(cells, "The result")
    result <- withCallingHandlers(
      .Call(wrap__unset_doubles, cells),
      error = function(e) abort("memory", "The host cannot hold the result: ", conditionMessage(e))
    )
  }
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

#' Wait for queued work
#'
#' Operations on resident matrices are queued and return at once. This waits until every device has
#' finished them, which matters only for timing: reading a result always waits for it.
#'
#' @return `NULL`, invisibly. If a queued operation has failed, its error is raised here.
#' @examples
#' x <- as_gpu_matrix(diag(100))
#' system.time({
#'   y <- x %*% x
#'   ggml_vulkan_synchronize()
#' })
#' @export
ggml_vulkan_synchronize <- function() {
  if (!.Call(wrap__is_forked)) {
    reply <- wait_for_queued(strict = TRUE)
    # A wait ends at the first error. Jobs that fail with it must not raise theirs next time, and
    # each further wait takes away at least one of those.
    last <- reply
    while (failed(last)) {
      last <- wait_for_queued(strict = TRUE)
    }
    checked(reply)
    print_log()
  }
  invisible()
}
