# Each of the `calls` gives what it gives with acceleration off, where `S` is a resident result.
expect_as_plain_script <- function(calls) {
  env <- script_env(X = matrix(c(1:39, 0), 4))
  with_result <- function(call) {
    bquote(local(`{`(S <- crossprod(X), list(isS4(S), `{`(NULL, .(call))))))
  }
  expected <- lapply(lapply(calls, with_result), script_outcome, env)
  local_accelerated(resident = TRUE)
  for (i in seq_along(calls)) {
    found <- script_outcome(with_result(calls[[i]]), env)
    label <- deparse1(calls[[i]])
    expect_true(found$value[[1L]], label = label)
    expect_true(isTRUE(base::all.equal(expected[[i]]$value[-1L], found$value[-1L])), label = label)
    expect_identical(found$conditions, expected[[i]]$conditions, label = label)
  }
}

test_that("each listed function has the arguments that it is listed with", {
  for (name in names(needs_plain)) {
    need_packages(sub("::.*", "", name))
    expect_true(all(needs_plain[[name]] %in% names(formals(eval(str2lang(name))))), label = name)
  }
})

test_that("identical() compares an unasked result as the plain matrix", {
  expect_as_plain_script(alist(
    identical(S * 0, matrix(0, 10, 10)), identical(matrix(TRUE, 10, 10), S > 0),
    identical(list(a = S), list(a = as.matrix(S))), identical(S, S + 1), identical(S, t(S)),
    identical(unclass(S), as.matrix(S)),
    identical(structure(1, a = S), structure(1, a = as.matrix(S))),
    mapply(identical, list(S), list(as.matrix(S))), base::identical(S, as.matrix(S))
  ))
})

test_that("an unasked result is deparsed and shown as the plain matrix", {
  expect_as_plain_script(alist(
    deparse(S), deparse1(list(S)), capture.output(dput(S)), capture.output(str(unclass(S))),
    capture.output(print(list(S / 7), digits = 2))
  ))
})

test_that("a class that is given to an unasked result is its only one", {
  expect_as_plain_script(alist(
    attributes(I(S)), attributes(noquote(S)), isS4(structure(S, class = "mine")),
    class(structure(S, class = c("mine", "matrix"))), data.frame(a = I(S))
  ))
})

test_that("other packages' functions that check the class get the plain matrix", {
  need_packages("data.table", "dplyr", "Matrix")
  expect_as_plain_script(alist(
    data.table::fifelse(S > 99, S, 0), data.table::fcoalesce(S, 0), dplyr::between(S, 0, 99),
    data.table::rbindlist(list(list(a = S), list(a = S))), Matrix::drop0(S),
    data.table::fcase(S > 99, S, S < 1e9, -S, stop("never"), 0)
  ))
})

test_that("they do so when their package is attached, before or after", {
  need_packages("data.table")
  need_devices()
  expect_succeeded(run_script({
    options(ggmlvk.device = "gpu")
    ggmlvk::ggml_accelerate(resident = TRUE)
    library(data.table)
    for (turn in 1:2) {
      S <- crossprod(diag(10))
      stopifnot(isS4(S), sum(fifelse(S > 0, S * 2, 0)) == 20)
      ggmlvk::ggml_accelerate(resident = TRUE)
    }
  }))
})
