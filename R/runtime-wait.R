# Starts calls of the Rust library, and waits for them in a way that can be interrupted.

# What every such call takes first. With no `route`, it is housekeeping and leaves the report alone.
# If `wait` is TRUE, even work that could stay queued is waited for. If it is "later", the reply has
# the `value` at once, and an `id` for finish_call().
native_options <- function(op, route = NULL, prec = NULL, wait = NULL) {
  list(
    op = op, reason = route$reason, prec = prec, devices = route$ids, weights = route$weights,
    wait = wait
  )
}

# The value of the native `call`, once it has one. An error is returned, for checked().
wait_for <- function(call) {
  reply <- NULL
  on.exit(if (inherits(reply, "ggmlvk_pending")) .Call(wrap__call_end, reply$id))
  reply <- call
  if (!is.object(reply)) {
    return(reply)
  }
  began <- .Call(wrap__clock)
  bar <- NULL
  while (inherits(reply, "ggmlvk_pending")) {
    check_interrupt()
    print_log(overflows = FALSE)
    if (.Call(wrap__clock) - began > progress_delay()) {
      bar <- show_progress(bar, reply, environment())
    }
    reply <- .Call(wrap__call_wait, reply$id)
  }
  if (!inherits(reply, "ggmlvk_logged")) {
    return(reply)
  }
  print_log()
  reply$value
}

finish_call <- function(id) checked(wait_for(.Call(wrap__call_wait, id)))

# Seconds until a progress bar appears.
progress_delay <- function() if (interactive()) 2 else Inf

# Updates `bar`, or a new one that lasts as long as `frame`, and returns it. A wait for queued work
# has no known length, and gets a spinner.
show_progress <- function(bar, pending, frame) {
  part <- min(999, floor(1000 * pending$progress))
  total <- if (is.na(part)) NA else 1000L
  if (is.null(bar)) {
    format <- if (is.na(part)) "{cli::pb_spin} {cli::pb_name}{cli::pb_elapsed}"
    bar <- cli::cli_progress_bar(pending$op, total = total, format = format, .envir = frame)
  }
  cli::cli_progress_update(id = bar, set = if (!is.na(part)) part, total = total, force = TRUE)
  bar
}

# Waits for all queued work, and returns the reply. If `strict`, that is an error which such work
# has left behind. Otherwise the error stays for whoever reads the result.
wait_for_queued <- function(strict = FALSE) {
  wait_for(.Call(wrap__synchronize, native_options("synchronize"), strict))
}
