# Lints the named files, or all of the project's R code.

files <- commandArgs(trailingOnly = TRUE)
if (length(files) == 0) {
  folders <- c("R", "tests", "tools", "bench", "inst", "src", "vignettes")
  files <- list.files(folders, "[.](R|Rmd)$", recursive = TRUE, full.names = TRUE)
}

# Tests call testthat and their helper files without naming a package.
library(testthat)
helpers <- new.env(parent = asNamespace("ggmlvk"))
invisible(source_test_helpers("tests/testthat", helpers))
attach(helpers, name = "test helpers", warn.conflicts = FALSE)

# Benchmarks call what bench/common.R defines.
for (line in parse("bench/common.R")) {
  if (identical(line[[1]], quote(`<-`)) && identical(line[[3]][[1]], quote(`function`))) eval(line)
}

# Loaded here and not only in the workers, for its print method.
lint_file <- lintr::lint
lints <- parallel::mclapply(files, lint_file, mc.cores = 2)
for (found in lints[lengths(lints) > 0]) print(found)
cat(sprintf("lintr: %d lints in %d files\n", sum(lengths(lints)), length(files)))
quit(status = as.integer(any(lengths(lints) > 0)))
