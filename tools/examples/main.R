# Chooses the topics, has them run, and judges the differences. See tools/examples-compare.

all_modes <- c("line", "resident", "launcher")
# A process that hangs fails the comparison. No sound one comes near this.
hang_seconds <- 3600

comparison <- new.env()
sys.source("tools/examples/controls.R", comparison)

read_list <- function(name) {
  path <- file.path("tools/examples", name)
  utils::read.delim(path, colClasses = "character", comment.char = "#", quote = "", fill = FALSE)
}
words_of <- function(text) unlist(strsplit(text, "[ ,]+"))

given <- commandArgs(trailingOnly = TRUE)
option <- function(name) sub("^[^=]*=", "", given[startsWith(given, paste0("--", name, "="))])
named <- given[!startsWith(given, "--")]
modes <- if (length(option("modes"))) words_of(option("modes")) else all_modes
if (!all(modes %in% all_modes)) stop("The modes are ", toString(all_modes), ".", call. = FALSE)
folder <- c(option("keep"), tempfile())[1L]
dir.create(folder, showWarnings = FALSE, recursive = TRUE)
folder <- normalizePath(folder)

listed <- read_list("topics.tsv")
expected <- read_list("expected.tsv")
stopifnot(nzchar(expected$cause), words_of(expected$modes) %in% all_modes)

topics_of <- function(package) {
  own <- named[sub(":.*", "", named) == package]
  whole <- if (!length(own) || package %in% own) words_of(listed$topics[listed$package == package])
  topics <- union(whole, sub(".*:", "", setdiff(own, package)))
  if (!length(topics)) stop("topics.tsv has no topics of ", package, ".", call. = FALSE)
  topics
}

modes_of <- function(package) {
  is_share <- !length(named) && !"--all" %in% given
  if (is_share) intersect(modes, listed$share[listed$package == package]) else modes
}

# Writes the code of each topic into a file, and returns their paths.
write_examples <- function(package, topics) {
  pages <- tools::Rd_db(package)
  names(pages) <- sub("[.][Rr]d$", "", basename(names(pages)))
  files <- file.path(folder, package, paste0(topics, ".R"))
  dir.create(dirname(files[1L]), showWarnings = FALSE)
  for (at in seq_along(topics)) {
    page <- pages[[topics[at]]]
    if (!is.null(page)) tools::Rd2ex(page, files[at], commentDonttest = TRUE)
    if (!file.exists(files[at])) stop(package, ":", topics[at], " has no examples.")
  }
  files
}

# The record of each file's run, from one new R process.
run_examples <- function(package, mode, files) {
  records <- file.path(folder, package, mode)
  unlink(records, recursive = TRUE)
  dir.create(records)
  command <- if (mode == "launcher") {
    launcher <- system.file("bin", "gpu-Rscript", package = "ggmlvk", mustWork = TRUE)
    c("sh", launcher, "--resident", paste0("--packages=", package))
  } else {
    file.path(R.home("bin"), "Rscript")
  }
  script <- c("--vanilla", "tools/examples/record.R", mode, package, records, files)
  log <- file.path(records, "log")
  status <- system2(command[1L], shQuote(c(command[-1L], script)), log, log, timeout = hang_seconds)
  if (status != 0L) {
    last <- paste(utils::tail(readLines(log), 15L), collapse = "\n")
    stop("R ended with status ", status, " in the mode ", mode, ":\n", last)
  }
  lapply(file.path(records, sub("[.]R$", ".rds", basename(files))), readRDS)
}

# What is wrong with the differences that were `found`: one text for each problem.
judge <- function(topic, mode, found) {
  is_own <- expected$topic == topic & vapply(expected$modes, function(x) mode %in% words_of(x), NA)
  due <- words_of(expected$parts[is_own])
  unlisted <- vapply(setdiff(names(found), due), function(part) {
    paste(c(sprintf("%s, %s: %s", topic, mode, part), found[[part]]), collapse = "\n    ")
  }, "")
  gone <- setdiff(due, names(found))
  c(unlisted, sprintf("%s, %s: %s no longer differs, but expected.tsv lists it", topic, mode, gone))
}

compare_package <- function(package) {
  topics <- topics_of(package)
  files <- write_examples(package, topics)
  plain <- run_examples(package, "plain", files)
  unlist(lapply(modes_of(package), function(mode) {
    seconds <- system.time(accelerated <- run_examples(package, mode, files))[["elapsed"]]
    found <- Map(comparison$differences, plain, accelerated)
    problems <- Map(judge, paste0(package, ":", topics), mode, found)
    failed <- sum(lengths(problems) > 0L)
    cat(sprintf("%s, %s: %d of %d failed, %.0f s\n", package, mode, failed, length(files), seconds))
    problems
  }))
}

packages <- if (length(named)) unique(sub(":.*", "", named)) else listed$package
packages <- Filter(function(package) length(modes_of(package)) > 0L, packages)
outcomes <- parallel::mclapply(packages, mc.cores = 2L, mc.preschedule = FALSE, function(name) {
  failure <- function(e) paste0(name, ": ", conditionMessage(e))
  as.character(tryCatch(compare_package(name), error = failure))
})
# A worker that was killed leaves NULL.
stopifnot(length(outcomes) > 0L, vapply(outcomes, is.character, NA))
problems <- unlist(outcomes)

known <- unlist(Map(paste0, listed$package, ":", lapply(listed$topics, words_of)))
strays <- setdiff(expected$topic, known)
problems <- c(problems, sprintf("%s is in expected.tsv, but not in topics.tsv", strays))
cat(sprintf("\n%s\n", problems), sep = "")
cat(sprintf("\nExamples of %d packages: %d problems\n", length(packages), length(problems)))
quit(status = as.integer(length(problems) > 0L))
