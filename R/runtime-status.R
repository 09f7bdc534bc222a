#' Print what Vulkan offers on this machine
#'
#' Run this first if the package does not use your GPU. If there is no usable
#' [device][ggmlvk-package] (GPU), it says what to install. It prints:
#'
#' * The package's version, and whether it was installed with hard exit (see
#'   [ggml_vulkan_shutdown()]).
#' * Whether the Vulkan loader, the system library that finds GPU drivers, is there.
#' * Each device that was found, with the reason if it is not used.
#' * Any kind of work for which a device has failed its test (see [ggml_vulkan_selftest()]).
#'
#' @return `NULL`, invisibly.
#' @examples
#' ggml_vulkan_status()
#' @export
ggml_vulkan_status <- function() {
  status <- vulkan_status()
  print_log()
  build <- if (ggml_vulkan_hard_exit_available()) "hard-exit build" else "default build"
  writeLines(c(
    paste0("ggmlvk ", getNamespaceVersion(topenv()), " (", build, ")"),
    if (failed(status)) status$message else status_lines(status)
  ))
  invisible()
}

status_lines <- function(status) {
  if (is.na(status$loader)) {
    return(c(paste0("Vulkan loader: not found (", status$loader_error, ")"), install_advice()))
  }
  usable <- vapply(status$found, function(found) !is.na(found$id), NA)
  c(
    paste0("Vulkan loader: ", status$loader, if (status$validating) ", with the validation layer"),
    if (!status$has_driver) "Vulkan driver: not found",
    unlist(lapply(status$found, function(found) c(device_line(found), failure_lines(found$id)))),
    if (!any(usable)) install_advice()
  )
}

device_line <- function(found) {
  caps <- found$caps
  if (is.na(found$id)) {
    return(paste0("Not used: ", caps$name, ": ", found$refusal, "."))
  }
  paste0(
    "Device ", found$id, ": ", caps$name, "\n  ", caps$kind, ", ", format_bytes(caps$total_memory),
    ", ", if (caps$fp64) "double precision" else "no double precision",
    ", Vulkan ", caps$api_version, ", driver ", caps$driver
  )
}

failure_lines <- function(id) {
  failures <- if (!is.na(id)) .Call(wrap__device_failures)[[id + 1L]]
  sprintf(
    "  Not used for %s: it gave wrong numbers in a known-answer test in %s.",
    failures$family, failures$prec
  )
}

install_advice <- function(system = Sys.info()[["sysname"]]) {
  c(
    "No usable device: calls that leave the choice to the package run on R's BLAS.",
    switch(system,
      Windows = "To use a GPU, install the current driver from its maker, which includes Vulkan.",
      Darwin = c(
        "To use the GPU, install MoltenVK: brew install molten-vk vulkan-loader",
        "The GPU needs macOS 13 or later."
      ),
      c(
        "To use a GPU, install the Vulkan loader and a driver:",
        "  Debian, Ubuntu: apt install libvulkan1 mesa-vulkan-drivers",
        "  Fedora:         dnf install vulkan-loader mesa-vulkan-drivers",
        "NVIDIA cards need NVIDIA's driver; in a container, NVIDIA_DRIVER_CAPABILITIES=all too."
      )
    )
  )
}
