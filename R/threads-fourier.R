# Fourier transforms.

#' @include ops-declare.R
NULL

local(for (name in c("stats::fft", "stats::mvfft")) {
  declare_threaded(name, c("z", "inverse"), left_to_r = "values that are missing or above 1e280")
})
