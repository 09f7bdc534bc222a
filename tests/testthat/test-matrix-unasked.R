test_that("a result is unasked if its first resident operand is, and stays on the device", {
  local_forced_device()
  plain <- crossprod(whole_matrix(12, 10)) + diag(10)
  steps <- alist(
    x + 1, x > 0, (x > 0) + 1L, x %*% x, t(x), x[1:3, ], cbind(x, 1), chol(x), scale(x), pmax(x, 0),
    `dim<-`(x, c(20, 5)), `rownames<-`(x, 1:10), `{`(diag(x) <- 0, x), `{`(x[x < 0] <- 0, x),
    `{`(attr(x, "unit") <- "m", x * 2)
  )
  for (step in steps) {
    x <- unasked(plain)
    found <- eval(step, list(x = x))
    expected <- eval(step, list(x = plain))
    expect_true(needs_download(found) && needs_download(x), label = deparse1(step))
    expect_true(is_unasked(found) && is_unasked(x), label = deparse1(step))
    expect_identical(.class2(found)[-(1:2)], .class2(expected))
    expect_equal(as.matrix(found), expected)
    expect_false(is_unasked(eval(step, list(x = asked(plain)))), label = deparse1(step))
  }
  expect_identical(c(class(as_gpu_matrix(x))), "ggmlvk_matrix")
  expect_s4_class(x, "ggmlvk_matrix")
})

test_that("any other code that reads an unasked result finds the plain matrix", {
  local_forced_device()
  plain <- with_labels(matrix(1:90 / 100, 10))
  readers <- list(
    stats::qnorm, stats::fft, function(x) unserialize(serialize(x, NULL)),
    function(x) .subset2(x, 1L)
  )
  for (read in readers) {
    x <- unasked(plain)
    held <- list(x)
    expect_true(identical(read(x), read(plain)))
    expect_true(identical(held, list(plain)))
  }
  expect_true(identical(`storage.mode<-`(unasked(plain > 0.5), "double"), (plain > 0.5) + 0))
  # Version 2 has written that there is a class before it reads the cells.
  for (ascii in c(FALSE, TRUE)) {
    saved <- unserialize(serialize(unasked(plain), NULL, ascii, version = 2L))
    expect_true(identical(as.matrix(saved * 2), plain * 2))
  }
  x <- asked(plain)
  lapply(readers, function(read) read(x))
  expect_s4_class(x, "ggmlvk_matrix")
})

test_that("make_plain() reaches every unasked result in a value, and downloads none", {
  local_forced_device()
  plain <- whole_matrix(10, 10)
  nest <- function(make) {
    list(
      list(make(plain)), structure(1, note = list(make(plain > 0))), call("f", make(plain)),
      pairlist(a = make(plain)), unclass(make(plain)), `class<-`(make(plain), "mine"),
      `mode<-`(make(plain), "character"), globalenv(), quote(x[, 1])
    )
  }
  found <- nest(unasked)
  expect_false(identical(found, nest(identity)))
  found <- nest(unasked)
  make_plain(found)
  expect_true(needs_download(found[[1L]][[1L]]))
  expect_true(identical(found, nest(identity)))

  held <- list(unasked(plain), asked(plain))
  expect_true(is_unasked(make_itself_plain(held)[[1L]]))
  expect_identical(vapply(make_plain(held), isS4, NA), c(FALSE, TRUE))
  # It is now a plain operand whose cells are on the device alone.
  expect_identical(ggml_matmul(held[[1L]], plain, 0L), plain %*% plain)
  expect_on_devices()
})

test_that("an unasked result prints as the plain matrix, and stays resident", {
  need_packages("knitr")
  local_forced_device()
  expect_as_for_plain(lapply(function(call) call("capture.output", call), X = alist(
    b, list(b, m), round(b[1:12, ], 2), head(b), tail(b, 2), print(b, digits = 1), str(b),
    str(list(x, k, m)), `$<-`(data.frame(i = 1:6), "a", x), knitr::kable(x), summary(x)
  )))
  page <- function(b) {
    # knitr would try png(), which not every R has.
    before <- knitr::opts_chunk$set(dev = "pdf")
    on.exit(knitr::opts_chunk$set(before))
    knitr::knit(text = c("```{r}", "b", "str(b)", "```"), quiet = TRUE, envir = environment())
  }
  b <- unasked(ordinary_data()$b)
  expect_identical(page(b), page(ordinary_data()$b))
  expect_true(is_unasked(b))
})

test_that("S3 dispatch finds the plain matrix's methods, even after a class union is made", {
  local_forced_device()
  # nolint start: object_name_linter.
  kind <- function(x) UseMethod("kind")
  kind.matrix <- function(x) c("matrix", NextMethod())
  kind.double <- function(x) c("double", NextMethod())
  kind.numeric <- function(x) "numeric"
  kind.vector <- function(x) "vector"
  kind.default <- function(x) "default"
  # nolint end
  calls <- alist(
    kind(x), kind(k), kind(m), rapply(list(x, m), nrow, "matrix"), "matrix" %in% class(x),
    x + data.frame(x), x * ts(x)
  )
  expect_as_for_plain(calls)
  methods::setClassUnion("matrix_or_null", c("matrix", "NULL"), globalenv())
  withr::defer(methods::removeClass("matrix_or_null", globalenv()))
  expect_as_for_plain(calls)
})

test_that("Matrix and data.table give the plain matrix's answers", {
  need_packages("Matrix", "data.table")
  local_forced_device()
  unit <- Matrix::Diagonal(4)
  expect_as_for_plain(alist(
    unit %*% s, s %*% unit, s + unit, solve(s, unit), crossprod(s, unit), cbind(unit, s),
    kronecker(s, unit), Matrix::Diagonal(x = v), Matrix::bdiag(s, x),
    methods::as(x, "CsparseMatrix"), Matrix::Matrix(1:24, 6)[m], `{`(unit[1:4, 1:4] <- s, unit),
    data.table::as.data.table(x), data.table::data.table(a = v),
    data.table::between(x, 0, 1), data.table::uniqueN(x)
  ))
})

test_that("an argument that makes the operand plain does not upset a method", {
  local_forced_device()
  after <- function(x, value) `{`(make_plain(x), value)
  expect_as_for_plain(alist(
    x[after(x, 2:3), ], `[<-`(x, 1, 1, value = after(x, 0)), scale(x, after(x, 1:4)),
    sweep(x, after(x, 2), 1:4), rowSums(x, after(x, TRUE)), apply(x, after(x, 1), sum),
    `dim<-`(x, after(x, c(4, 6))), ifelse(m, after(m, x), 0), log(k, after(k, 2)),
    cor(x, use = after(x, "everything")), c(dist(x, p = after(x, 2))), chol(s, after(s, FALSE)),
    backsolve(s, 1:4, after(s, 4)), determinant(s, after(s, TRUE)), diff(x, after(x, 1)),
    solve(s, tol = after(s, 0)), eigen(s, after(s, TRUE))$values, norm(s, after(s, "F"))
  ))
})

test_that("small work on an unasked result gives a plain matrix", {
  need_devices()
  x <- withr::with_options(list(ggmlvk.device = "gpu"), unasked(diag(3)))
  expect_true(identical(with_small_work(x * 2), diag(3) * 2))
})

test_that("an accelerated script's results are unasked, whether or not a device is forced", {
  local_accelerated(resident = TRUE)
  env <- script_env(X = random_matrix(20, 30))
  calls <- alist(crossprod(X), cor(X), scale(X), outer(X[, 1], X[, 2]), svd(X)$u, X %*% cor(X))
  results <- lapply(calls, eval, env)
  ggml_accelerate(FALSE)
  for (x in results) {
    expect_true(is_unasked(x * 2) && needs_download(x))
    expect_identical(capture.output(x), capture.output(as.matrix(x)))
  }
})
