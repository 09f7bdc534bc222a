# What gpu-Rscript has R run before the user's script.

local({
  given <- Sys.getenv(paste0("GGMLVK_START_", c("PACKAGE", "RESIDENT", "COPIES")))
  loadNamespace("ggmlvk", lib.loc = c(dirname(given[[1L]]), .libPaths()))
  # The script's child processes start as they would have.
  Sys.unsetenv(c("R_TESTS", names(given)))
  packages <- strsplit(given[[3L]], ",", fixed = TRUE)[[1L]]
  ggmlvk::ggml_accelerate(resident = as.logical(given[[2L]]), packages = packages)
})
