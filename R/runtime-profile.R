#' Where a script's time goes
#'
#' Runs `expr`, and lists each operation by the line that called it: where it ran and why,
#' how long it took, and how much data it moved. The printout and the plot divide the whole time
#' among the GPU, copies and R itself, and name the lines that stayed on the CPU or fetched a
#' resident matrix. The printout also divides R's time among the functions that the code called, and
#' says what would help each large share: `packages`, `resident = TRUE`, `gpu-Rscript` or nothing.
#' Those figures come from [utils::Rprof()], so a profile that you started with that is ended. They
#' are left out on Windows, where stopping that profiler can crash R.
#'
#' It sees the package's functions, methods for resident matrices, and what [ggml_accelerate()] has
#' turned on. It waits for each operation to finish, and records it as the layer `"trace"` does, so
#' the code runs a little slower than usual.
#'
#' Lines have numbers where R has kept the source: at the prompt, and in a file that `expr` reads
#' with [source()]. Otherwise the row has the call. R hides the lines of a compiled loop or function
#' from the preloaded library, whose calls from there go under the nearest caller's line.
#'
#' @param expr The code to run, in the caller's environment.
#' @param x A profile.
#' @param n The most lines to name under each heading.
#' @param ... For `plot()`, arguments for [graphics::title()].
#' @return A data frame of class `ggmlvk_profile`, with a row for each line, operation and route:
#'
#' * `line`: the file, the line's number and its code, or else the call.
#' * `op`: the operation. `"download"` means that R code read a resident matrix.
#' * `route`, `reason`: as in [ggml_vulkan_report()]. The reason is that of the longest call.
#' * `count`: the number of calls.
#' * `seconds`: their total time. It is `NA` for calls that the preloaded library left to your own.
#' * `bytes_up`, `bytes_down`: the bytes copied to the GPU and back.
#'
#' Its attribute `seconds` divides the whole time into `device` (the GPU computes), `copies` (data
#' moves and the GPU does not compute), `overhead` (starting the GPU, compiling for it and waiting),
#' `host` (operations that ran on the CPU, in R's code or on the package's threads) and `R` (all
#' other code). Its attribute `functions` is a data frame that divides the last: each function's
#' `name`, `package` and `seconds`, and `advice`.
#' @examples
#' ggml_accelerate()
#' profile <- ggml_profile({
#'   x <- matrix(rnorm(20000), 200)
#'   s <- crossprod(x)
#'   e <- eigen(s)
#' })
#' ggml_accelerate(FALSE)
#' profile
#' plot(profile)
#' @export
ggml_profile <- function(expr) {
  if (missing(expr)) {
    abort("input", "`expr` is missing.\nGive the code to run, such as source(\"script.R\").")
  }
  if (!is.null(state$watch) || .Call(wrap__is_forked)) {
    abort("input", "`expr` cannot be profiled inside another profile, or in a forked child.")
  }
  code <- substitute(expr)
  caller <- parent.frame()
  is_block <- is.call(code) && identical(code[[1L]], quote(`{`))
  statements <- if (is_block) as.list(code)[-1L] else list(code)
  srcrefs <- attr(code, "srcref")[-1L]
  profiler <- start_profiler(sys.nframe(), topenv(caller))
  on.exit(stop_profiler(profiler))
  for (i in seq_along(statements)) {
    profiler$statement <- line_label(srcrefs[i][[1L]], statements[[i]])
    # Unlike eval(), a promise lets return() and on.exit() belong to the caller.
    do.call(delayedAssign, list("statement", statements[[i]], caller, environment()))
    environment()$statement
    note_foreign_calls(profiler)
  }
  total <- .Call(wrap__clock) - profiler$started - profiler$own_seconds
  stacks <- profiler$stop_sampling()
  profile <- as_profile(profiler$rows, total)
  in_r <- attr(profile, "seconds")[["R"]]
  structure(profile, functions = time_by_function(stacks, profile, caller, in_r))
}

# `frame` is the number of ggml_profile()'s frame, and `home` the top environment of its caller.
start_profiler <- function(frame, home) {
  profiler <- list2env(list(
    frame = frame, home = home, rows = new.env(), is_busy = FALSE, own_seconds = 0,
    options = options(keep.source = TRUE)
  ))
  read_layers_variable()
  settle_devices()
  .Call(wrap__profile_switch, TRUE, !is.null(state$layers$trace))
  state$watch <- function(op, value) {
    finish <- begin_step(profiler, op)
    if (missing(value)) {
      return(finish)
    }
    on.exit(finish())
    value
  }
  add_layer(profile_layer, list(intercept = function(op, proceed) state$watch(op$name, proceed())))
  profiler$stop_sampling <- start_sampling()
  profiler$started <- .Call(wrap__clock)
  profiler
}

profile_layer <- "ggml_profile()"

stop_profiler <- function(profiler) {
  profiler$stop_sampling()
  state$watch <- NULL
  state$layers[[profile_layer]] <- NULL
  .Call(wrap__profile_switch, FALSE, !is.null(state$layers$trace))
  options(profiler$options)
}

settle_devices <- function() {
  if (devices_are_open()) {
    compute_deferred()
    wait_for_queued()
  }
}

# Starts to time the operation `op`, and returns the function that ends it. What happens inside
# another operation is a part of that.
begin_step <- function(profiler, op) {
  if (profiler$is_busy || .Call(wrap__is_forked)) {
    return(function() NULL)
  }
  line <- unbilled(profiler, {
    note_foreign_calls(profiler)
    current_line(profiler)
  })
  profiler$is_busy <- TRUE
  started <- .Call(wrap__clock)
  function() {
    profiler$is_busy <- FALSE
    settle_devices()
    seconds <- .Call(wrap__clock) - started
    unbilled(profiler, {
      report <- if (op != "download") ggml_vulkan_report()
      if (is.null(report)) report <- list(route = "cpu", reason = "R code read a resident matrix")
      inner <- note_foreign_calls(profiler, line)
      # The report is then the preloaded library's.
      if (inner > 0) report <- list(route = "cpu", reason = "R's own code ran around those calls")
      step <- list(line = line, op = op, seconds = seconds - inner)
      add_row(profiler, c(step, report[c("route", "reason")], .Call(wrap__profile_usage)))
    })
  }
}

# Evaluates `value`, whose time is the profiler's own.
unbilled <- function(profiler, value) {
  started <- .Call(wrap__clock)
  on.exit(profiler$own_seconds <- profiler$own_seconds + .Call(wrap__clock) - started)
  value
}

# Adds the calls that the preloaded library has seen, and returns the seconds of those it served.
note_foreign_calls <- function(profiler, line = NULL) {
  calls <- .Call(wrap__profile_foreign)
  # An operation on the `line` already stands for what it leaves to the host.
  for (i in which(is.null(line) | calls$route == "gpu")) {
    call <- lapply(calls, `[[`, i)
    call$line <- c(line, file_line_label(call$file, call$number), profiler$statement)[1L]
    add_row(profiler, call)
  }
  sum(calls$seconds, na.rm = TRUE)
}

summed_columns <- c("count", "seconds", "bytes_up", "bytes_down", "computing", "copying")

add_row <- function(profiler, step) {
  step$count <- 1L
  key <- paste(step$line, step$op, step$route)
  row <- profiler$rows[[key]]
  if (is.null(row)) {
    row <- c(step, list(order = length(profiler$rows), longest = step$seconds))
  } else {
    row[summed_columns] <- Map(`+`, row[summed_columns], step[summed_columns])
  }
  if (isTRUE(step$seconds > row$longest)) {
    row[c("reason", "longest")] <- step[c("reason", "seconds")]
  }
  profiler$rows[[key]] <- row
}

as_profile <- function(rows, total) {
  rows <- unname(as.list(rows, all.names = TRUE))
  rows <- rows[order(vapply(rows, `[[`, 0L, "order"))]
  types <- list(
    line = "", op = "", route = "", reason = "", count = 0L, seconds = 0, bytes_up = 0,
    bytes_down = 0, computing = 0, copying = 0
  )
  all <- list2DF(Map(function(name, type) vapply(rows, `[[`, type, name), names(types), types))
  rest <- pmax(all$seconds - all$computing - all$copying, 0, na.rm = TRUE)
  on_host <- all$route != "gpu" & all$op != "download"
  seconds <- c(
    device = sum(all$computing), copies = sum(all$copying), overhead = sum(rest[!on_host]),
    host = sum(rest[on_host])
  )
  structure(
    all[setdiff(names(all), c("computing", "copying"))],
    seconds = c(seconds, R = max(total - sum(seconds), 0)),
    class = c("ggmlvk_profile", "data.frame")
  )
}
