# What gpu-Rscript has R run before the user's script.

local({
  package <- Sys.getenv("GGMLVK_START_PACKAGE")
  resident <- as.logical(Sys.getenv("GGMLVK_START_RESIDENT"))
  # The script's child processes start as they would have.
  Sys.unsetenv(c("R_TESTS", "GGMLVK_START_PACKAGE", "GGMLVK_START_RESIDENT"))
  loadNamespace("ggmlvk", lib.loc = c(dirname(package), .libPaths()))
  ggmlvk::ggml_accelerate(resident = resident)
})
