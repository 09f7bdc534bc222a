# What gpu-Rscript has R run before the user's script.
#
# R reads this file before any profile. Since the user's profile may add libraries and hooks, the
# file has R read it again in that profile's place, and starts the package after the profile.

local({
  given <- Sys.getenv(paste0("GGMLVK_START_", c("PACKAGE", "RESIDENT", "COPIES", "PROFILE")))
  # The library is loaded by now, and the programs that R starts would gain nothing from it.
  preloaded <- strsplit(Sys.getenv("LD_PRELOAD"), ":", fixed = TRUE)[[1L]]
  others <- preloaded[preloaded != Sys.getenv("GGMLVK_START_PRELOAD")]
  if (length(others)) Sys.setenv(LD_PRELOAD = paste(others, collapse = ":"))
  Sys.unsetenv(c("GGMLVK_START_PRELOAD", if (!length(others)) "LD_PRELOAD"))
  has_our_size <- identical(Sys.getenv("R_NSIZE"), Sys.getenv("GGMLVK_START_NODES"))
  Sys.unsetenv(c("GGMLVK_START_NODES", if (has_our_size) "R_NSIZE"))

  is_first <- nzchar(Sys.getenv("R_TESTS"))
  flags <- commandArgs()[cumsum(commandArgs() == "--args") == 0L]
  if (is_first && !any(c("--vanilla", "--no-init-file") %in% flags)) {
    own <- Sys.getenv("R_PROFILE_USER")
    Sys.setenv(GGMLVK_START_PROFILE = own, R_PROFILE_USER = Sys.getenv("R_TESTS"), R_TESTS = "")
  } else {
    # The script's child processes start as they would have.
    Sys.unsetenv(c("R_TESTS", names(given), if (!is_first) "R_PROFILE_USER"))
    profiles <- if (!is_first) c(".Rprofile", "~/.Rprofile")
    if (nzchar(given[[4L]])) {
      profiles <- given[[4L]]
      Sys.setenv(R_PROFILE_USER = profiles)
    }
    profile <- Find(file.exists, profiles)
    if (!is.null(profile)) {
      source(profile, print.eval = TRUE)
    }
    loadNamespace("ggmlvk", lib.loc = c(dirname(given[[1L]]), .libPaths()))
    packages <- Filter(nzchar, strsplit(given[[3L]], ",", fixed = TRUE)[[1L]])
    ggmlvk::ggml_accelerate(resident = as.logical(given[[2L]]), packages = packages)
  }
  invisible()
})
