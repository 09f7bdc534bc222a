# Whole analyses, each in a process of its own from R's start to its exit. Arguments choose scripts
# or their folders by name, and BENCH_WAYS chooses among the ways to run them. With BENCH_TURNS, the
# ways take that many turns, and the median counts.
source("bench/common.R")

rscript <- file.path(R.home("bin"), "Rscript")
gpu_rscript <- system.file("bin", "gpu-Rscript", package = "ggmlvk")

# Each way has its command, and the lines that go at the top and the end of the script. The line
# names the packages in `named`, and the launcher all that the script attaches.
ways <- function(named, attached) {
  line <- function(resident) {
    deparse(bquote(ggmlvk::ggml_accelerate(resident = .(resident), packages = .(named))))
  }
  profiled <- function(resident) {
    list(
      command = rscript, line = c(line(resident), "profile <- ggmlvk::ggml_profile({"),
      last = c("})", "print(profile)")
    )
  }
  flag <- if (length(attached)) paste0("--packages=", paste(attached, collapse = ","))
  list(
    base = list(command = rscript),
    plain = list(command = rscript, line = line(FALSE)),
    resident = list(command = rscript, line = line(TRUE)),
    launcher = list(command = c(gpu_rscript, "--resident", flag)),
    no_card = list(command = c("env", "VK_DRIVER_FILES=none", rscript), line = line(FALSE)),
    other_build = list(
      command = c("env", paste0("R_LIBS=", other_libraries), rscript), line = line(FALSE)
    ),
    plain_profile = profiled(FALSE),
    resident_profile = profiled(TRUE)
  )
}
other_libraries <- paste(c(Sys.getenv("BENCH_OTHER_LIBRARY"), .libPaths()), collapse = ":")
chosen_ways <- strsplit(Sys.getenv("BENCH_WAYS", "base plain resident launcher no_card"), " ")[[1]]
turns <- as.integer(Sys.getenv("BENCH_TURNS", "1"))

# The script's lines, with its sizes scaled.
script_lines <- function(path) {
  lines <- readLines(path)
  sizes <- grep("^\\w+ <- [0-9]{2,}$", lines)
  scaled_sizes <- vapply(as.numeric(sub(".* ", "", lines[sizes])), scaled, 0)
  replace(lines, sizes, paste(sub(" [0-9]+$", "", lines[sizes]), pmax(scaled_sizes, 4)))
}

# The seconds that the script takes, and the numbers in its `result`.
run_script <- function(lines, way) {
  files <- c(script = tempfile(fileext = ".R"), result = tempfile(), messages = tempfile())
  keep <- sprintf("saveRDS(lapply(result, as.double), '%s', compress = FALSE)", files[["result"]])
  writeLines(c(way$line, lines, way$last, keep), files[["script"]])
  started <- now()
  arguments <- shQuote(c(way$command[-1], files[["script"]]))
  status <- system2(way$command[1], arguments, stderr = files[["messages"]])
  seconds <- now() - started
  if (status != 0) {
    stop(paste(readLines(files[["messages"]]), collapse = "\n"))
  }
  list(seconds = seconds, result = readRDS(files[["result"]]))
}

# A run that has to compile a shader fills the caches, and the next one counts.
run_warm <- function(way, lines) {
  shaders <- function() list.files(ggmlvk:::in_user_cache("shaders"))
  known <- shaders()
  first <- run_script(lines, way)
  if (all(shaders() %in% known)) first else run_script(lines, way)
}

name_of <- function(path) sub("[.]R$", "", basename(path))

compare_ways <- function(path) {
  name <- name_of(path)
  lines <- script_lines(path)
  attached <- sub("library\\((.*)\\)", "\\1", grep("^library", lines, value = TRUE))
  named <- if (startsWith(name, "package-")) attached
  times <- NULL
  for (turn in seq_len(turns)) {
    runs <- lapply(ways(named, attached)[chosen_ways], run_warm, lines = lines)
    times <- rbind(times, vapply(runs, `[[`, 0, "seconds"))
  }
  seconds <- apply(times, 2L, stats::median)
  error <- function(x, expected) if (identical(x, expected)) 0 else relative_error(x, expected)
  errors <- vapply(runs, function(run) max(mapply(error, run$result, runs[[1]]$result)), 0)
  for (way in chosen_ways[-1]) {
    show_row(paste0(name, ", ", way), seconds[[way]], chosen_ways[1], seconds[[1]], errors[[way]])
  }
  list(ratios = seconds[[1]] / seconds, error = max(errors))
}

paths <- list.files("bench/scripts", recursive = TRUE, full.names = TRUE)
chosen <- commandArgs(TRUE)
if (length(chosen)) {
  stopifnot(chosen %in% name_of(c(paths, dirname(paths))))
  paths <- paths[name_of(paths) %in% chosen | name_of(dirname(paths)) %in% chosen]
}
found <- lapply(paths, compare_ways)
ratios <- as.data.frame(do.call(rbind, lapply(found, `[[`, "ratios")))
lapply(split(ratios, name_of(dirname(paths))), function(group) {
  round(rbind(`geometric mean` = exp(colMeans(log(group))), slowest = vapply(group, min, 0)), 2)
})
show_machine()
stopifnot(vapply(found, `[[`, 0, "error") < 1e-6)
