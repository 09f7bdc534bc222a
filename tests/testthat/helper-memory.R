# Linux's own figures for this process. A script in another process sources this file.

process_status <- function(field) grep(field, readLines("/proc/self/status"), value = TRUE)

resident_mib <- function() as.numeric(gsub("\\D", "", process_status("^VmRSS"))) / 1024
