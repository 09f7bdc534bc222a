# Prints and plots a profile.

time_labels <- c(
  device = "On the GPU", copies = "In copies", overhead = "Starting the GPU, and waiting",
  host = "In operations left to the CPU", R = "In R itself"
)

# Whether `x` still has what ggml_profile() gave it.
is_whole_profile <- function(x) {
  columns <- c("line", "op", "route", "reason", "count", "seconds", "bytes_up", "bytes_down")
  !is.null(attr(x, "seconds")) && all(columns %in% names(x))
}

# Some of the rows are an ordinary data frame, since the totals would not be theirs.
#' @export
`[.ggmlvk_profile` <- function(x, ...) {
  x <- structure(x, class = "data.frame", seconds = NULL, functions = NULL)
  NextMethod()
}

longest_rows <- function(x, chosen, n) {
  rows <- as.data.frame(x)[chosen, ]
  rows[utils::head(order(rows$seconds, decreasing = TRUE), n), ]
}

forced_download <- function(x) x$route == "cpu" & x$bytes_down > 0

#' @rdname ggml_profile
#' @export
print.ggmlvk_profile <- function(x, n = 10L, ...) {
  if (!is_whole_profile(x)) {
    return(NextMethod())
  }
  seconds <- attr(x, "seconds")
  cat(sprintf("Profile of %.2f s\n", sum(seconds)))
  cat(sep = "", sprintf(
    "  %s %7.2f s %4.0f%%\n", format(time_labels), seconds, 100 * seconds / max(sum(seconds), 1e-9)
  ))
  bytes <- function(counts) vapply(counts, format_bytes, "")
  section <- function(title, chosen, detail) {
    rows <- longest_rows(x, chosen, n)
    if (nrow(rows)) {
      calls <- paste0(rows$op, ifelse(rows$count > 1L, sprintf(", %d times", rows$count), ""))
      cat("\n", title, "\n", sep = "")
      cat(sep = "", sprintf(
        "  %7.3f s  %s\n             %s: %s\n", rows$seconds, rows$line, calls, detail(rows)
      ))
      if (sum(chosen) > n) cat("  and", sum(chosen) - n, "more\n")
    }
  }
  section("Ran on the GPU", x$route == "gpu", function(rows) {
    paste(bytes(rows$bytes_up), "up,", bytes(rows$bytes_down), "down")
  })
  section("Ran on the host's threads", x$route == "threads", function(rows) rows$reason)
  section("Stayed on the host (the CPU)", x$route == "cpu" & !forced_download(x), function(rows) {
    rows$reason
  })
  section("Forced a download", forced_download(x), function(rows) {
    paste0(bytes(rows$bytes_down), ", because ", rows$reason)
  })
  functions <- attr(x, "functions")
  large <- utils::head(functions[functions$seconds >= 0.03 * sum(seconds), ], n)
  if (NROW(large)) {
    cat("\nIn R itself, and what would help\n")
    is_bare <- !is.na(large$package) & !grepl("::", large$name, fixed = TRUE)
    names <- paste0(large$name, ifelse(is_bare, paste0(", from ", large$package), ""))
    cat(sep = "", sprintf("  %7.3f s  %s: %s\n", large$seconds, names, large$advice))
  }
  if (!nrow(x)) {
    cat("\nNo matrix operation was seen. Is there a GPU, and was ggml_accelerate() called?\n")
  }
  invisible(x)
}

#' @rdname ggml_profile
#' @export
plot.ggmlvk_profile <- function(x, n = 10L, ...) {
  if (!is_whole_profile(x)) {
    return(NextMethod())
  }
  colours <- c(
    device = "#D55E00", copies = "#0072B2", overhead = "#F0E442", host = "#009E73", R = "grey70"
  )
  rows <- longest_rows(x, !is.na(x$seconds), n)
  kinds <- ifelse(forced_download(rows), "copies", ifelse(rows$route == "gpu", "device", "host"))
  by_row <- outer(names(colours), kinds, "==") * rep(rows$seconds, each = 5L)
  bars <- cbind(attr(x, "seconds"), by_row)
  labels <- c("All", sprintf("%s (%s)", strtrim(rows$line, 45L), rows$op))
  graphics::plot.new()
  margins <- graphics::par("mai")
  widest <- max(graphics::strwidth(labels, "inches", cex = 0.8)) + 0.3
  margins[2L] <- min(widest, 0.6 * graphics::par("fin")[1L])
  before <- graphics::par(mai = margins)
  on.exit(graphics::par(before))
  graphics::par(new = TRUE)
  last_first <- rev(seq_along(labels))
  graphics::barplot(
    bars[, last_first, drop = FALSE],
    names.arg = labels[last_first], horiz = TRUE, las = 1L, col = colours, border = NA,
    cex.names = 0.8
  )
  graphics::legend("bottomright", time_labels, fill = colours, border = NA, bty = "n", cex = 0.8)
  do.call(graphics::title, utils::modifyList(list(xlab = "Seconds"), list(...)))
  invisible(x)
}
