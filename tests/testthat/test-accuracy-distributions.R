count <- 3000L
edges <- c(0, -0, 1, -1, Inf, -Inf, NaN, NA)

test_that("pnorm() and qnorm() have R's values far into the tails", {
  local_accelerated()
  set.seed(1)
  z <- c(edges, wide_scores(count), -1e5, 1e200, 1e-300)
  # R gives 0 where a double could still hold a few digits.
  expect_tails(pnorm(z), z = z, floor = 1e-295)
  expect_tails(pnorm(z, mean, sd), z = z, mean = 0.3, sd = 1.7, floor = 1e-295)

  p <- c(0, 1, 0.5, NA, NaN, runif(count), log_uniform(count, 1e-307, 1))
  p <- c(p, 1 - log_uniform(count, 1e-16, 1))
  expect_tails(qnorm(p), p = p, logs = FALSE)
  expect_tails(qnorm(p, 50, 0.02), p = p, logs = FALSE)
  # R's own error near the median is about 1e-16.
  expect_tails(qnorm(p), p = c(log(p), -p), logs = TRUE, floor = 1e-3)
})

test_that("pt() has R's values for every size of df", {
  local_accelerated()
  set.seed(2)
  t <- c(edges, wide_scores(count), c(-1, 1) * log_uniform(count, 1e-40, 1e130), 1e-300)
  expect_tails(pt(t, df), t = t, df = 2 * random_shapes(length(t), 0.05, 1e8))
  expect_tails(pt(t, df), t = t, df = 2 * random_shapes(length(t), 0.05, 50))
})

test_that("pgamma() and pchisq() have R's values", {
  local_accelerated()
  set.seed(3)
  shape <- random_shapes(count, 0.05, 1000)
  x <- shape * exp(wide_scores(count) * log_spread(shape))
  x[1:308] <- c(edges, log_uniform(300, 1e-270, 1e270))
  expect_tails(pchisq(2 * x, 2 * shape), x = x, shape = shape)
  expect_tails(pgamma(x / 3, shape, 3), x = x, shape = shape)
  expect_tails(pgamma(x * 0.7, shape, scale = 0.7), x = x, shape = shape)
})

test_that("pbeta() and pf() have R's values", {
  local_accelerated()
  set.seed(4)
  shapes <- cbind(random_shapes(2 * count, 0.05, 1000), random_shapes(2 * count, 0.05, 1e8))
  shapes[seq_len(count), ] <- shapes[seq_len(count), 2:1]
  a <- shapes[, 1L]
  b <- shapes[, 2L]
  f <- exp(wide_scores(2 * count) * sqrt(log_spread(a)^2 + log_spread(b)^2))
  f[sample(2 * count, 300)] <- log_uniform(300, 1e-250, 1e250)
  x <- plogis(log(f) + log(a / b))
  # R keeps the far tails of these shapes.
  least <- suppressWarnings(pmin(
    stats::pf(f, 2 * a, 2 * b), stats::pf(f, 2 * a, 2 * b, lower.tail = FALSE)
  ))
  is_for_r <- pmin(a, b) > 1 & pmin(a, b) < 40 & least < 1e-220
  f[is_for_r] <- 1
  x[is_for_r] <- 0
  f[seq_along(edges)] <- x[seq_along(edges)] <- edges
  expect_tails(pbeta(x, a, b), x = x, a = a, b = b)
  expect_tails(pf(f, 2 * a, 2 * b), f = f, a = a, b = b)
})

test_that("the slowest fractions end, at the limits of the parameters", {
  local_accelerated()
  # The fraction changes sides where the argument of the gamma function is 1 more than its shape.
  shape <- rep(c(0.05, 1000), each = 200)
  z <- shape + 1 + seq(-0.1, 0.1, length.out = 200)
  expect_tails(pchisq(2 * z, 2 * shape), z = z, shape = shape)
  expect_tails(pbeta(x, a, b), x = z / (1e8 + shape + 2), a = shape, b = rep(1e8, 400))
})

test_that("a missing parameter gives R's kind of missing value", {
  local_accelerated()
  grid <- expand.grid(rep(list(c(0.5, NA, NaN, 1)), 4))
  expect_tails(pbeta(x, a, b), x = grid[[1L]], a = grid[[2L]], b = grid[[3L]])
})
