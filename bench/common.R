# What every benchmark shares: timing, the peers, and the table. Each runs from the top of the
# checkout.

library(ggmlvk)

# BENCH_SCALE=0.05 shrinks every size, to try a benchmark on a software device.
scaled <- function(size) max(1, round(size * as.numeric(Sys.getenv("BENCH_SCALE", "1"))))

now <- function() .Call(ggmlvk:::wrap__clock)

# Standard normal values. A block of them is repeated with a prime period, since rnorm() would
# take longer than the benchmarks.
normal_matrix <- function(rows, cols) {
  values <- rep_len(stats::rnorm(min(rows * cols, 2000003)), rows * cols)
  dim(values) <- c(rows, cols)
  values
}

# The seconds for which a script is taken to do other things between two calls.
pause <- 2 * min(1, as.numeric(Sys.getenv("BENCH_SCALE", "1")))

# The median seconds of `code` as a script meets it: each run follows `idle` seconds of rest, and
# then `before()`. A first run compiles the kernels, and counts only if it takes over five seconds.
time_paused <- function(code, runs = 3L, idle = pause, before = function() NULL) {
  code <- substitute(code)
  caller <- parent.frame()
  once <- function(idle) {
    gc(verbose = FALSE)
    Sys.sleep(idle)
    before()
    started <- now()
    eval(code, caller)
    now() - started
  }
  first <- once(0)
  if (first > 5) first else stats::median(vapply(rep(idle, runs), once, 0))
}

card <- list2env(list(last_busy = -Inf))

# NVIDIA's driver lowers the clocks of a card that has been idle for a few seconds, and raises them
# again after half a second of work.
warm_up <- function(work) {
  until <- now() + if (now() - card$last_busy < 2) 0.2 else 0.8
  while (now() < until) work()
  card$last_busy <- now()
}

# The median seconds of warm runs of `code`. Host code is not warmed up, and runs once if it takes
# over ten seconds. If `collect`, garbage is collected between runs, as a peer with reference counts
# frees its last result there too, and otherwise once before them.
time_it <- function(code, runs = 7L, collect = TRUE, on_host = FALSE) {
  code <- substitute(code)
  caller <- parent.frame()
  work <- function() eval(code, caller)
  once <- function(run) {
    if (collect) {
      gc(verbose = FALSE)
    }
    started <- now()
    work()
    now() - started
  }
  first <- once()
  if (first > 10) {
    return(first)
  }
  if (!on_host) {
    warm_up(work)
  }
  gc(verbose = FALSE)
  stats::median(vapply(seq_len(runs), once, 0))
}

# The median seconds until the queued `code` has finished. As in peers.py, each result is freed
# after its run, so that the next one reuses its memory.
time_queued <- function(code, runs = 9L) {
  code <- substitute(code)
  caller <- parent.frame()
  once <- function(run) {
    started <- now()
    result <- eval(code, caller)
    ggml_vulkan_synchronize()
    on.exit(ggmlvk:::discard(result))
    now() - started
  }
  once()
  warm_up(once)
  stats::median(vapply(seq_len(runs), once, 0))
}

# Prints where the time of one run of `code` goes: to each kind of work, and to the longest kernels.
# The kinds overlap, as do the kernels of two queues, and tracing lengthens each launch a little.
show_profile <- function(code) {
  ggmlvk::ggml_vulkan_add_layer("trace")
  on.exit(ggmlvk::ggml_vulkan_remove_layer("trace"))
  force(code)
  events <- ggmlvk::ggml_vulkan_trace()
  events$seconds <- events$end - events$start
  events$count <- rep(1L, nrow(events))
  totals <- function(events, by) rowsum(events[c("seconds", "count", "bytes")], events[[by]])
  kinds <- totals(events, "kind")
  cat(sep = "", sprintf(
    "    %-8s %9.3f ms in %5d, %6.1f GB/s\n",
    rownames(kinds), 1e3 * kinds$seconds, kinds$count, 1e-9 * kinds$bytes / kinds$seconds
  ))
  kernels <- totals(events[events$kind == "kernel", ], "name")
  kernels <- utils::head(kernels[order(-kernels$seconds), ], 5L)
  cat(sep = "", sprintf(
    "             %9.3f ms in %5d, %s\n", 1e3 * kernels$seconds, kernels$count, rownames(kernels)
  ))
}

# The median seconds of Python expressions, each after its own set-up statement, in one process:
# see peers.py. `cases` is a named list of c(setup, expression). Those that are `paused` are timed
# as by time_paused(), and the others in a warm loop. A peer that is missing gives NA.
time_peers <- function(cases, paused = NULL) {
  idle <- pause * (names(cases) %in% paused)
  input <- paste(vapply(cases, paste, "", collapse = "\t"), idle, sep = "\t")
  # R's own libraries must not come before Python's.
  output <- suppressWarnings(system2(
    "env", c("-u", "LD_LIBRARY_PATH", "-u", "OPENBLAS_CORETYPE", "python3 -B bench/peers.py"),
    input = input, stdout = TRUE
  ))
  stats::setNames(as.numeric(output)[seq_along(cases)], names(cases))
}

# One of Linux's figures for this process's memory.
resident_mib <- function(field) {
  line <- grep(field, readLines("/proc/self/status"), value = TRUE)
  as.numeric(gsub("\\D", "", line)) / 1024
}

# The largest error of `found`, relative to the largest entry of `expected`.
relative_error <- function(found, expected) max(abs(found - expected)) / max(abs(expected))

# Prints a row of the table. The ratio is above 1 where this package is faster.
show_row <- function(work, seconds, peer = "", peer_seconds = NA, error = NA, note = "") {
  cat(sprintf(
    "%-44s %10.3f ms  %-9s %10.3f ms  ratio %7.2f  error %7.1e  %s\n",
    work, 1e3 * seconds, peer, 1e3 * peer_seconds, peer_seconds / seconds, error, note
  ))
}

show_machine <- function() {
  cat(
    if (ggml_vulkan_available()) {
      c(ggml_vulkan_device_description(0), "|", ggml_vulkan_device_caps(0)$driver, "|")
    },
    parallel::detectCores(), "cores |", R.version.string, "|", basename(extSoftVersion()[["BLAS"]]),
    "\n"
  )
}
