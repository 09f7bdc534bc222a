#' Tune matrix products for a device
#'
#' A [device][ggmlvk-package] (GPU) computes a product in small blocks, called *tiles*, and the
#' fastest shape of tile depends on the device. By default the package takes the shape from a table
#' for each make of GPU. This function times every shape in the table on one device, checks its
#' result, and keeps the fastest for each precision. It takes from a few seconds to a minute.
#'
#' The fastest shapes are saved in a file in `tools::R_user_dir("ggmlvk", "cache")`, and used by
#' later R sessions. They apply to one GPU, driver and version of the package. A file that is out of
#' date or damaged is ignored, and deleting the file restores the defaults. Changing the tile may
#' change the last digits of a result.
#'
#' @param device A device id, counted from 0.
#' @param save Whether to save the fastest shapes. If not, they last for this R session.
#' @return A data frame with a row for each shape that was tried: its `prec`, its `tile`, its speed
#'   in `gflops` (10^9 arithmetic operations per second), and whether it is the `best`. The speed is
#'   `NA` for a shape that did not work.
#' @examples
#' \donttest{
#' if (ggml_vulkan_available()) {
#'   ggml_vulkan_tune(save = FALSE)
#' }
#' }
#' @export
ggml_vulkan_tune <- function(device = 0L, save = TRUE) {
  save <- check_flag(save, "save")
  info <- device_info(device)
  id <- use_devices(as.integer(device))
  results <- do.call(rbind, lapply(c(if (info$fp64) "f64", "f32"), time_tiles, id))
  if (save) {
    path <- tuning_file()
    problem <- checked(.Call(wrap__save_tuning, id, path, cache_version()))
    if (!is.null(problem)) {
      warn("Could not store the tuning in ", path, ": ", problem)
    }
  }
  results
}

time_tiles <- function(prec, id) {
  tiles <- tile_candidates(id, prec)
  found <- await(.Call(wrap__tune, native_options("measure", prec = prec), id, tiles))
  data.frame(prec = prec, tile = tiles, gflops = found$gflops, best = found$best)
}

tile_candidates <- function(id, prec) checked(.Call(wrap__tile_candidates, id, prec))
