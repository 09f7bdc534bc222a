test_that("any mix of matrices and vectors is bound as in base R", {
  data <- list(x = with_labels(matrix(as.double(1:20), 5)), y = matrix(1:20, 5), m = diag(5) > 0)
  v <- c(a = 1, b = 2, c = 3, d = 4, e = 5)
  plain <- matrix(0.5, 5, 4, dimnames = list(letters[1:5], NULL))
  calls <- expression(
    cbind(x), cbind(x, y), rbind(y, x), cbind(1, y), cbind(y, v, w = 1L),
    cbind(m, TRUE), cbind(m, y),
    rbind(plain, x, 0, y), cbind(v, plain, x), cbind(NULL, y, integer()), cbind(y, numeric()),
    cbind(y, v, deparse.level = 0), rbind(y, 1:4 + 0, -v[1:4] * 1000 + 1, deparse.level = 2),
    cbind(y, 1:2), rbind(y, v), cbind(y[, 0], v), cbind(y[, 0], y[, 0]), rbind(x[0, ], y),
    do.call(rbind, list(a = x, b = 1:4, y)), cbind(x, t(y)), rbind(x, m)
  )
  others <- expression(
    cbind(y, "a"), cbind(y, factor(v)), cbind(y[0, ], integer()), cbind(y, data.frame(v)),
    cbind(data.frame(v), x), cbind(y, list(1))
  )
  for_each_placement(function(resident) {
    expect_like_base(calls, data, resident)
    expect_like_base(others, data, resident, on_devices = FALSE)
  })
})

test_that("the result has the first matrix's devices and the highest precision", {
  need_devices(4L)
  x <- with_labels(whole_matrix(9, 4))
  bound <- rbind(as_gpu_matrix(x, 2:3, "f16"), as_gpu_matrix(x / 3, 0:1), 0.1)
  expect_on_devices(2:3)
  expect_identical(as.matrix(bound), rbind(x, x / 3, 0.1))
})

test_that("rbind2() and cbind2() invent no names", {
  calls <- expression(rbind2(x, 1:2), cbind2(x, 1:2), rbind2(1:2, x), cbind2(1:2, x), rbind2(x, x))
  for_each_placement(function(resident) expect_like_base(calls, list(x = diag(2)), resident))
})
