# The examples of R's own help pages, with every call sent to the device, against a plain run.

pages <- list(
  base = c(
    "matmult", "crossprod", "outer", "chol", "chol2inv", "solve", "backsolve", "det", "eigen",
    "svd", "qr", "qraux", "scale", "sweep"
  ),
  stats = c(
    "cor", "dist", "lm", "lmfit", "glm", "prcomp", "princomp", "cmdscale", "mahalanobis",
    "cov.wt", "cancor"
  )
)

example_code <- function(page) {
  script <- withr::local_tempfile()
  tools::Rd2ex(page, script, commentDonttest = FALSE)
  parse(script, keep.source = FALSE)
}

# Leaves out what rounding errors alone decide.
without_noise <- function(x) {
  if (inherits(x, "try-error")) {
    conditionMessage(attr(x, "condition"))
  } else if (is.character(x)) {
    sub("difference: .*", "", x)
  } else if (inherits(x, "qr")) {
    list(x$qr[, seq_len(x$rank)], x$qraux[seq_len(x$rank)], x$pivot)
  } else if (inherits(x, "lm") && anyNA(x$coefficients)) {
    replace(x, c("qr", "R"), list(without_noise(x$qr), NULL))
  } else {
    x
  }
}

# The outcome of each expression, and whether a device took any.
run_example <- function(code) {
  withr::local_pdf(NULL)
  withr::local_options(try.outFile = nullfile())
  withr::local_options(options()[c("contrasts", "digits")])
  attached <- search()
  set.seed(1)
  env <- script_env()
  ggml_matmul(1, 1, device = "cpu")
  capture.output(outcomes <- suppressMessages(lapply(code, script_outcome, env)))
  for (name in setdiff(search(), attached)) detach(name, character.only = TRUE)
  list(
    values = lapply(outcomes, function(outcome) comparable(without_noise(outcome$value))),
    conditions = lapply(outcomes, function(outcome) lapply(outcome$conditions, class)),
    used_device = any(vapply(outcomes, function(outcome) outcome$report$route == "gpu", NA))
  )
}

for (package in names(pages)) {
  test_that(paste("the examples of", package, "give a plain run's results"), {
    need_devices()
    skip_on_cran()
    skip_if_not_installed("MASS")
    skip_if(!nzchar(system.file("help", package = package)), "this R has no help pages")
    help <- tools::Rd_db(package)
    for (page in pages[[package]]) {
      code <- example_code(help[[paste0(page, ".Rd")]])
      expected <- run_example(code)
      expect_false(expected$used_device)
      for (resident in c(FALSE, TRUE)) {
        local({
          local_accelerated(resident = resident)
          found <- run_example(code)
          expect_true(found$used_device, label = page)
          expect_identical(found$conditions, expected$conditions, label = page)
          for (i in seq_along(code)) {
            # Several examples work on Hilbert matrices, which magnify rounding errors.
            same <- all.equal(found$values[[i]], expected$values[[i]], tolerance = 1e-5)
            expect(isTRUE(same), paste(page, resident, deparse1(code[[i]]), toString(same)))
          }
        })
      }
    }
  })
}
