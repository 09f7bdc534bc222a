design_of <- function(rows, terms) cbind(1, random_matrix(rows, terms - 1L))

# Responses of a `family` that depend on the design `x`.
responses <- function(x, count, family) {
  mu <- family$linkinv(x %*% random_matrix(ncol(x), count) / sqrt(4 * ncol(x)))
  n <- length(mu)
  draws <- switch(
    sub("quasi", "", family$family),
    gaussian = rnorm(n, mu), binomial = rbinom(n, 1, mu), rnbinom(n, size = 4, mu = 3 * mu)
  )
  matrix(draws, nrow(x))
}

test_that("each family gives the fits of glm.fit(), with weights, offsets and missing responses", {
  need_devices()
  skip_if_not_installed("MASS")
  set.seed(1)
  x <- design_of(131, 5)
  families <- list(
    gaussian(), binomial(), poisson(), quasibinomial(), quasipoisson(), MASS::negative.binomial(2.5)
  )
  for (family in families) {
    y <- responses(x, 7, family)
    expect_glm_fits(x, y, family)
    expect_glm_fits(x, y, family, weights = rpois(131, 2), offset = runif(131))
    y[sample(length(y), 60)] <- NA
    weights <- replace(matrix(rpois(length(y), 3), 131), is.na(y), NA)
    expect_glm_fits(x, y, family, weights = weights, offset = random_matrix(131, 7) / 4)
  }
  trials <- matrix(rpois(131 * 3, 4), 131)
  expect_glm_fits(x, rbinom(length(trials), trials, 0.3) / trials, binomial(), weights = trials)
})

test_that("any number of terms, rows and fits works", {
  need_devices()
  set.seed(2)
  for (shape in list(c(20, 1, 70), c(128, 7, 1), c(129, 8, 3), c(1031, 17, 2), c(400, 56, 2))) {
    x <- design_of(shape[1], shape[2])
    expect_glm_fits(x, responses(x, shape[3], poisson()), poisson())
  }
  x <- design_of(70, 57)
  y <- random_matrix(70, 2)
  expect_message(found <- ggml_fit_many(x, y, device = 0), "on the host", class = "ggmlvk_message")
  expect_equal(found$coefficients, qr.coef(qr(x), y))
  expect_match(ggml_vulkan_report()$reason, "so many terms")
  expect_identical(dim(suppressMessages(ggml_fit_many(x, y[, 0], device = 0))$se), c(57L, 0L))
  expect_equal(suppressMessages(ggml_fit_many(x[, 0], y, device = 0))$deviance, colSums(y^2))
  saturated <- ggml_fit_many(x[1:3, 1:3], y[1:3, ], device = 0)
  expect_on_devices()
  expect_identical(saturated$df.residual, c(0L, 0L))
  expect_true(all(is.nan(saturated$se)))
})

test_that("a scan adds each column to the design", {
  need_devices()
  set.seed(3)
  for (terms in c(3, 7, 8)) {
    x <- design_of(150, terms)
    markers <- matrix(rbinom(150 * 6, 2, 0.3), 150)
    markers[sample(length(markers), 20)] <- NA
    markers[, 4] <- 2L
    y <- responses(x, 1, binomial())
    found <- expect_glm_fits(x, y, binomial(), each = markers, on_host = 1)
    expect_identical(which(is.na(found$coefficients["each", ])), 4L)
  }
  expect_glm_fits(x, random_matrix(150, 6), gaussian(), each = 1e9 * random_matrix(150, 6))
})

test_that("terms are aliased in all the fits or in some", {
  need_devices()
  set.seed(4)
  x <- design_of(90, 3)
  group <- rep(0:1, c(80, 10))
  x <- cbind(x[, 1:2], x[, 1] - 2 * x[, 2], 0, x[, 3], group)
  y <- responses(x, 5, poisson())
  y[group == 1, 2] <- NA
  weights <- matrix(1, 90, 5)
  weights[group == 0, 4] <- 0
  found <- expect_glm_fits(x, y, poisson(), weights = weights, on_host = 2)
  expect_equal(colSums(is.na(found$coefficients)), c(2, 3, 2, 3, 2))

  doubtful <- cbind(x[, 1:2], x[, 2] + 1e-11 * x[, 5])
  expect_message(found <- ggml_fit_many(doubtful, y, device = 0), "doubtful")
  expect_identical(found, ggml_fit_many(doubtful, y, device = "cpu"))
})

test_that("badly scaled and nearly collinear designs stay on the device", {
  need_devices()
  set.seed(5)
  x <- design_of(200, 4)
  y <- responses(x, 4, binomial())
  expect_glm_fits(x * rep(10^c(0, 60, -60, 9), each = 200), y, binomial())
  expect_glm_fits(cbind(x, x[, 4] + 1e-6 * rnorm(200)), y, binomial(), tolerance = 1e-7)
  expect_glm_fits(outer(2000 + 1:200 / 10, 0:2, "^"), y, binomial(), tolerance = 1e-7)
  expect_glm_fits(x, 1e6 + random_matrix(200, 3), gaussian(), tolerance = 1e-7)
  expect_glm_fits(x, 1e-20 * random_matrix(200, 3), gaussian(), weights = 10^runif(200, -4, 4))
})

test_that("fits that separate or fail are marked, and leave the others alone", {
  need_devices()
  set.seed(6)
  x <- cbind(design_of(60, 2), rep(0:1, 30))
  y <- responses(x, 6, binomial())
  clean <- ggml_fit_many(x, y, binomial, device = 0)
  y[, 2] <- x[, 2] > 0
  y[, 3] <- 0
  y[x[, 3] == 1, 4] <- 1
  found <- expect_glm_fits(x, y, binomial(), on_host = 3)
  expect_identical(which(found$separated), 2:4)

  y[, 5] <- NA
  expect_silent(found <- ggml_fit_many(x, y, binomial, device = 0))
  expect_identical(found$coefficients[, c(1, 6)], clean$coefficients[, c(1, 6)])
  expect_false(found$converged[5])
  expect_true(all(is.na(c(found$coefficients[, 5], found$se[, 5], found$deviance[5]))))
  expect_equal(ggml_fit_many(x, y, binomial, device = "cpu"), found)

  # So large a deviance settles long before the empty group's rate is near 0.
  counts <- cbind(round(1e4 * rexp(60)^3) * x[, 3], rpois(60, 5))
  found <- expect_glm_fits(x, counts, poisson(), on_host = 1)
  expect_identical(found$separated, c(TRUE, FALSE))
})

test_that("fits go through several devices in panels, with the same bits", {
  need_devices(2)
  set.seed(7)
  x <- design_of(140, 3)
  y <- responses(x, 701, poisson())
  offset <- runif(140)
  whole <- ggml_fit_many(x, y, poisson, offset = offset, device = 0)
  expect_identical(ggml_fit_many(x, y, poisson, offset = offset, device = 0:1), whole)
  expect_on_devices(0:1)
  withr::local_options(ggmlvk.memory_limit = 2^19)
  expect_identical(ggml_fit_many(x, y, poisson, offset = offset, device = 0), whole)
  expect_on_devices(0)
})

test_that("other links and changed families go to glm.fit()", {
  need_devices()
  set.seed(8)
  x <- design_of(50, 3)
  y <- responses(x, 3, binomial())
  changed <- poisson()
  changed$variance <- function(mu) 2 * mu
  for (family in list(binomial("probit"), changed)) {
    expect_silent(ggml_fit_many(x, y, family))
    expect_message(found <- ggml_fit_many(x, y, family, device = 0), "on the host")
    expect_match(ggml_vulkan_report()$reason, "this family or link")
    expect_identical(found, expect_glm_fits(x, y, family, device = "cpu"))
  }
})

test_that("the result has the inputs' names, however the family and the data are given", {
  x <- model.matrix(~wt, mtcars)
  found <- expect_glm_fits(x, mtcars[c("vs", "am")], binomial(), device = "cpu")
  expect_identical(dimnames(found$se), list(colnames(x), c("vs", "am")))
  expect_named(found$converged, c("vs", "am"))
  y <- as.matrix(mtcars[c("vs", "am")])
  expect_equal(ggml_fit_many(x, y == 1, "binomial"), found)
  expect_equal(ggml_fit_many(as_gpu_matrix(x), as_gpu_matrix(y), binomial), found)
  scan <- ggml_fit_many(x, mtcars$mpg, each = y)
  expect_identical(dimnames(scan$coefficients), list(c(colnames(x), "each"), c("vs", "am")))
  expect_null(dimnames(ggml_fit_many(unname(x), unname(y))$se))
})

test_that("the choice of the device follows the amount of work", {
  need_devices()
  set.seed(9)
  local_rates(c(1e-10, 1e-9, 1e-9), c(1e-12, 1e-9, 1e-9))
  x <- design_of(50, 2)
  ggml_fit_many(x, rnorm(50))
  expect_identical(ggml_vulkan_report()$route, "cpu")
  ggml_fit_many(x, random_matrix(50, 500))
  expect_on_devices()
})

test_that("bad input gets an error that names the argument, on a device as on the host", {
  set.seed(10)
  x <- design_of(20, 2)
  y <- responses(x, 3, binomial())
  for (device in c("cpu", if (ggml_vulkan_available()) "gpu")) {
    refused <- function(text, ...) {
      expect_error(ggml_fit_many(..., device = device), text, class = "ggmlvk_error_input")
    }
    refused("`x` has missing", replace(x, 3, NA), y)
    refused("`x` has no rows", x[0, ], y[0, ])
    refused("`y` must be a numeric", x, letters[1:20])
    refused("`y` has 19 rows", x, y[-1, ])
    refused("`y` has 3 columns, but there are 2 fits", x, y, each = x)
    refused("`weights` has 2 columns", x, y, weights = x)
    refused("`offset` has 3 rows or values", x, y, offset = 1:3)
    refused("`family` is not", x, y, "binomail")
    refused("`family` is not", x, y, mean)
    refused("`y` is 2 in row 5 of column 2", x, replace(y, 25, 2), binomial)
    refused("`y` is -1 in row 5 of column 2", x, replace(y, 25, -1), poisson)
    suppressMessages({
      refused("column 2 of `y`: non-positive", x, replace(y + 1, 25, -1), Gamma)
      refused("column 2 of `y`", x, replace(y + 1, 25, 0), inverse.gaussian)
      refused("column 2 of `y`", x, replace(y + 1, 25, -1), gaussian("log"))
      refused("column 2 of `y`", x, replace(y + 1, 25, -1), quasi("log", "mu"))
      refused("`family` .*broken", x, y, `$<-`(poisson(), "variance", function(mu) stop("broken")))
    })
    refused("`y` is Inf", x, replace(y, 25, Inf))
    refused("`weights` is -1 in row 20", x, y, weights = c(1:19, -1))
    refused("`weights` is NA", x, y, weights = replace(y, 60, NA))
    refused("`offset` is -Inf", x, y, poisson, offset = log(0:19))
    refused("`each` is Inf", x, y, each = replace(y, 2, Inf))
  }
})

test_that("a time limit ends the fits, and is not taken for the failure of one", {
  set.seed(11)
  slow <- gaussian()
  slow$variance <- function(mu) {
    setTimeLimit(elapsed = 0.01, transient = TRUE)
    repeat ggmlvk:::check_interrupt()
  }
  withr::defer(setTimeLimit())
  expect_error(ggml_fit_many(design_of(9, 2), rnorm(9), slow, device = "cpu"), "time limit")
})

test_that("a negative binomial has one valid theta, or one for each fit", {
  need_devices()
  skip_if_not_installed("MASS")
  set.seed(12)
  x <- design_of(40, 2)
  y <- responses(x, 4, poisson())
  thetas <- c(1, 2.5, 1, 7)
  each <- random_matrix(40, 4)
  family <- MASS::negative.binomial(thetas)
  for (device in list(0, "cpu")) {
    found <- ggml_fit_many(x, y, family, offset = x[, 2], device = device)
    expect_identical(ggml_vulkan_report()$route, if (device == 0) "gpu" else "cpu")
    scan <- ggml_fit_many(x, y[, 1], family, each = each, device = device)
    for (j in 1:4) {
      own <- MASS::negative.binomial(thetas[j])
      expected <- fits_by_glm(x, y[, j], own, offset = x[, 2])
      expect_equal(found$coefficients[, j], expected$coefficients)
      expect_equal(found$deviance[j], expected$deviance)
      expect_equal(unname(scan$se[, j]), unname(fits_by_glm(x, y[, 1], own, each = each[, j])$se))
    }
  }
  for (theta in list(-1, 0, NA, Inf, 1:3, c(1, 2, NA, 4))) {
    family <- MASS::negative.binomial(theta)
    expect_error(ggml_fit_many(x, y, family), "`family`.*theta", class = "ggmlvk_error_input")
  }
})
