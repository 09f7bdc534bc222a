# The calls that ?"ggmlvk_matrix-methods" lists, by what they do with a resident matrix.
exceptions <- list(
  error = c("Matrix::Diagonal", "Matrix::drop0", "data.table::fifelse", "data.table::fcoalesce"),
  warning = c("I", "noquote")
)

expect_ordinary_calls <- function(packages, device, env = character()) {
  testthat::skip_on_cran()
  others <- c("cluster", "data.table", "MASS", "Matrix", "matrixStats", "mvtnorm", "pracma", "zoo")
  need_packages(others, "tibble", "callr")
  calls <- do.call(c, lapply(c("format-1", "base", "packages"), ordinary_calls))
  judge <- `environment<-`(judge_outcome, globalenv())
  found <- callr::r(
    compare_calls, list(calls, ordinary_data(), packages, device, judge),
    env = c(callr::rcmd_safe_env(), env)
  )
  kinds <- sub("[: ].*", "", found)
  is_listed <- function(call, kind) {
    names <- sub(".*::", "", exceptions[[kind]])
    is_outermost <- startsWith(deparse1(call), paste0(exceptions[[kind]], "("))
    any(if (kind == "error") is_outermost else names %in% all.names(call))
  }
  unlisted <- kinds != "same" & !mapply(is_listed, calls, kinds)
  testthat::expect_identical(paste(names(found), found)[unlisted], character())
  testthat::expect_gt(length(found), 600L)
  testthat::expect_lte(mean(kinds == "error"), 0.02)
}

test_that("ordinary calls give the plain matrix's answer, with Matrix attached before", {
  expect_ordinary_calls(c("Matrix", "ggmlvk"), "auto", c(GGMLVK_TEST_NOTHING_SMALL = ""))
})

test_that("ordinary calls give the plain matrix's answer, with Matrix not attached", {
  expect_ordinary_calls("ggmlvk", "cpu")
})

test_that("ordinary calls give the plain matrix's answer on a device, with Matrix attached after", {
  need_devices()
  expect_ordinary_calls(c("ggmlvk", "Matrix"), 0L)
})

test_that("another package's S4 method for a matrix gets the plain one", {
  where <- new.env()
  methods::setPackageName("other", where)
  suppressMessages(setGeneric("seen_as", function(x) standardGeneric("seen_as"), where = where))
  withr::defer(suppressMessages(methods::removeGeneric("seen_as", where)))
  setMethod("seen_as", "matrix", function(x) x, where)
  expect_identical(where$seen_as(as_gpu_matrix(diag(2), "cpu")), diag(2))
})

test_that("Matrix() reads a resident matrix, inside another package too", {
  need_packages("Matrix", "expm")
  local_forced_device()
  for (resident in c(unasked, asked)) {
    expect_as_for_plain(resident = resident, alist(
      Matrix::Matrix(x), Matrix::Matrix(s), Matrix::Matrix(m, sparse = TRUE),
      Matrix::Matrix(data = s, dimnames = list(letters[1:4], NULL)), expm::sqrtm(s),
      expm::logm(s), expm::expm(s / 9), Matrix::nearPD(s)$mat
    ))
  }
})

test_that("a function that drops the class keeps nothing of the home", {
  plain <- with_labels(whole_matrix(20, 4))
  single <- as_gpu_matrix(plain, "cpu", "f32")
  for (x in list(single, unserialize(serialize(single, NULL)), t(t(single)))) {
    expect_identical(prec_of(x), "f32")
    for (f in list(formatC, encodeString, unclass, function(x) as.difftime(x, units = "mins"))) {
      expect_identical(attributes(f(x)), attributes(f(plain)))
    }
  }
})
