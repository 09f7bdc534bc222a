# Prints the checks in a log of R CMD check whose findings cran-comments.md does not explain.

found <- tools::check_packages_in_dir_details(logs = commandArgs(trailingOnly = TRUE))
has_heading <- paste("### checking", found$Check) %in% readLines("cran-comments.md")

# R takes some base functions, for which the package has S4 generics, for S3 methods.
names_only_those <- function(lines) {
  names <- grep("^[^ ]+:$|^  [[:alnum:]_. ]+$", lines, value = TRUE)
  length(names) > 0L && all(grepl("^ *(max([.]col)?|qr([.][[:alpha:]]+)?):?$", names))
}
is_mistaken <- startsWith(found$Check, "S3 generic") &
  vapply(strsplit(found$Output, "\n"), names_only_those, NA)

# The analysis of the code may object to the one call of attach(), and to nothing else.
is_only_attach <- function(lines) {
  sum(grepl("^ +attach[(]", lines)) == 1L && all(grepl("attach|^File |^$", lines))
}
has_heading <- has_heading & (!startsWith(found$Check, "R code for") |
  vapply(strsplit(found$Output, "\n"), is_only_attach, NA))
is_explained <- found$Status == "NOTE" & has_heading | is_mistaken
writeLines(found$Check[found$Status %in% c("ERROR", "WARNING", "NOTE") & !is_explained])
