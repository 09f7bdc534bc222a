# A driver whose compiler gets kernels wrong.

small_data <- function() {
  withr::local_seed(1)
  x <- whole_matrix(40, 40)
  list(x = x, spd = crossprod(x) + diag(40))
}

expect_refused <- function(case) {
  refused <- inherits(case$error, "ggmlvk_error_device") &&
    grepl("known-answer test", conditionMessage(case$error))
  outcome <- if (is.null(case$error)) "it gave a result" else conditionMessage(case$error)
  testthat::expect(refused, paste(case$label, "did not fail its known-answer test:", outcome))
}

test_that("a named device that adds wrongly is refused by each family of kernels", {
  need_stand_in()
  cases <- alist(
    x %*% x, ggml_matmul(plain$x, plain$x, device = 0L) ~ NULL, x + x, colSums(x), dist(x),
    chol(spd), solve(spd, x), eigen(spd, TRUE), svd(x), qr(x),
    # The verdict stands.
    x %*% x
  )
  seen <- observe_cases(list(miscompile = "additions"), cases, small_data())
  expect_gt(seen$counts$rewritten, 0)
  for (case in seen$cases) expect_refused(case)
})

test_that("a named device that stores wrongly is refused for copies and emulated doubles", {
  need_stand_in()
  copied <- observe_cases(list(miscompile = "stores"), alist(t(x)), small_data())
  expect_refused(copied$cases[[1L]])
  emulated <- observe_cases(
    list(miscompile = "stores", mask = "fp64"),
    alist(ggml_matmul(plain$x, plain$x, device = 0L) ~ NULL), small_data()
  )
  expect_refused(emulated$cases[[1L]])
})

test_that("calls that leave the choice to the package are right on the host", {
  need_stand_in()
  cases <- alist(
    ggml_vulkan_split_mul_mat(plain$x, plain$x) ~ tcrossprod(x),
    ggml_dist(plain$x) ~ unname(as.matrix(dist(x))),
    ggml_fuse(function(a) a + a * a)(plain$x) ~ x + x * x,
    colSums(x), chol(spd), x %*% x, x + x
  )
  seen <- observe_cases(list(miscompile = "additions"), cases, small_data(), "auto")
  for (case in seen$cases) expect_right(case, "cpu", 1e-13)
  for (case in seen$cases[1:3]) expect_match(toString(case$messages), "running on the host")
})

test_that("a sound device takes over from one that failed, and the status says why", {
  need_stand_in(2L)
  x <- small_data()$x
  seen <- with_quirks(list(miscompile = "additions", miscompile_device = 0), function(x) {
    twice <- function(f) list(first = observe(f()), later = observe(f()))
    list(
      product = twice(function() ggml_vulkan_split_mul_mat(x, x)),
      distances = twice(function() ggml_dist(x, method = "manhattan")),
      named = observe(ggml_matmul(x, x, device = 1L)),
      status = utils::capture.output(ggml_vulkan_status())
    )
  }, x)
  expected <- list(product = tcrossprod(x), distances = unname(as.matrix(dist(x, "manhattan"))))
  for (name in names(expected)) {
    expect_cells(seen[[name]]$first$value, expected[[name]], label = name)
    expect_right(c(seen[[name]]$later, label = name), expected = expected[[name]])
    expect_false(0L %in% seen[[name]]$later$devices)
  }
  expect_right(c(seen$named, label = "The product on device 1"), expected = x %*% x)
  verdicts <- toString(grep("known-answer test", seen$status, value = TRUE))
  expect_match(verdicts, "products")
  expect_match(verdicts, "distances")
})

test_that("the self-test shows what a device gets wrong", {
  need_stand_in()
  seen <- with_quirks(list(miscompile = "additions"), function() {
    printed <- utils::capture.output(result <- withVisible(ggml_vulkan_selftest(0L)))
    c(result, list(printed = printed))
  })
  expect_false(seen$visible)
  expect_s3_class(seen$value, "data.frame")
  expect_true(all(c("family", "prec", "check", "passed") %in% names(seen$value)))
  expect_type(seen$value$passed, "logical")
  for (family in c("products", "elementwise", "reductions", "distances", "solvers")) {
    expect_true(family %in% seen$value$family[!seen$value$passed], label = family)
    expect_match(seen$printed, family, all = FALSE)
  }
})
