downloaded <- function() ggml_vulkan_report()$downloaded

test_that("questions about a matrix, and changes to its attributes, read no cell", {
  need_devices(2L)
  x <- computed(matrix(1:200, 20))
  expect_identical(
    list(dim(x), length(x), typeof(x), isS4(x), c(class(x)), methods::is(x, "matrix")),
    list(c(20L, 10L), 200L, "integer", TRUE, "ggmlvk_matrix", TRUE)
  )
  methods::validObject(x)
  utils::object.size(x)
  y <- x
  rownames(y) <- 1:20
  attr(y, "unit") <- "m"
  dim(y) <- c(20, 10)
  expect_identical(range(y + x), c(2L, 400L))
  expect_on_devices(0:1)
  expect_true(needs_download(x) && needs_download(y))
})

test_that("other functions download a matrix once, leave it resident, and show in the report", {
  need_devices(2L)
  plain <- crossprod(random_matrix(12, 10))
  for (f in list(fft, function(x) sprintf("%g", x), median, function(x) stats::cor(x))) {
    x <- computed(plain)
    expect_identical(downloaded(), 0)
    expect_identical(f(x), f(plain))
    f(x)
    expect_identical(ggml_vulkan_report()[c("op", "downloaded")], list(op = "t", downloaded = 800))
    expect_identical(as.matrix(x + 1), plain + 1)
    expect_on_devices(0:1)
    expect_identical(downloaded(), 800)
  }
  x <- computed(plain)
  x[, 1L]
  expect_identical(downloaded(), 0)
})

test_that("a write by C code reaches the device, and no other variable", {
  need_devices(2L)
  skip_if_not_installed("data.table")
  fill <- function(x) data.table::set(structure(list(a = x), class = "data.frame"), 2L, 1L, 7)
  for (rows in c(3L, 100L)) {
    plain <- replace(whole_matrix(rows, 2), 2L, NA)
    filled <- replace(plain, 2L, 7)
    x <- computed(plain)
    named <- `colnames<-`(x, c("a", "b"))
    as.vector(x)
    copy <- as.matrix(x)
    fill(x)
    expect_identical(
      list(as.matrix(x + 0), unname(as.matrix(named + 0)), copy), list(filled, plain, plain)
    )
    fill(as.matrix(named))
    expect_identical(unname(as.matrix(named)), plain)

    source <- plain + 0
    small <- with_small_work(as_gpu_matrix(source))
    fill(source)
    expect_identical(list(source, as.matrix(small)), list(filled, plain))

    loaded <- unserialize(serialize(computed(plain), NULL))
    expect_identical(colSums(loaded), colSums(plain))
    fill(loaded)
    expect_identical(colSums(loaded), colSums(filled))
    expect_on_devices(0:1)
  }
})

test_that("what other code leaves the class on prints and computes as its plain form", {
  need_devices(2L)
  plain <- whole_matrix(4, 3)
  x <- computed(plain)
  expect_equal(as.matrix(crossprod(stats::pt(x, 2))), crossprod(stats::pt(plain, 2)))
  expect_on_devices(0:1)
  vector <- base::drop(x[, 1L, drop = FALSE])
  expect_s4_class(vector, "ggmlvk_matrix")
  expect_identical(capture.output(vector), capture.output(plain[, 1L]))
  expect_identical(vector * 2, plain[, 1L] * 2)
  expect_identical(as.matrix(x * vector), plain * plain[, 1L])
  expect_identical(as.matrix(`attr<-`(x, "dim", c(2L, 6L)) + 1), matrix(plain + 1, 2))
})

test_that("matrices keep their values under gctorture()", {
  need_devices()
  skip_on_cran()
  work <- function(x) {
    y <- structure(x * 2L, unit = "m")
    list(sum(0, y), t(y)[1:2, ], c(0, y > 4L), as.matrix(y))
  }
  plain <- matrix(1:6, 3)
  found <- in_child(function(work, plain) {
    small <- function() {
      Sys.setenv(GGMLVK_TEST_NOTHING_SMALL = "")
      on.exit(Sys.setenv(GGMLVK_TEST_NOTHING_SMALL = "1"))
      work(as_gpu_matrix(plain))
    }
    both <- function() list(work(as_gpu_matrix(plain, 0)), small())
    both()
    gctorture2(50L)
    on.exit(gctorture(FALSE))
    both()
  }, `environment<-`(work, globalenv()), plain)
  expect_identical(lapply(found, lapply, as_plain), rep(list(work(plain)), 2L))
})

test_that("a forked child reads a host copy, and gets a classed error where there is none", {
  need_devices(2L)
  skip_on_windows("fork()")
  skip_on_cran()
  plain <- whole_matrix(5, 4)
  stranded <- computed(plain)
  read <- computed(plain)
  fft(read)
  found <- parallel::mccollect(parallel::mcparallel(list(
    sum(0, read), suppressMessages(colSums(read)), tryCatch(sum(0, stranded), error = class)[1L]
  )))[[1L]]
  expect_identical(found, list(sum(plain), colSums(plain), "ggmlvk_error_fork"))
})

# A function that calls the routines in fixtures/cells.c by name.
cells_in_c <- local({
  library <- NULL
  function() {
    skip_on_cran()
    skip_if(!nzchar(Sys.which("make")), "needs a compiler")
    if (is.null(library)) {
      dir.create(folder <- tempfile())
      file.copy(test_path("fixtures", "cells.c"), folder)
      withr::with_dir(folder, tools::Rcmd("SHLIB cells.c", stdout = FALSE))
      library <<- dyn.load(file.path(folder, paste0("cells", .Platform$dynlib.ext)))
    }
    function(name, x) .Call(getNativeSymbolInfo(name, library), x)
  }
})

test_that("R's own C code that keeps its pointer gets the right derivatives", {
  for_each_placement(function(resident) {
    B <- resident(matrix(1:4 + 0, 2))
    # Format 1 is no vector of numbers.
    if (is.double(B)) {
      slopes <- function(code, env) c(attr(numericDeriv(code, "B", env), "gradient"))
      expect_equal(slopes(quote(sum(B^2)), environment()), 1:4 * 2, tolerance = 1e-6)
      expect_equal(slopes(quote(colSums(B)[2]), environment()), c(0, 0, 1, 1), tolerance = 1e-6)
    }
  })
  X <- random_matrix(20, 2)
  y <- drop(exp(X %*% c(0.3, -0.2))) + stats::rnorm(20, sd = 0.01)
  fit <- function(start) coef(stats::nls(y ~ c(exp(X %*% b)), start = list(b = start)))
  expect_equal(fit(computed(matrix(0.1, 2))), fit(matrix(0.1, 2)), tolerance = 1e-6)
})

test_that("each write through a kept pointer is seen, and changes no earlier result", {
  need_devices(2L)
  in_c <- cells_in_c()
  for (is_small in c(FALSE, TRUE)) {
    withr::local_envvar(GGMLVK_TEST_NOTHING_SMALL = if (is_small) NA else "1")
    x <- if (is_small) as_gpu_matrix(matrix(0, 10, 10)) else computed(matrix(0, 10, 10))
    in_c("keep_pointer", x)
    results <- lapply(1:3 + 0, function(value) {
      in_c("write_first", value)
      expect_identical(sum(x), value)
      if (!is_small) expect_on_devices(0:1)
      list(x + 0, x[], pmax(x), as.matrix(x), as.vector(x), as_gpu_matrix(x), `rownames<-`(x, 1:10))
    })
    expect_identical(sapply(results, vapply, sum, 0), matrix(1:3 + 0, 7L, 3L, TRUE))
    expect_true(is_small || on_device(`{`(sum(own <- as_gpu_matrix(x)), own)))
  }
})

test_that("a write into a result that has an operand's cells leaves the operand alone", {
  in_c <- cells_in_c()
  copies <- alist(x[], x[, ], pmax(x), pmin(x), cbind(x), `dim<-`(x, dim(x)), as_gpu_matrix(x))
  for_each_placement(function(resident) {
    x <- resident(matrix(0, 10, 10))
    for (call in copies) {
      copy <- eval(call)
      in_c("keep_pointer", copy)
      in_c("write_first", 7)
      expect_identical(c(sum(copy), sum(x)), c(7, 0), label = deparse1(call))
    }
  })
})

test_that("a wrapper that copies or fails when asked for its cells misleads no matrix", {
  need_devices(2L)
  in_c <- cells_in_c()
  ones <- computed(matrix(1, 30, 30))
  wrapper <- in_c("wrapped", computed(matrix(2, 30, 30)))
  in_c("set_has_memory", FALSE)
  withr::defer(in_c("set_has_memory", TRUE))
  expect_identical(mean(wrapper), 2)
  expect_on_devices(0:1)
  expect_error(sum(0, wrapper), "no memory")
  expect_identical(mean.default(ones), 1)
  in_c("set_has_memory", TRUE)
  # R itself has to copy cells that C code may be writing.
  in_c("keep_pointer", ones)
  expect_identical(c(mean(in_c("wrapped", ones)), sum(0, in_c("wrapped", ones))), c(1, 900))
})
