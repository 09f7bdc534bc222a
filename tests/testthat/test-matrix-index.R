index_data <- function() {
  x <- matrix(as.double(1:77), 11)
  list(x = with_labels(x), bare = replace(x, 5:6, c(NA, NaN)), whole = matrix(1:12, 4),
       mask = replace(x %% 3 == 0, c(2, 40), NA), none = x < 0, at = cbind(c(11L, 2L), c(1L, 7L)))
}

test_that("every kind of index chooses base R's cells", {
  calls <- expression(
    x[2:9, 3:4], x[, 2:3], x[4:11, ], x[, ], x[c(11, 1, 1, 6), c(7, 2)], x[-(1:2), -3], x[3, ],
    x[, 3], x[3, 4], bare[5, 1], bare[4:7, 1], x[3, , drop = FALSE], x[c(0, 2.9, 4), TRUE],
    x[c(TRUE, FALSE), c(FALSE, TRUE, NA)], x[c("r9", "r2"), "c4"], x[c(NA, 3, 9), c(2, NA)],
    x[NA, 1:2], x[factor(c("b", "a")), ], x[c(2, 2), c(5, 5)], x[0, ], x[NULL, 2], x[0, 0],
    whole[2:3, ], mask[1:3, 4:5], x[c(77, 1, 30)], x[-(1:70)], x[c(3, NA, 100, 0)], x[NA_real_],
    x[c(TRUE, FALSE, FALSE)], x["a"], x[0], x[cbind(c(1, 11, 0, NA), c(7, 1, 2, 2))],
    x[cbind("r3", "c2")], x[at], x[mask], x[none], whole[mask], x[mask[, 1, drop = FALSE], ],
    x[[14]], x[[3, 4]], x[["r2", "c7"]], diag(x), diag(whole), diag(x[0, ]),
    diag(`rownames<-`(x[1:7, ], colnames(x))), head(x, 3), tail(bare, 2), head(x, c(-8, 2)),
    x[12, 1], x[1, "c8"], bare["r1", ], x[c(-1, 1), ], x[rep(TRUE, 12), ], x[1, 2, 3], x[[78]],
    x[cbind(12, 1)], x[list(1), ], diag(x, 2)
  )
  for_each_placement(function(resident) expect_like_base(calls, index_data(), resident))
  for (prec in c("f32", "f16")) {
    resident <- function(x) placed(x, placements$several, prec)
    expect_like_base(calls[c(5, 10, 16, 35)], index_data(), resident)
  }
})

test_that("matrices stay resident, vectors are plain, and errors are classed", {
  x <- as_gpu_matrix(diag(3))
  expect_s4_class(x[1:2, ], "ggmlvk_matrix")
  expect_s4_class(x[1, , drop = FALSE], "ggmlvk_matrix")
  expect_identical(x[1, ], c(1, 0, 0))
  expect_identical(x[], x)
  expect_error(x[4, ], class = "ggmlvk_error_input")
})

test_that("a range of rows or columns is a plain copy", {
  need_devices()
  x <- as_gpu_matrix(random_matrix(40, 30), 0)
  kernel_of <- function(value) {
    force(value)
    ggml_vulkan_report()$kernel
  }
  expect_identical(kernel_of(x[3:20, ]), "copy")
  expect_identical(kernel_of(x[-1, 5:9]), "copy")
  expect_identical(kernel_of(x[20:3, ]), "pick")
})

test_that("random indices work across patches and bands", {
  withr::local_seed(1)
  need_devices(4L)
  data <- list(x = random_matrix(1500, 40))
  i <- sample(1500, 2100, TRUE)
  j <- sample(40, 33, TRUE)
  k <- sample(60000, 5000, TRUE)
  v <- random_matrix(2100, 33)
  calls <- expression(x[i, j], x[k], `[<-`(x, i, j, value = v), `[<-`(x, k, value = v[1:5000]))
  for (placement in placements) {
    expect_like_base(calls, data, function(x) placed(x, placement), tolerance = 0)
  }
})

test_that("assignment follows base R's rules for indices, recycling and types", {
  assignments <- expression(
    x[2:3, 4:5] <- 0, x[2:3, 4:5] <- 1:4, x[c(9, 2), ] <- c(-1, -2), x[, 1:2] <- 1:11,
    x[1:4, 1:2] <- 1:2, x[c(1, 5, 1), c(2, 2)] <- 1:6, x["r4", ] <- 7:1,
    x[-1, c(TRUE, FALSE)] <- NA,
    x[c(NA, 2), 1] <- 5, x[0, ] <- 1, x[, ] <- 2, x[] <- 1:7, x[] <- bare, x[8:11, 1:3] <- whole,
    x[1:6, 1:2] <- whole, x[1:8, 1:3] <- whole, x[2:3, 1] <- whole[1, 1, drop = FALSE],
    whole[1, 1] <- 0.5, whole[0, 1] <- 0.5, whole[2, ] <- TRUE, mask[1, ] <- 2L, mask[3] <- NA,
    x[c(5, 70, 5)] <- 1:3, x[-(1:65)] <- whole, x[1:5] <- 1:2, x[] <- 1:2, x[c(NA, 3)] <- 0,
    x[at] <- c(-1, -2), x[cbind("r1", "c2")] <- 0, x[mask] <- -1, mask[none] <- 1L, x[none] <- 1:2,
    bare[is.na(bare)] <- 0, x[x > 70] <- 1:7, x[[3]] <- 0, x[[2, 2]] <- 0, diag(x) <- 0,
    diag(whole) <- c(0.5, 1, 2), x[1:2, 1] <- 1:3, x[1, 1] <- numeric(), x[c(NA, 1), 1] <- 1:2,
    x[mask] <- 1:2, x[12, 1] <- 0, x[1, 1, 1] <- 0, diag(x) <- 1:2, x[[1]] <- 1:2, x[1] <- NULL
  )
  with_result <- function(assignment) call("local", call("{", assignment, assignment[[2L]][[2L]]))
  leaving <- expression(x[80] <- 1, x["a"] <- 1, x[1, 1] <- "a", x[2] <- 1i, x[[79]] <- 1)
  for_each_placement(function(resident) {
    expect_like_base(lapply(assignments, with_result), index_data(), resident)
    expect_like_base(lapply(leaving, with_result), index_data(), resident, on_devices = FALSE)
  })
})

test_that("assignment leaves other copies alone, and minds the precision", {
  for_each_placement(prec = "f16", function(resident) {
    x <- y <- resident(diag(3))
    y[2, ] <- 0.1
    expect_identical(as.matrix(x), diag(3))
    expect_identical(y[2, 1], as.vector(resident(0.1)))
    expect_error(y[1] <- 1e6, "too large", class = "ggmlvk_error_input")
    y[1, 1] <- as_gpu_matrix(resident(1), prec = "f64") / 3
    expect_equal(y[1, 1], 1 / 3, tolerance = 1e-15)
  })
})

test_that("an empty selection changes nothing but the type", {
  data <- list(x = with_labels(matrix(1:6 + 0, 2)), whole = matrix(1:6, 3), none = matrix(0, 0, 2))
  calls <- expression(
    `[<-`(x, x > 9, value = x[x > 9] * 2), `[<-`(whole, whole > 9, value = numeric()),
    `[<-`(x, integer(), value = numeric()), `[<-`(x, 0, value = 1:2), `[<-`(x, NULL, value = none),
    `[<-`(x, FALSE, value = logical()), `[<-`(whole, NA, value = 0.5), `[<-`(x, -(1:6), value = 1),
    `[<-`(x, matrix(0L, 0, 2), value = numeric()), `[<-`(x, x[, 1] > 9, , value = none),
    `[<-`(x, , integer(), value = numeric()), `[<-`(x, NA_integer_, 1, value = 3),
    `[<-`(none, none > 0, value = numeric()), `[<-`(none, none > 0, value = 1),
    `[<-`(none, value = numeric()), `[<-`(none, 0, value = 1), `[<-`(none, , 1, value = numeric()),
    `[<-`(x, x > 9, value = NULL), `[<-`(x, character(), value = numeric()),
    x[x > 9], none[none > 0], none[NA_integer_], none[1], x[0, ], x[, 0], none[NA_integer_, ]
  )
  for_each_placement(function(resident) {
    expect_like_base(calls, data, resident, on_devices = FALSE)
  })
})

test_that("an index counts by its position, whatever its name", {
  calls <- expression(
    x[j = 2], x[j = 1, i = 2], x[j = 2, ], x[row = 1, column = 2:3], x[drop = FALSE, j = 1, ],
    `[<-`(x, j = 2, value = 0), `[<-`(x, j = 1, i = 3, value = 0), `[<-`(x, j = 1, , value = 0),
    x[], x[drop = FALSE], (function(...) x[...])(, 2)
  )
  for_each_placement(function(resident) {
    expect_like_base(calls, list(x = matrix(1:6, 2)), resident, on_devices = FALSE)
  })
})

test_that("compiled code can pass on an index that its caller left out", {
  # Once Matrix is loaded, R's own dispatch refuses these calls.
  expect_succeeded(run_script({
    calls <- compiler::cmpfun(function(x, i, j) {
      put <- function(x) as.matrix(x) + 0
      list(put(x[i, j]), put(x[j, i]), put(x[j]), put(`[<-`(x, i, j, 0)), put(`[<-`(x, j, 0)))
    })
    plain <- matrix(1:9 / 2, 3)
    Sys.unsetenv("GGMLVK_TEST_NOTHING_SMALL")
    stopifnot(identical(calls(ggmlvk::as_gpu_matrix(plain), 1:2), calls(plain, 1:2)))
  }))
})

test_that("an assignment with no value is refused", {
  x <- as_gpu_matrix(diag(2), "cpu")
  expect_error(`[<-`(x), "`value`", class = "ggmlvk_error_input")
  expect_error(do.call(`[<-`, alist(x, 1, )), "`value`", class = "ggmlvk_error_input")
})
