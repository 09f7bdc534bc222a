# Whole analyses, each in a process of its own from R's start to its exit. Arguments choose among
# the scripts by name, and BENCH_WAYS among the ways to run them.
source("bench/common.R")

rscript <- file.path(R.home("bin"), "Rscript")
gpu_rscript <- system.file("bin", "gpu-Rscript", package = "ggmlvk")

# Each way has its command, and the lines that go at the top and the end of the script.
ways <- function(package) {
  line <- function(resident) {
    deparse(bquote(ggmlvk::ggml_accelerate(resident = .(resident), packages = .(package))))
  }
  list(
    base = list(command = rscript),
    plain = list(command = rscript, line = line(FALSE)),
    resident = list(command = rscript, line = line(TRUE)),
    profiled = list(
      command = rscript, line = c(line(TRUE), "profile <- ggmlvk::ggml_profile({"),
      last = c("})", "print(round(attr(profile, 'seconds'), 2))")
    ),
    gpu = list(command = c(gpu_rscript, sprintf("--packages=%s", package))),
    gpu_resident = list(command = c(gpu_rscript, "--resident", sprintf("--packages=%s", package)))
  )
}
chosen_ways <- strsplit(Sys.getenv("BENCH_WAYS", "base plain resident gpu_resident"), " ")[[1]]

# The script's lines, with its sizes scaled.
script_lines <- function(path) {
  lines <- readLines(path)
  sizes <- grep("^\\w+ <- [0-9]+$", lines)
  scaled_sizes <- vapply(as.numeric(sub(".* ", "", lines[sizes])), scaled, 0)
  replace(lines, sizes, paste(sub(" [0-9]+$", "", lines[sizes]), pmax(scaled_sizes, 4)))
}

# The seconds that the script takes, and the numbers in its `result`.
run_script <- function(lines, way) {
  files <- c(script = tempfile(fileext = ".R"), result = tempfile())
  keep <- sprintf("saveRDS(lapply(result, as.double), '%s', compress = FALSE)", files[["result"]])
  writeLines(c(way$line, lines, way$last, keep), files[["script"]])
  started <- now()
  status <- system2(way$command[1], c(way$command[-1], files[["script"]]))
  stopifnot(status == 0)
  list(seconds = now() - started, result = readRDS(files[["result"]]))
}

compare_ways <- function(path) {
  name <- sub("[.]R$", "", basename(path))
  package <- if (startsWith(name, "package-")) sub("package-", "", name)
  runs <- lapply(ways(package)[chosen_ways], run_script, lines = script_lines(path))
  seconds <- vapply(runs, `[[`, 0, "seconds")
  errors <- vapply(runs, function(run) max(mapply(relative_error, run$result, runs[[1]]$result)), 0)
  for (way in chosen_ways[-1]) {
    show_row(paste0(name, ", ", way), seconds[[way]], chosen_ways[1], seconds[[1]], errors[[way]])
  }
  list(seconds = seconds, error = max(errors))
}

paths <- list.files("bench/scripts", full.names = TRUE)
if (length(commandArgs(TRUE))) paths <- file.path("bench/scripts", paste0(commandArgs(TRUE), ".R"))
found <- lapply(paths, compare_ways)
seconds <- do.call(rbind, lapply(found, `[[`, "seconds"))
ratios <- seconds[, 1] / seconds
round(rbind(`geometric mean` = exp(colMeans(log(ratios))), slowest = apply(ratios, 2, min)), 2)
show_machine()
stopifnot(vapply(found, `[[`, 0, "error") < 1e-6)
