# Fourier transforms.

#' @include ops-declare.R
NULL

declare_threaded("stats::fft", c("z", "inverse"))
declare_threaded("stats::mvfft", c("z", "inverse"))
