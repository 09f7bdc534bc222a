# Ends this R process with work in flight on every device. The exit tests and tools/soak run it:
#
#   Rscript exit-cases.R RUN [WORK ENDING]
#
# The run's number picks the work, the ending and how long the work has gone on by then. To add a
# case, add a function to `works` or `endings`.

# R's byte compiler swallows a time limit that strikes while it is at work.
invisible(compiler::enableJIT(0))
library(ggmlvk)

ids <- seq_len(ggml_vulkan_device_count()) - 1L
stopifnot("This needs two Vulkan devices." = length(ids) >= 2L)
software <- ggml_vulkan_device_caps(0)$type == "software"
sized <- function(on_software, on_hardware) if (software) on_software else on_hardware
now <- function() proc.time()[["elapsed"]]

# Calls `queue()` whenever the devices run dry, and returns after `seconds` while they are busy.
keep_busy <- function(seconds, queue) {
  until <- now() + seconds
  batch <- 1L
  repeat {
    # The soak prints these lines for a process that hangs.
    message(sprintf("A batch of %d begins at %.1f s.", batch, now()))
    replicate(batch, queue(), simplify = FALSE)
    # Unlike ggml_vulkan_report(), this does not wait for the last operation to end.
    while (isFALSE(.Call(ggmlvk:::wrap__report))) {
      if (now() >= until) {
        return()
      }
    }
    stopifnot("The devices keep up with R, so the work must be larger." = batch < 512L)
    batch <- 2L * batch
  }
}

# Repeats `work()` until a time limit cuts it short on the devices.
cut_short <- function(seconds, work) {
  as_gpu_matrix(diag(2), ids)
  repeat {
    stopped <- tryCatch(error = identity, {
      setTimeLimit(elapsed = seconds + 0.05, transient = TRUE)
      repeat work()
    })
    setTimeLimit()
    if (inherits(stopped, "ggmlvk_error")) {
      stop(stopped)
    }
    if (grepl("cancelled", ggml_vulkan_report()$reason)) {
      return()
    }
  }
}

# Its product takes a device much longer than R takes to queue it and to allocate its result.
long_factor <- function() matrix(0.5, sized(128, 1024), sized(256, 16384))

# Each returns after about `seconds`, with work in flight.
works <- list(
  queued = function(seconds) {
    copies <- lapply(ids, as_gpu_matrix, x = long_factor())
    keep_busy(seconds, function() lapply(copies, function(x) tcrossprod(x, x)))
  },
  # Here the devices wait for each other's bands.
  banded = function(seconds) {
    x <- as_gpu_matrix(long_factor(), ids)
    keep_busy(seconds, function() tcrossprod(x, x))
  },
  streamed = function(seconds) {
    n <- sized(512, 4096)
    x <- matrix(0.5, n, n)
    cut_short(seconds, function() ggml_vulkan_split_mul_mat(x, x, device_ids = ids))
  },
  replicas = function(seconds) {
    n <- sized(512, 4096)
    x <- matrix(0.5, n, n)
    cut_short(seconds, function() ggml_tp_dp_forward(x, x, split(ids, ids %% 2L)))
  },
  # An interrupted pipeline waits for its stages, so only a stage can end the script mid-way.
  pipeline = function(seconds) {
    n <- sized(128, 2048)
    x <- matrix(0.5, 4 * n, n)
    until <- now() + seconds
    stages <- lapply(ids, function(id) {
      w <- as_gpu_matrix(x[1:n, ], id)
      list(device = id, f = function(x) {
        y <- tcrossprod(x, w)
        if (id == max(ids) && now() > until) {
          finish()
          quit()
        }
        y
      })
    })
    repeat ggml_vulkan_pipeline(stages, x)
  }
)

endings <- list(
  end = list(status = 0L, act = function() NULL),
  quit = list(status = 3L, act = function() quit(status = 3L)),
  error = list(status = 1L, act = function() stop("It fails, as planned.", call. = FALSE))
)

arguments <- commandArgs(trailingOnly = TRUE)
run <- as.integer(arguments[1L])
cases <- expand.grid(work = names(works), ending = names(endings), stringsAsFactors = FALSE)
case <- if (length(arguments) == 3L) arguments[2:3] else unlist(cases[run %% nrow(cases) + 1L, ])
ending <- endings[[case[2L]]]
writeLines(paste("case", case[1L], case[2L]))

finish <- function() {
  # With no newline, this is lost unless the process flushes its output as it ends.
  cat("in flight; the status must be", ending$status)
  # The soak times the exit from here.
  if (nzchar(Sys.getenv("SOAK_MARK"))) file.create(Sys.getenv("SOAK_MARK"))
  ending$act()
}

# Multiples of the golden ratio spread evenly over compiling, the first launch and later ones.
seconds <- 0.6 * (run * 0.618034) %% 1
invisible(works[[case[1L]]](seconds))
invisible(finish())
