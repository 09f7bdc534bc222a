# What ggml_fit_many() promises: glm.fit() and summary.glm() on each column.
fits_by_glm <- function(x, y, family, weights = NULL, offset = NULL, each = NULL) {
  column <- function(m, j) if (!is.null(m)) as.matrix(m)[, min(j, NCOL(m))]
  fits <- lapply(seq_len(max(NCOL(y), NCOL(each))), function(j) {
    design <- cbind(x, column(each, j))
    used <- stats::complete.cases(design, column(y, j))
    fit <- suppressWarnings(stats::glm.fit(
      design[used, , drop = FALSE], as.double(column(y, j)[used]), column(weights, j)[used],
      offset = column(offset, j)[used], family = family
    ))
    table <- suppressWarnings(stats::summary.glm(fit))$coefficients
    fit$se <- replace(fit$coefficients, !is.na(fit$coefficients), table[, 2L])
    fit
  })
  parts <- c("coefficients", "se", "deviance", "df.residual", "converged")
  sapply(parts, function(part) c(sapply(fits, `[[`, part)), simplify = FALSE)
}

# Compares every cell by its own size, and checks that the device did all but `on_host` of the fits.
expect_glm_fits <- function(x, y, family, ..., on_host = 0L, tolerance = 1e-9, device = 0L) {
  found <- ggml_fit_many(x, y, family, ..., device = device)
  if (!identical(device, "cpu")) {
    report <- ggml_vulkan_report()
    testthat::expect_identical(report$route, "gpu")
    left <- regmatches(report$reason, regexpr("\\d+(?= of the)", report$reason, perl = TRUE))
    testthat::expect_identical(sum(as.integer(left)), as.integer(on_host))
  }
  expected <- fits_by_glm(x, y, family, ...)
  for (part in c("coefficients", "se", "deviance")) {
    cells <- as.vector(found[[part]])
    testthat::expect_identical(is.na(cells), unname(is.na(expected[[part]])))
    size <- abs(expected[[part]]) + if (part == "coefficients") expected$se else 0
    errors <- abs(cells - expected[[part]]) / size
    testthat::expect_lte(max(errors, 0, na.rm = TRUE), tolerance, label = part)
  }
  testthat::expect_equal(unname(found$df.residual), expected$df.residual)
  testthat::expect_identical(unname(found$converged), expected$converged)
  invisible(found)
}
