# Classed errors, and what the native code has to say.

# The call by which the user entered the package.
entry_call <- function() {
  for (frame in seq_len(sys.nframe())) {
    if (identical(topenv(environment(sys.function(frame))), topenv())) {
      # A mask calls the package by its hooks.
      call <- sys.call(frame - identical(sys.function(frame), state$hooks$.serve))
      if (identical(call[[1L]], quote(Summary.ggmlvk_matrix))) {
        call[[1L]] <- as.name(get0(".Generic", sys.frame(frame), ifnotfound = "Summary"))
      }
      return(brief_call(call))
    }
  }
}

# do.call() puts values into a call, where they would be printed, saved and kept alive with a
# condition. Here each value that source code could not have held gives way to its class.
brief_call <- function(code, depth = 0L) {
  if (!is.call(code)) {
    return(brief_value(code))
  }
  if (depth > 20L) {
    return(quote(...))
  }
  if (!identical(code[[1L]], quote(`function`))) {
    for (i in seq_along(code)) {
      if (!is.name(code[[i]])) code[i] <- list(brief_call(code[[i]], depth + 1L))
    }
  }
  code
}

brief_value <- function(x) {
  is_literal <- is.atomic(x) && is.null(attributes(x)) && length(x) <= 1L
  if (is.null(x) || is.name(x) || is_literal) {
    return(x)
  }
  name <- if (is.function(x)) {
    Find(function(name) identical(x, get0(name, topenv())), getNamespaceExports(topenv()))
  }
  as.name(if (is.null(name)) paste0("<", class(x)[1L], ">") else name)
}

holds_values <- function(call) !identical(brief_call(call), call)

# A handler of other code's errors and warnings, which raises them again as from the user's call.
as_callers <- function(condition) {
  condition$call <- entry_call()
  if (inherits(condition, "error")) {
    stop(condition)
  }
  warning(condition)
  tryInvokeRestart("muffleWarning")
}

# The same, for those whose call holds values.
drop_values <- function(condition) {
  if (is.list(condition) && holds_values(condition[["call"]])) as_callers(condition)
}

# `kind` is "input", "device", "memory", "device_lost", "fork", "kernel", "fallback" or "internal".
# An error that comes from the Rust library is `native`. One of base R's keeps its classes `also`.
ggmlvk_error <- function(kind, ..., native = FALSE, also = NULL, call = entry_call()) {
  class <- c(paste0("ggmlvk_error_", c(kind, if (kind == "internal") "device")), "ggmlvk_error")
  errorCondition(paste0(...), native = native, class = c(class, also), call = call)
}

abort <- function(kind, ...) stop(ggmlvk_error(kind, ...))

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

# Lets R act on an interrupt or a time limit. Sys.sleep(0) does that on some systems only.
check_interrupt <- function() invisible(.External(C_check_interrupt))

# Prints what other threads have logged, and what kernels have printed. A wait leaves `overflows`
# until its end, so that several devices give one warning.
print_log <- function(overflows = TRUE) {
  lines <- .Call(wrap__take_log, overflows)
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
