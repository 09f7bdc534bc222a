# The garbage collections during a loop of small calls, in a process that first runs `setup`. R
# numbers them all, but prints none of those that the package asks for.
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
  lines <- grep("^Garbage collection", run$stderr, value = TRUE)
  as.integer(sub("^Garbage collection (\\d+).*", "\\1", lines))
}

test_that("a long loop of R code collects garbage no more often than without the package", {
  plain <- collections_in_loop(invisible())
  expect_lte(length(collections_in_loop(ggmlvk::ggml_accelerate())), length(plain))
})

test_that("a short script pays for no collection of the package's", {
  numbers <- collections_in_loop(ggmlvk::ggml_accelerate(), turns = 2e5)
  expect_identical(diff(numbers[1:3]), c(1L, 1L))
})

test_that("making room raises no error under a limit on small objects", {
  numbers <- collections_in_loop({
    ggmlvk::ggml_accelerate()
    cells <- gc()["Ncells", ]
    invisible(mem.maxNSize(cells[["gc trigger"]]))
    kept <- vector("pairlist", 0.82 * cells[["gc trigger"]] - cells[["used"]])
  }, turns = 2e5)
  expect_gt(length(numbers), 0L)
})

test_that("the first collection after the line leaves no operand shared", {
  skip_if_not(capabilities("profmem"), "This R cannot trace copies.")
  expect_succeeded(run_script({
    options(ggmlvk.device = "cpu")
    for (start in 1:12) {
      x <- array(0.5, c(800, 700))
      ggmlvk::ggml_accelerate()
      for (turn in 1:9) t(x)
      place <- tracemem(x)
      x[1] <- 0
      stopifnot(identical(tracemem(x), place))
    }
  }))
})
