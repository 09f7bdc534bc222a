# Many small fits, from R's data to R's result, against a loop over glm.fit() and against limma.

source("bench/common.R")
show_machine()

# The seconds of one run of `code`, and its value.
time_once <- function(code) {
  gc(verbose = FALSE)
  started <- now()
  force(code)
  list(seconds = now() - started, value = code)
}

# The loop runs over a tenth of the fits, and its time is scaled up to them all.
compare_with_loop <- function(work, x, y, family, each = NULL, idle = 0) {
  seconds <- time_paused(found <- ggml_fit_many(x, y, family, each = each), idle = idle)
  report <- ggml_vulkan_report()
  count <- length(found$deviance)
  some <- seq_len(ceiling(count / 10))
  loop <- time_once(sapply(some, function(j) {
    fit <- if (is.null(each)) glm.fit(x, y[, j], family = family) else
      glm.fit(cbind(x, each[, j]), y, family = family)
    fit$coefficients
  }))
  show_row(
    sprintf("%d %s, %d x %d", count, work, nrow(x), nrow(found$se)), seconds, "glm.fit",
    loop$seconds * count / length(some), relative_error(found$coefficients[, some], loop$value),
    sprintf("the loop timed on a tenth of the fits; %s: %s", report$route, report$reason)
  )
}

set.seed(1)
rows <- 500
fits <- scaled(20000)
x <- cbind(1, normal_matrix(rows, 5))
eta <- x %*% (0.4 * normal_matrix(6, fits))
y <- (stats::runif(length(eta)) < stats::plogis(eta)) + 0
compare_with_loop("logistic fits", x, y, binomial(), idle = pause)
show_profile(ggml_fit_many(x, y, binomial()))
compare_with_loop("logistic fits of a scan", x, y[, 1], binomial(), each = y[, -1])
counts <- matrix(stats::rpois(length(eta), exp(2 + eta)), rows)
compare_with_loop("Poisson fits", x, counts, poisson())

# limma runs once, and its result checks ours.
compare_with_limma <- function(work, call, part, idle = 0) {
  call <- substitute(call)
  own <- time_once(eval(call, mget(all.vars(call), globalenv()), asNamespace("limma")))
  seconds <- time_paused(found <- eval(call, globalenv()), idle = idle)
  show_row(
    sprintf("%s, %d x %d", work, fits, rows), seconds, "limma", own$seconds,
    relative_error(part(found), part(own$value)), ggml_vulkan_report()$route
  )
}

if (requireNamespace("limma", quietly = TRUE)) {
  library(limma)
  ggml_accelerate()
  counts <- t(counts)
  values <- t(eta) + normal_matrix(fits, rows)
  weights <- 1 / (0.1 + 1 / (1 + counts))
  compare_with_limma(
    "lmFit() with weights", lmFit(values, x, weights = weights), function(fit) eBayes(fit)$t, pause
  )
  compare_with_limma("lmFit()", lmFit(values, x), function(fit) eBayes(fit)$t)
  compare_with_limma("voom()", voom(counts, x), function(made) made$weights)
}
