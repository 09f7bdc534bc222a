# Classed errors, and what the native code has to say.

# The call by which the user entered the package.
entry_call <- function() {
  for (frame in seq_len(sys.nframe())) {
    if (identical(topenv(environment(sys.function(frame))), topenv())) {
      return(sys.call(frame))
    }
  }
}

# `kind` is "input", "device", "memory", "device_lost", "fork", "kernel" or "internal".
# An error that comes from the Rust library is `native`.
abort <- function(kind, ..., native = FALSE) {
  class <- c(paste0("ggmlvk_error_", c(kind, if (kind == "internal") "device")), "ggmlvk_error")
  stop(errorCondition(paste0(...), native = native, class = class, call = entry_call()))
}

warn <- function(...) {
  warning(warningCondition(paste0(...), class = "ggmlvk_warning", call = entry_call()))
}

warn_of_overflow <- function(prec) {
  warn(
    "A result was too large for `prec = \"", prec, "\"`, so some of its cells are not finite.\n",
    "Rescale the data, or use a higher precision."
  )
}

inform <- function(...) {
  condition <- simpleMessage(paste0("ggmlvk: ", ..., "\n"))
  class(condition) <- c("ggmlvk_message", class(condition))
  message(condition)
}

# Says something once per R process.
inform_once <- function(topic, ...) {
  if (!topic %in% state$said) {
    state$said <- c(state$said, topic)
    inform(...)
  }
}

failed <- function(reply) inherits(reply, "ggmlvk_failure")

# The value of a native call, whose errors arrive as values.
checked <- function(reply) {
  if (inherits(reply, "ggmlvk_failure")) {
    print_log()
    abort(reply$kind, reply$message, native = TRUE)
  }
  reply
}

# Evaluates base R's code, and gives its errors this package's class.
as_base_r <- function(value) {
  reclass <- function(e) abort("input", conditionMessage(e))
  withCallingHandlers(value, simpleError = reclass, subscriptOutOfBoundsError = reclass)
}

# Prints what other threads have logged, and what kernels have printed.
print_log <- function() {
  lines <- .Call(wrap__take_log)
  for (i in seq_along(lines$text)) {
    if (lines$level[i] == "output") {
      cat(sub("\n?$", "\n", lines$text[i]))
    } else if (lines$level[i] == "overflow") {
      warn_of_overflow(lines$text[i])
    } else {
      inform("[", lines$level[i], "] ", lines$text[i])
    }
  }
}
