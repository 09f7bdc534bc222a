test_that("a resident matrix equals its plain form, in either order and either edition", {
  plain <- with_labels(matrix(c(1, 2, NA, 4), 2))
  x <- as_gpu_matrix(plain)
  expect_true(all.equal(x, plain) && all.equal(plain, x) && all.equal(x, x))
  expect_true(base::all.equal(x, plain + 1e-3, tolerance = 1e-2))
  expect_identical(all.equal(plain + 1, x), all.equal(plain + 1, plain))
  for (edition in 2:3) {
    local_edition(edition)
    expect_success(expect_equal(x, plain))
    expect_success(expect_equal(plain, x))
    expect_success(expect_equal(plain, plain + 1e-4, tolerance = 1e-3))
    expect_failure(expect_equal(x, plain + 1))
    expect_failure(expect_equal(unname(plain), x))
    expect_failure(expect_equal(plain, plain + 1))
  }
})
