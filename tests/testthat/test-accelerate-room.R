# The garbage collections during a loop of small calls, in a process that first runs `setup`.
collections_in_loop <- function(setup, turns = 3e6) {
  testthat::skip_on_cran()
  script <- bquote({
    .(substitute(setup))
    invisible(gcinfo(TRUE))
    add <- function(a, b) c(a, b)
    for (i in seq_len(.(turns))) add(i, 1)
  })
  run <- do.call(run_script, list(script, env = c(R_NSIZE = NA, R_GC_MEM_GROW = NA)))
  expect_succeeded(run)
  testthat::expect_match(run$stderr, "^Garbage collection|Mbytes")
  sum(startsWith(run$stderr, "Garbage collection"))
}

test_that("a long loop of R code collects garbage no more often than without the package", {
  plain <- collections_in_loop(invisible())
  expect_lte(collections_in_loop(ggmlvk::ggml_accelerate()), plain)
})

test_that("making room raises no error under a limit on small objects", {
  expect_gt(collections_in_loop({
    ggmlvk::ggml_accelerate()
    cells <- gc()["Ncells", ]
    invisible(mem.maxNSize(cells[["gc trigger"]]))
    kept <- vector("pairlist", 0.82 * cells[["gc trigger"]] - cells[["used"]])
  }, turns = 2e5), 0L)
})
