uses <- c("everything", "all.obs", "complete.obs", "na.or.complete", "pairwise.complete.obs")

# Each of `calls` with each of `uses`.
with_uses <- function(calls, uses) {
  unlist(lapply(uses, function(use) lapply(calls, `[[<-`, "use", use)))
}

on_one <- function(x) as_gpu_matrix(x, 0)

one_and_two <- alist(cov(x), cor(x), cov(x, y), cor(x, y))

test_that("var, cov and cor are base R's on its data sets", {
  x <- as.matrix(airquality)
  calls <- c(with_uses(alist(var(x), cor(x, y)), uses), alist(var(x, y, na.rm = TRUE)))
  for_each_placement(function(resident) {
    expect_like_base(calls, list(x = x, y = x[, 3:2]), resident, 1e-13)
  })
  for (x in lapply(list(longley, mtcars, volcano), as.matrix)) {
    expect_like_base(one_and_two, list(x = x, y = x[, 3:2]), on_one, 1e-13)
  }
})

test_that("plain operands and ragged sizes give resident results with base R's dimnames", {
  withr::local_seed(1)
  for_each_placement(function(resident) {
    for (shape in list(c(2, 1), c(7, 31), c(257, 33))) {
      x <- with_labels(random_matrix(shape[1], shape[2]))
      v <- stats::rnorm(shape[1])
      calls <- alist(cor(x), cov(x, v), cor(v, x), var(data.frame(v, w = v > 0), x), cov(x > 0))
      expect_like_base(calls, list(x = x), resident, 1e-13)
      expect_s4_class(cor(v, resident(x)), "ggmlvk_matrix")
    }
  })
})

test_that("a large mean or scale costs no digits", {
  need_devices()
  withr::local_seed(2)
  x <- whole_matrix(129, 5) / 8
  for (f in list(cov, cor)) {
    expect_equal(as.matrix(f(as_gpu_matrix(x + 1e14, 0))), f(x), tolerance = 1e-14)
    expect_equal(as.matrix(f(as_gpu_matrix(x + 1e6, 0, "f32"))), f(x), tolerance = 1e-6)
    expect_equal(as.matrix(f(as_gpu_matrix(x + 200, 0, "f16"))), f(x), tolerance = 1e-3)
    expect_identical(ggml_vulkan_report()[c(2, 4)], list(route = "gpu", prec = "f16"))
  }
  for (scale in c(1e-30, 1e30)) {
    expect_equal(as.matrix(cor(as_gpu_matrix(x * scale, 0, "f32"))), cor(x), tolerance = 1e-6)
  }
})

test_that("correlations are symmetric and within [-1, 1]", {
  need_devices()
  withr::local_seed(3)
  x <- outer(stats::rnorm(31), stats::rnorm(40))
  for (use in c("everything", "pairwise")) {
    r <- as.matrix(cor(as_gpu_matrix(x, 0), use = use))
    expect_identical(r, t(r))
    expect_identical(diag(r), rep(1, 40))
    expect_true(all(abs(r) <= 1 & abs(r) > 1 - 1e-14))
    x[sample(length(x), 99)] <- NA
  }
})

test_that("constant, missing and infinite columns give base R's values and warnings", {
  kinds <- cbind(
    plain = c(1, 4, 2, 8, 5, 7, 3), flat = 0.1, gap = c(NA, 1:6), nan = c(6:1, NaN),
    flat_gap = c(1, NA, rep(1, 5)), inf = c(Inf, 2:7), both = c(Inf, -Inf, 3:7), none = NA
  )
  chosen <- list(1:7, 1:8, 2, 2:3, 3:2, c(1, 5), 6:7)
  need_devices()
  for (cols in chosen) {
    data <- list(x = kinds[, cols, drop = FALSE], y = kinds[, c(3, cols[1])])
    expect_like_base(with_uses(one_and_two, uses[-2]), data, on_one, on_devices = max(cols) < 8)
  }
})

test_that("pairs whose sums would cancel are recomputed", {
  withr::local_seed(4)
  shifted <- random_matrix(60, 4)
  shifted[1:20, 1] <- shifted[1:20, 1] + 1e8
  shifted[41:60, 2] <- shifted[41:60, 2] - 1e8
  shifted[41:60, 1] <- shifted[1:20, 2] <- NA
  flat <- shifted
  flat[21:40, 1] <- 0.1
  sparse <- replace(random_matrix(12, 9), sample(108, 60), NA)
  for_each_placement(function(resident) {
    for (x in list(shifted, flat, sparse)) {
      expect_like_base(with_uses(one_and_two, "pair"), list(x = x, y = x[, 2:1]), resident, 1e-13)
    }
    # A comparison of whole matrices would hide this cell behind the large variances.
    found <- as.matrix(cov(resident(shifted), use = "pair"))[1, 2]
    expect_equal(found, cov(shifted[21:40, 1], shifted[21:40, 2]), tolerance = 1e-14)
  })
  for (prec in c("f32", "f16")) {
    x <- as_gpu_matrix(airquality, 0, prec)
    expected <- cor(as.matrix(x), use = "pair")
    expect_equal(as.matrix(cor(x, use = "pair")), expected, tolerance = 1e-3)
  }
})

test_that("Spearman's method ranks ties, infinities and the right rows", {
  withr::local_seed(5)
  calls <- lapply(one_and_two, `[[<-`, "method", "spearman")
  tied <- cbind(whole_matrix(257, 2), replace(stats::rnorm(257), 1:4, c(Inf, -Inf)))
  for_each_placement(function(resident) {
    x <- as.matrix(airquality)
    expect_like_base(with_uses(calls[2:3], uses[1:3]), list(x = x, y = x[, 3:2]), resident)
  })
  for (x in list(tied, tied[1:128, ], cbind(1:2, 2:1, 1:2))) {
    expect_like_base(calls, list(x = x, y = x[, 3:2]), on_one)
  }
})

test_that("bad arguments and empty matrices end as in base R", {
  calls <- alist(
    cor(x, use = "some"), cov(x, method = "rank"), cor(x, 1:2), cor(x, letters[1:16]), var(NULL, x),
    cov(x, use = "pair", method = "spearman"), var(x, factor(1:16)), var(x, na.rm = NA)
  )
  for_each_placement(function(resident) {
    x <- as.matrix(longley)
    expect_like_base(calls, list(x = x), resident)
    for (part in list(x[0, ], x[, 0], x[1, , drop = FALSE])) {
      expect_like_base(with_uses(alist(cor(x)), uses), list(x = part), resident, on_devices = FALSE)
    }
    expect_error(cor(resident(x), 1:2), "incompatible dimensions", class = "ggmlvk_error_input")
  })
})

test_that("a plain operand's large mean costs no digits beside a matrix in single precision", {
  need_devices()
  x <- cbind(c(1, 2, 3, 5))
  y <- 1e9 + c(1, 30, 20, NA)
  for (method in c("pearson", "kendall", "spearman")) {
    found <- cor(as_gpu_matrix(x, 0, "f32"), y, "complete.obs", method)
    expect_on_devices(0)
    expect_equal(as.matrix(found), stats::cor(x, y, "complete.obs", method), tolerance = 1e-6)
  }
})
