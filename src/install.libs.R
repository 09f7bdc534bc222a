# R runs this in place of copying every library in this folder to `libs`. What is built on Linux
# only is not for R to load, so it has a folder of its own.

install_files <- function(files, folder) {
  files <- files[file.exists(files)]
  if (length(files)) {
    dir.create(folder, recursive = TRUE, showWarnings = FALSE)
    stopifnot(file.copy(files, folder, overwrite = TRUE))
  }
}

install_files(
  c(paste0("ggmlvk", SHLIB_EXT), "symbols.rds"), file.path(R_PACKAGE_DIR, paste0("libs", R_ARCH))
)
install_files(list.files("extras", full.names = TRUE), file.path(R_PACKAGE_DIR, "lib"))
