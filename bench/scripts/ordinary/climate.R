# Climate: monthly anomalies on a grid, their trends, leading patterns, spectra and extremes.
set.seed(1)
months <- 960
places <- 16000
time <- seq_len(months) / 12
season <- gl(12, 1, months)
modes <- sapply(c(0.9, 0.8, 0.6), function(memory) arima.sim(list(ar = memory), months))
field <- outer(sin(2 * pi * time), runif(places, 2, 10)) + outer(time, rnorm(places, 0.02, 0.01)) +
  modes %*% matrix(rnorm(3 * places, sd = 0.3), 3) + rnorm(months * places)

anomaly <- field - (rowsum(field, season) / tabulate(season))[season, ]
trend <- lm(anomaly ~ time)
anomaly <- resid(trend)
patterns <- prcomp(anomaly, rank. = 3)
spectrum <- rowMeans(Mod(mvfft(anomaly))^2)[2:(months / 2)]
links <- cor(anomaly, patterns$x)
extremes <- apply(anomaly, 2, quantile, 0.95)
hot <- rowMeans(sweep(anomaly, 2, extremes, ">"))
result <- list(coef(trend)[2, ], patterns$sdev[1:5], spectrum, abs(links), hot)
