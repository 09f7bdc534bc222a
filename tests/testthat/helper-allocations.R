# How many vectors with at least this many `cells` R allocates while it evaluates `code`.
allocations <- function(code, cells) {
  testthat::skip_if_not(capabilities("profmem"), "R cannot list its allocations")
  file <- withr::local_tempfile()
  utils::Rprofmem(file, threshold = 8 * cells)
  tryCatch(code, finally = utils::Rprofmem(NULL))
  length(grep("^[0-9]", readLines(file)))
}
