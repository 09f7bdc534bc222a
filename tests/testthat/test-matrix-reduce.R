sums <- expression(rowSums(x), colSums(x), rowMeans(x), colMeans(x), sum(x), mean(x))
summaries <- c(sums, expression(
  rowSums(x, na.rm = TRUE), colSums(x, TRUE), rowMeans(x, na.rm = TRUE), colMeans(x, na.rm = TRUE),
  sum(x, na.rm = TRUE), mean(x, na.rm = TRUE), min(x), max(x), range(x), max(x, na.rm = TRUE),
  range(x, na.rm = TRUE), range(x, finite = TRUE), prod(x), prod(x, na.rm = TRUE), any(x), all(x),
  any(x, na.rm = TRUE), all(x, na.rm = TRUE), anyNA(x), which(x), which(x, arr.ind = TRUE)
))

test_that("sums of every shape are base R's", {
  withr::local_seed(1)
  shapes <- list(c(1, 1), c(7, 31), c(257, 129), c(20011, 2), c(3, 20011), c(1, 9001), c(70, 1031))
  for_each_placement(function(resident) {
    for (shape in shapes) {
      x <- random_matrix(shape[1], shape[2])
      expect_like_base(c(sums, quote(range(x))), list(x = x), resident)
    }
  })
})

test_that("summaries keep base R's types, names, missing values and warnings", {
  withr::local_seed(2)
  x <- with_labels(whole_matrix(9, 5))
  cases <- list(
    x, x > 0, x > -99, replace(x > 99, 7, NA), `storage.mode<-`(replace(x, 3, NA), "integer"),
    replace(x, c(2, 12, 22, 23), c(Inf, NaN, -Inf, Inf)), replace(abs(x) + 1, 44, -Inf),
    replace(x, c(1:9, 40), NA), matrix(NA_real_, 2, 2), matrix(NaN, 2, 2)
  )
  for (prec in c("f64", "f32", "f16")) {
    for_each_placement(prec = prec, function(resident) {
      for (x in if (prec == "f64") cases else cases[c(4, 6, 8)]) {
        expect_like_base(summaries, list(x = x), resident, if (prec == "f64") 1e-14 else 1e-6)
      }
    })
  }
})

test_that("NA wins over NaN in any order", {
  need_devices(4L)
  for (placement in placements) {
    for (values in list(c(NA, NaN), c(NaN, NA))) {
      x <- placed(matrix(c(values[1], rep(1, 98), values[2])), placement)
      found <- c(sum(x), mean(x), colSums(x), range(x), prod(x))
      expect_true(all(is.na(found) & !is.nan(found)))
    }
  }
})

test_that("empty matrices, several arguments and bad ones are treated as in base R", {
  for_each_placement(function(resident) {
    for (x in list(matrix(0, 0, 3), matrix(0L, 3, 0), matrix(NA, 0, 0))) {
      expect_like_base(summaries, list(x = x), resident, on_devices = FALSE)
    }
    data <- list(x = matrix(1:6, 3), y = matrix(c(0.5, NA), 2), big = matrix(2e9L, 3, 2))
    expect_like_base(data = data, resident = resident, expression(
      sum(x, x, 1L), sum(x, y, na.rm = TRUE), max(x, 9L, y), range(x, -1, y, na.rm = TRUE),
      prod(x, 2, x), all(x, NA), sum(big), sum(big, x), mean(big), colSums(big), max(x, "a"),
      sum(x, "a"), colSums(x, dims = 2), rowSums(x, na.rm = NA)
    ))
    expect_like_base(expression(mean(x, trim = 0.2)), data, resident, on_devices = FALSE)
    expect_error(which(resident(data$x)), class = "ggmlvk_error_input")
  })
})

test_that("sums lose neither digits nor range on the way", {
  need_devices(4L)
  for (placement in placements) {
    on <- function(values, prec = "f64") placed(matrix(values), placement, prec)
    expect_identical(sum(on(c(1e16, rep(1, 9999), -1e16))), 9999)
    expect_identical(colSums(on(rep(0.1, 3e5))), 3e4)
    expect_identical(rowSums(t(on(rep(0.1, 3e5)))), 3e4)
    expect_equal(sum(on(c(1e308, 1e308, -1e308))), 1e308)
    expect_equal(mean(on(c(1e308, 1e308))), 1e308)
    expect_identical(sum(on(c(1e308, 1e308))), Inf)
    expect_equal(prod(on(c(1e200, 1e200, -1e-300, 2^-1060, 2^1000))), -1e100 * 2^-60)
    expect_identical(prod(on(rep(1e200, 30))), Inf)
    expect_identical(sum(on(rep(2047L, 100001), "f16")), 2047L * 100001L)
    expect_on_devices(placement$device)
  }
})

test_that("which() finds cells across words, workgroups and bands", {
  withr::local_seed(3)
  for_each_placement(function(resident) {
    x <- matrix(sample(c(TRUE, FALSE, NA), 131 * 257, TRUE), 131)
    expect_like_base(expression(which(x), which(x, TRUE, FALSE)), list(x = x), resident)
  })
})
