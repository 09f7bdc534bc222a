order_data <- function(n) {
  x <- awkward_values(n)
  whole <- sample(c(NA, -.Machine$integer.max, .Machine$integer.max, -3:40), n, TRUE)
  script_env(
    x = x, whole = whole, flags = x > 0, named = setNames(x, paste0("n", seq_len(n))),
    smooth = rnorm(n), few = round(runif(n) * 3), same = rep(2.5, n), rising = sort(rnorm(n)),
    wide = sample(1e9, n, TRUE), square = matrix(x[seq_len(n - n %% 4)], 4)
  )
}

for_operands <- function(name, operands, ...) {
  unlist(lapply(operands, function(x) with_each(call(name, as.name(x)), ...)))
}

places <- list(TRUE, FALSE, NA)
directions <- c(TRUE, FALSE)

test_that("orders, sorted values and ranks are R's, with its ties, zeros and missing values", {
  local_threaded()
  set.seed(1)
  for (n in c(259, 5003, 70001)) {
    env <- order_data(n)
    operands <- if (n < 1000) ls(env) else c("x", "whole", "smooth", if (n > 1e4) "few")
    for (name in c("order", "sort")) {
      expect_same_bits(for_operands(name, operands, na.last = places, decreasing = directions), env)
    }
    ties <- c("average", "first", "last", "max", "min")
    gaps <- if (n < 1000) c(places, "keep") else TRUE
    expect_same_bits(for_operands("rank", operands, na.last = gaps, ties.method = ties), env)
    keys <- quote(order(few, whole, x))
    expect_same_bits(with_each(keys, na.last = places, decreasing = directions), env)
  }
  expect_same_bits(env = env, alist(
    sort(x), sort(x, TRUE), sort(named, method = "radix"), order(x), order(k = rising), rank(x),
    rank(x, ties = "f"), sort(x, dec = TRUE, na = TRUE), order(rev(rising)), sort(x + NA)
  ))
})

test_that("medians, quantiles and deviations are R's to the last bit", {
  local_threaded()
  set.seed(2)
  levels <- list(c(0, 1, 0.5, 0.07, 1 / 3), seq(0, 1, 0.01), runif(3), 1L)
  for (n in c(300, 301, 1000, 70001)) {
    env <- order_data(n)
    env$x <- env$x + 0
    env$whole <- env$whole %/% 4L
    operands <- if (n < 1000) c("x", "whole", "few", "same", "wide") else "smooth"
    quantiles <- for_operands("quantile", operands, probs = levels, type = 1:9, na.rm = TRUE)
    expect_same_bits(quantiles, env)
    expect_same_bits(for_operands("median", operands, na.rm = c(TRUE, FALSE)), env)
    expect_same_bits(for_operands("mad", operands, na.rm = c(TRUE, FALSE)), env)
    expect_same_bits(env = env, alist(
      quantile(smooth), quantile(smooth, 1 / 3, digits = 3), quantile(wide, names = FALSE),
      quantile(smooth, c(a = 0.1)), mad(smooth, 0.25, 1), mad(wide, low = TRUE),
      mad(smooth, high = TRUE), median(-abs(few) * 0), median(setNames(smooth, wide))
    ))
  }
})

test_that("adjusted p-values are R's", {
  local_threaded()
  set.seed(3)
  methods <- c("holm", "hochberg", "bonferroni", "BH", "BY", "fdr")
  for (n in c(256, 70001)) {
    p <- replace(runif(n)^9, sample(n, 90), c(NA, NaN, 0, 1, 0.01, 0.01))
    env <- script_env(p = p, named = setNames(p, seq_len(n)), square = matrix(p[1:256], 16))
    expect_same_bits(for_operands("p.adjust", c("p", "named", "square"), method = methods), env)
    expect_same_bits(with_each(quote(p.adjust(p)), method = methods, n = 3 * n), env)
  }
})

test_that("what the threads cannot promise is left to R, with its warnings and errors", {
  local_threaded()
  set.seed(4)
  env <- order_data(301)
  env$zeros <- c(rep(c(0, -0), 150), -0)
  expect_same_bits(env = env, route = "cpu", alist(
    median(zeros), quantile(zeros), quantile(x), quantile(smooth, 2), quantile(smooth, c(NA, 0.5)),
    quantile(smooth, type = 10), quantile(smooth, numeric()),
    median(flags), mad(whole, na.rm = TRUE),
    mad(x, low = TRUE), mad(smooth[-1], low = TRUE, high = TRUE), mad(smooth, c(a = 1)),
    sort(x, partial = 3), sort(smooth, index.return = TRUE), sort(x, method = "quick"), sort(x, NA),
    sort(as.character(x)), sort(factor(few)), sort(array(x)), sort(1:300), sort(Sys.Date() + few),
    order(x, 1:3), order(x, as.character(x)), order(), order(x, decreasing = NA), order(list(x)),
    rank(x, ties.method = "random"), rank(x, ties.method = "m"), rank(x, "a"), p.adjust(-abs(x)),
    p.adjust(few / 3, "hommel"), p.adjust(few / 3, "none"), p.adjust(few / 3, n = 5),
    p.adjust(few / 3, "b?"), median(x, na.rm = NA), quantile(smooth, digits = "a")
  ))
})

test_that("a script's own methods still get their calls", {
  local_threaded()
  set.seed(5)
  own <- function(x, ...) "own"
  env <- script_env(x = rnorm(300), median.numeric = own, sort.double = own, quantile.default = own)
  for (call in alist(median(x), sort(x), quantile(x))) {
    expect_identical(script_outcome(call, env)$value, "own")
  }
})

test_that("an unasked result is read as the plain matrix", {
  local_accelerated(resident = TRUE)
  set.seed(6)
  env <- script_env(A = matrix(sample(-5:5, 300, TRUE), 10))
  expect_same_bits(env = env, alist(
    sort(crossprod(A)), order(crossprod(A)), rank(crossprod(A)), quantile(crossprod(A) + 0.5),
    apply(crossprod(A), 2, rank), apply(crossprod(A) + 0.5, 1, quantile, 0.1), as.dist(crossprod(A))
  ))
})
