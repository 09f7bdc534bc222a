# Microscopy: Richardson and Lucy's deconvolution, by Fourier transforms.
set.seed(1)
k <- 1280
g <- dnorm(pmin(0:(k - 1), k:1), sd = 3)
otf <- fft(outer(g, g) / sum(g)^2)
blur <- function(a) Re(fft(fft(a) * otf, inverse = TRUE)) / k^2
seen <- matrix(rpois(k^2, blur(matrix(5 + 2000 * (runif(k^2) < 0.01), k))), k)

estimate <- matrix(mean(seen), k, k)
for (i in 1:15) estimate <- estimate * blur(seen / blur(estimate))
result <- list(max(estimate), sd(estimate))
