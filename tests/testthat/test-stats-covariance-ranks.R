uses <- c("everything", "all.obs", "complete.obs", "na.or.complete", "pairwise.complete.obs")

# Each of the `calls` by this `method`, with each of the `uses`.
by_method <- function(calls, method, uses) {
  unlist(lapply(uses, function(use) {
    lapply(calls, function(call) as.call(c(as.list(call), use = use, method = method)))
  }))
}

counted <- c(
  by_method(alist(cor(x), cor(x, y), cov(x), cov(x, y)), "kendall", "everything"),
  by_method(alist(cor(x), cor(x, y)), "kendall", "pairwise"),
  by_method(alist(cor(x), cor(x, y)), "spearman", "pairwise")
)

on_one <- function(x) as_gpu_matrix(x, 0)

# Columns with few ties and with many, with infinities, and with this share of `missing` cells.
ranked_matrix <- function(rows, cols, missing = 0) {
  x <- round(random_matrix(rows, cols) * rep(10^(seq_len(cols) %% 4), each = rows) / 2)
  x[sample(length(x), length(x) / 20)] <- sample(c(Inf, -Inf, -0), length(x) / 20, TRUE)
  gaps <- sample(length(x), missing * length(x))
  replace(x, gaps, sample(c(NA, NaN), length(gaps), TRUE))
}

# If a column with a missing value comes before one with none, R's Kendall correlation of one matrix
# warns of a zero deviation on some runs, though there is none.
whole_first <- function(x) x[, order(colSums(is.na(x)) > 0)]

test_that("rank correlations are base R's on ragged sizes, with ties, infinities and gaps", {
  need_devices()
  withr::local_seed(1)
  for (rows in c(2, 3, 32, 33, 34, 65, 66, 130)) {
    x <- whole_first(cbind(ranked_matrix(rows, 2), ranked_matrix(rows, 3, missing = 0.2)))
    expect_like_base(counted, list(x = x, y = ranked_matrix(rows, 2)), on_one, 1e-15)
  }
})

test_that("a script gets base R's value and conditions for every use and kind of operand", {
  local_accelerated()
  withr::local_seed(2)
  x <- with_labels(ranked_matrix(40, 3, missing = 0.05))
  frame <- whole_first(data.frame(x, flag = x[, 1] > 0))
  env <- script_env(x = x, frame = frame, u = x[, 1], v = 40:1 %/% 3L)
  calls <- alist(cor(frame), cor(v, x), cor(x, u), cor(u, v), cor(u, y = rep(1, 40)))
  expect_as_base_r(by_method(calls, "kendall", uses[-2]), env)
  expect_as_base_r(by_method(alist(cov(x), cov(u, v)), "kendall", uses[3]), env)
  expect_as_base_r(by_method(calls[1:3], "spearman", "pairwise"), env)
  expect_as_base_r(env = env, alist(
    cor(v, -v, "all.obs", "kendall"), cor.test(u, v, method = "kendall", exact = FALSE)
  ))
  expect_as_base_r(env = env, route = NULL, alist(
    cor(x, use = "all.obs", method = "kendall"), cov(x, use = "pairwise", method = "kendall"),
    cor(u, v[-1], method = "kendall"), cor(u, method = "kendall"), cor(1, 2, method = "kendall"),
    cor(u, letters, method = "kendall"), cor(cbind(v, NA), use = "complete", method = "kendall"),
    cor(cbind(v, NA), use = "na.or", method = "kendall"), cor(u, v, "pairwise", "spearman"),
    cor(cbind(1:5), use = "pairwise", method = "kendall")
  ))
})

test_that("constant columns and pairs with few shared rows give base R's values and warnings", {
  need_devices()
  kinds <- cbind(
    plain = c(1, 4, 2, 8, 5), flat = 0.1, gap = c(NA, 1:4), flat_gap = c(1, NA, 1, 1, 1),
    infinite = Inf, step = c(0, 1, 1, 1, 1), one = c(1, NA, NA, NA, NA), none = NaN
  )
  for (cols in list(1:8, 2:3, 3:2, c(6, 3), 7:8)) {
    expect_like_base(counted, list(x = kinds[, cols], y = kinds[, c(3, cols[1])]), on_one, 1e-15)
  }
})

test_that("ties among the results are base R's, and the same order gives exactly 1", {
  need_devices()
  withr::local_seed(3)
  x <- replace(matrix(sample(5, 12 * 30, TRUE), 12), sample(360, 20), NA)
  for (method in c("kendall", "spearman")) {
    found <- as.matrix(cor(on_one(cbind(x, exp(x), -x)), x, "pairwise", method))
    expect_on_devices(0)
    expected <- cor(x, use = "pairwise", method = method)
    diag(expected) <- 1
    expect_identical(found, rbind(expected, expected, -expected))
  }
})

test_that("split matrices and lower precisions give the same rank correlations", {
  need_devices(4)
  withr::local_seed(4)
  data <- list(x = ranked_matrix(50, 3, 0.1), y = ranked_matrix(50, 2))
  expect_like_base(counted[c(2, 5, 8)], data, function(x) placed(x, placements$several))
  expect_like_base(counted[c(2, 5, 8)], data, function(x) as_gpu_matrix(x, 0, "f32"), 1e-6)
  expect_like_base(counted[5], data, function(x) as_gpu_matrix(x, 0, "f16"), 1e-3)
})

test_that("work is cut to fit the memory, or is refused before any data moves", {
  local_accelerated(device = 0)
  withr::local_seed(5)
  withr::local_options(ggmlvk.memory_limit = 2^20)
  env <- script_env(wide = ranked_matrix(20, 37, 0.05), long = ranked_matrix(700, 3, 0.05))
  calls <- alist(cor(wide), cor(wide[, 1:2], wide), cor(long))
  for (method in c("kendall", "spearman")) {
    expect_as_base_r(by_method(calls, method, "pairwise"), env)
  }
  env$large <- random_matrix(30000, 2)
  call <- quote(cor(large, use = "pairwise", method = "spearman"))
  profile <- suppressMessages(eval(bquote(ggml_profile(.(call))), env))
  expect_identical(list(profile$route, profile$bytes_up), list("cpu", 0))
})

test_that("Spearman's sums over many rows do not overflow", {
  need_devices()
  withr::local_seed(6)
  x <- ranked_matrix(100001, 2, 0.01)
  x[, 2] <- x[, 2] - 10 * pmin(pmax(x[, 1], -9), 9)
  expect_like_base(counted[7], list(x = x), on_one, 1e-15)
})

test_that("Kendall's counts over many rows do not overflow", {
  need_hardware()
  rows <- 200000
  # Moving the first rows to the end turns round just the pairs that have one of them.
  moved <- 50000
  x <- cbind(seq_len(rows), c((moved + 1):rows, seq_len(moved)))
  found <- as.matrix(cov(on_one(x), method = "kendall"))
  expect_on_devices(0)
  expect_identical(found, rows * (rows - 1) - 4 * moved * (rows - moved) * (1 - diag(2)))
})

test_that("few cells go to a device if R would take long over them", {
  local_accelerated(device = "auto")
  withr::local_seed(7)
  local_rates(c(1e-11, 1e-10, 1e-10), c(1e-12, 1e-10, 1e-10))
  env <- script_env(x = random_matrix(600, 7), wide = random_matrix(9, 40))
  heavy <- alist(cor(x, method = "kendall"), cor(wide, use = "pairwise", method = "spearman"))
  expect_as_base_r(heavy, env)
  expect_as_base_r(alist(cor(x), cor(x[1:20, ], method = "kendall")), env, "cpu")
  with_small_work(for (rows in c(20, 600)) {
    cor(as_gpu_matrix(env$x[seq_len(rows), ]), method = "kendall")
    expect_identical(ggml_vulkan_report()$route, if (rows == 20) "cpu" else "gpu")
  })
})
