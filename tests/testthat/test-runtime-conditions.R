# The first error or warning of `code`.
condition_of <- function(code) tryCatch(code, error = identity, warning = identity)

expect_light <- function(condition, pattern) {
  testthat::expect_match(conditionMessage(condition), pattern)
  testthat::expect_false(holds_values(conditionCall(condition)))
  call <- `attributes<-`(conditionCall(condition), NULL)
  testthat::expect_lt(length(serialize(call, NULL)), 2000)
}

test_that("a call from do.call() names the function and its arguments' classes", {
  A <- matrix(0, 100, 50)
  e <- condition_of(do.call(ggml_matmul, list(A, B = A, prec = "f64")))
  expect_s3_class(e, "ggmlvk_error_input")
  expect_identical(conditionCall(e), quote(ggml_matmul(`<matrix>`, B = `<matrix>`, prec = "f64")))
  expect_light(condition_of(eval(bquote(ggml_matmul(t(t(.(A))), A)))), "non-conformable")
})

test_that("a call that was written out is left as it is", {
  call <- quote(ggml_matmul(diag(2)[, 1:2], sapply(1:3, function(i, j = 2) i), device = NULL))
  expect_identical(brief_call(call), call)
})

test_that("base R's warnings and errors carry no operand", {
  x <- as_gpu_matrix(matrix(-1, 100, 50), "cpu")
  expect_light(condition_of(sqrt(x)), "NaN")
  expect_light(condition_of(log(x, 2)), "NaN")
  expect_light(condition_of(x + 1:3), "multiple")
  expect_light(condition_of(do.call(`+`, list(x, 1:3))), "multiple")
  expect_light(condition_of(cbind(x, 1:3)), "multiple")
  expect_light(condition_of(pmax(x, 1:3)), "fractionally")
  expect_light(condition_of(all(x, numeric(5000))), "coercing")
  expect_light(condition_of(solve(crossprod(x))), "singular")
  expect_light(condition_of(subset(x, "a")), "logical")
  expect_light(condition_of(do.call(ggml_fuse(function(a, b) a + b), list(x, 1:3))), "multiple")
  expect_length(capture_warnings(y <- sqrt(x)), 1)
  expect_true(all(is.nan(y)))
})

test_that("a stage's conditions carry no micro-batch", {
  run <- function(f) {
    stage <- list(device = "cpu", f = function(x) do.call(f, list(as.matrix(x))))
    condition_of(ggml_vulkan_pipeline(list(stage), matrix(-1, 100, 50), 1))
  }
  expect_light(run(function(x) stop("boom")), "Stage 1 failed: boom")
  expect_light(run(sqrt), "NaN")
})
