#' See what each device did, and when
#'
#' After `ggml_vulkan_add_layer("trace")`, the package records every upload (a copy to a GPU), every
#' [kernel][ggmlvk-package] (a calculation on a GPU) and every download (a copy back).
#' `ggml_vulkan_trace()` waits for unfinished work and returns that record. `plot()` draws it as a
#' timeline, which shows whether copying overlaps with calculation, and whether several devices
#' (GPUs) work at once.
#'
#' The record starts when the layer is added (see [ggml_vulkan_add_layer()]), goes on through
#' shutdowns, and can still be read after the layer is removed. It keeps the first 500,000 events.
#' While the layer is on, each command is sent to the device separately, so code with many small
#' operations runs slower. Mesa's software driver, which imitates a GPU on the CPU, also finishes
#' all its work before it reports a time. With that driver, the stages of [ggml_vulkan_pipeline()]
#' overlap less when they are traced.
#'
#' If the environment variable `GGML_VK_TRACE_FILE` names a file, the record is written there
#' whenever the layer ends, for example when R exits. The format is Chrome trace JSON, which the
#' trace viewer Perfetto opens. So setting `GGML_VK_LAYERS=trace GGML_VK_TRACE_FILE=trace.json`
#' traces a script without any change to it.
#'
#' @param x A trace, or some of its rows.
#' @param ... Passed to [title()].
#' @return A data frame of class `ggmlvk_trace`, with a row for each event, in order of time:
#' * `device`: the device's id.
#' * `queue`: which of the device's queues, or lists of work, the event was in: `"upload"`,
#'   `"download"`, `"compute 0"` and so on. The device times these events, and a queue that cannot
#'   do so is left out. `"host"` marks copies that the CPU makes.
#' * `kind`: `"upload"`, `"kernel"` or `"download"`; or `"pack"` and `"unpack"`, which are the CPU's
#'   copies into and out of the buffer that uploads and downloads pass through.
#' * `name`: the kernel's name. These names may change, so do not rely on them in code.
#' * `bytes`: the size of a copy.
#' * `start`, `end`: seconds since the first event.
#'
#' `plot()` returns `x`, invisibly.
#' @examples
#' ggml_vulkan_add_layer("trace")
#' y <- ggml_vulkan_split_mul_mat(diag(100), matrix(1, 50, 100))
#' events <- ggml_vulkan_trace()
#' ggml_vulkan_remove_layer("trace")
#' events
#' plot(events)
#' @export
ggml_vulkan_trace <- function() {
  if (devices_are_open()) {
    compute_deferred()
    # An error of queued work is left for whoever reads its result.
    wait_for_queued()
    print_log()
  }
  events <- list2DF(checked(.Call(wrap__trace_events)))
  class(events) <- c("ggmlvk_trace", class(events))
  events
}

#' @rdname ggml_vulkan_trace
#' @export
plot.ggmlvk_trace <- function(x, ...) {
  graphics::plot.new()
  if (!nrow(x)) {
    graphics::text(0.5, 0.5, "No events: add the layer \"trace\", then run work on a device.")
    return(invisible(x))
  }
  track <- trace_tracks(x)
  labels <- levels(track)
  margins <- graphics::par("mai")
  margins[2L] <- max(graphics::strwidth(labels, "inches")) + 0.3
  before <- graphics::par(mai = margins)
  on.exit(graphics::par(before))
  graphics::plot.window(1e3 * range(x$start, x$end), c(length(labels) + 0.5, 0.5))
  colours <- c(
    pack = "#56B4E9", upload = "#0072B2", kernel = "#D55E00", download = "#009E73",
    unpack = "#8FD6BF"
  )
  row <- as.integer(track)
  # The border keeps an event visible when it is narrower than a pixel.
  graphics::rect(
    1e3 * x$start, row - 0.35, 1e3 * x$end, row + 0.35,
    col = colours[x$kind], border = colours[x$kind]
  )
  graphics::axis(1L)
  graphics::axis(2L, seq_along(labels), labels, las = 1L, tick = FALSE)
  shown <- colours[names(colours) %in% x$kind]
  graphics::legend(
    "bottom", names(shown),
    fill = shown, border = NA, horiz = TRUE, bty = "n", inset = c(0, 1), xpd = NA
  )
  do.call(graphics::title, utils::modifyList(list(xlab = "Milliseconds"), list(...)))
  invisible(x)
}

# A factor with a level for each queue of each device, in the order in which data passes them.
trace_tracks <- function(events) {
  track <- sprintf("device %d, %s", events$device, events$queue)
  stage <- match(sub(" .*", "", events$queue), c("host", "upload", "compute", "download"))
  factor(track, unique(track[order(events$device, stage, events$queue)]))
}

trace_layer <- function() {
  .Call(wrap__trace_clear)
  list(
    init = function(properties) .Call(wrap__trace_switch, TRUE),
    deinit = function() {
      on.exit(.Call(wrap__trace_switch, FALSE))
      path <- Sys.getenv("GGML_VK_TRACE_FILE")
      if (nzchar(path)) {
        json <- chrome_trace(ggml_vulkan_trace())
        # R gives the reason that a file cannot be opened as a warning.
        tryCatch(writeLines(json, path, useBytes = TRUE), warning = function(w) {
          stop("GGML_VK_TRACE_FILE: ", conditionMessage(w))
        })
      }
    }
  )
}

# Lines of JSON in which a device is a process and a queue is a thread.
chrome_trace <- function(events) {
  thread <- as.integer(trace_tracks(events))
  first <- !duplicated(thread)
  devices <- unique(events$device)
  quoted <- function(x) {
    sprintf("\"%s\"", gsub("([\"\\])", "\\\\\\1", gsub("[[:cntrl:]]", " ", enc2utf8(x))))
  }
  label <- '{"ph":"M","name":"%s_name","pid":%d,"tid":%d,"args":{"name":%s}}'
  span <- paste0(
    '{"ph":"X","name":%s,"cat":"%s","pid":%d,"tid":%d,',
    '"ts":%.3f,"dur":%.3f,"args":{"bytes":%.0f}}'
  )
  records <- c(
    sprintf(label, "process", devices, 0L, quoted(sprintf("device %d", devices))),
    sprintf(label, "thread", events$device[first], thread[first], quoted(events$queue[first])),
    sprintf(
      span, quoted(events$name), events$kind, events$device, thread, 1e6 * events$start,
      1e6 * (events$end - events$start), events$bytes
    )
  )
  c('{"displayTimeUnit":"ms","traceEvents":[', paste(records, collapse = ",\n"), "]}")
}
