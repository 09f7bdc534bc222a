test_that("fits are base R's whole lists, with its errors and warnings", {
  withr::local_seed(1)
  design <- stats::model.matrix(~ wt + factor(cyl), mtcars)
  data <- list(x = design, several = as.matrix(mtcars[c("mpg", "hp")]), k = cbind(1L, 1:32))
  y <- stats::setNames(mtcars$mpg, rownames(mtcars))
  w <- replace(stats::runif(32), c(3, 9), 0)
  calls <- alist(
    lm.fit(x, y), lm.fit(x, several), lm.fit(design, several), lm.fit(k, 32:1 %% 5L),
    lm.fit(x, several[, 1, drop = FALSE], offset = w), lm.fit(cbind(none = 0, x), several),
    lm.wfit(x, y, w + 1), lm.wfit(x, several, w), lm.wfit(cbind(x, 0), y, w, offset = y / 2),
    lm.fit(x[1:3, ], y[1:3])[1:5], lm.fit(x, y, tol = 0.5), lm.fit(x, y, method = "svd"),
    lm.fit(cbind(x, x), y, singular.ok = FALSE), lm.fit(x, y[-1]), lm.fit(x / 0, y),
    lm.fit(x, y * NA), lm.wfit(x, y, -w), lm.fit(x[0, ], numeric())
  )
  on_host <- alist(lm.fit(x[, 0], y), lm.wfit(x, y, 0 * w))
  for_each_placement(function(resident) {
    expect_like_base(calls, data, resident, 1e-11)
    expect_like_base(on_host, data, resident, on_devices = FALSE)
  })
})

test_that("singular designs have base R's rank, and NA for the same coefficients", {
  need_devices(4L)
  withr::local_seed(2)
  x <- whole_matrix(70, 40)
  cases <- list(
    list(matrix(1:9, 3), c(1, 5, 2)), list(matrix(0, 5, 2), 1:5), list(x, numeric(70)),
    list(cbind(x[, 1:33], x[, 2] - x[, 30], x[, 34:40]), random_matrix(70, 2))
  )
  parts <- c("coefficients", "residuals", "rank", "fitted.values", "df.residual")
  for (case in cases) {
    expected <- stats::lm.fit(case[[1L]], case[[2L]])[parts]
    for (prec in precisions) {
      found <- lm.fit(placed(case[[1L]], placements$several, prec), case[[2L]])
      expect_op_on_device("lm.fit")
      expect_identical(ggml_vulkan_report()$prec, "f64")
      expect_equal(found[parts], expected, tolerance = 1e-11)
    }
    for (scale in c(1e-170, 1e170)) {
      found <- lm.fit(as_gpu_matrix(case[[1L]] * scale, 0L), case[[2L]] * scale)
      expect_equal(found$coefficients, expected$coefficients, tolerance = 1e-11)
      expect_equal(found$residuals / scale, expected$residuals, tolerance = 1e-11)
    }
  }
})

test_that("the ill-conditioned Longley fit is as accurate as lm()'s, and works in its methods", {
  need_devices()
  model <- stats::lm(Employed ~ ., longley)
  found <- lm.fit(as_gpu_matrix(stats::model.matrix(model), 0L), longley$Employed)
  expect_op_on_device("lm.fit")
  expect_lt(max(abs(found$coefficients / stats::coef(model) - 1)), 1e-10)
  ours <- replace(model, names(found), found)
  expect_equal(unname(stats::hatvalues(ours)), unname(stats::hatvalues(model)))
  expect_equal(stats::anova(ours), stats::anova(model))
  expect_equal(stats::vcov(ours), stats::vcov(model))
})
