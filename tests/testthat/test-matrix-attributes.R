test_that("attributes last through the same operations as a plain matrix's", {
  withr::local_seed(1)
  marked <- function(x, ...) structure(x, ..., type = "mine", shape = 3)
  x <- whole_matrix(4, 4)
  data <- list(
    x = marked(with_labels(x), unit = "m"), y = marked(x + 20, unit = "s", other = 1:2),
    m = marked(x > 0, unit = "flag"), s = marked(crossprod(x) + diag(4), unit = "kg"), bare = x
  )
  calls <- expression(
    x * 2, x + y, y + x, bare - y, -x, x > y, m & m, !m, !x, is.na(x), abs(x), round(x, 1), t(x),
    x + structure(1:4, foo = 1), x + structure(1:16, foo = 1), pmax(x, y), pmin(bare, x), pnorm(x),
    ifelse(m, x, y), sweep(x, 2, 1:4), scale(y), scale(x) * 2, `dim<-`(x, c(2, 8)), x[1:2, ],
    `[<-`(x, 1, 1, value = 0), `[<-`(bare, m, value = 0), `[<-`(m, m, value = NA), `diag<-`(x, 0),
    cbind(x, y), x %*% y, crossprod(x), chol(s), solve(s), chol2inv(s), cor(x)
  )
  for_each_placement(function(resident) expect_like_base(calls, data, resident, 1e-12))
})

test_that("a result has the same attributes however often it is computed", {
  need_devices()
  s <- scale(as_gpu_matrix(whole_matrix(5, 2), 0L))
  expect_identical(as.matrix(s * 2), as.matrix(s) * 2)
  expect_identical(as.matrix(s * 2), as.matrix(s) * 2)
})

test_that("a class that is put before a matrix's own leaves it a matrix", {
  extended <- function(x) suppressWarnings(`class<-`(x, c("mine", class(x))))
  plain <- extended(diag(2))
  x <- extended(as_gpu_matrix(diag(2), "cpu"))
  expect_identical(as.matrix(x), plain)
  expect_identical(unique(x)[2, ], unique(plain)[2, ])
  expect_identical(as.data.frame(t(x)), as.data.frame(t(plain)))
  expect_identical(class(as.matrix(suppressWarnings(I(as_gpu_matrix(diag(2), "cpu"))))), "AsIs")
})

test_that("a matrix keeps its names on a device, and passes them on where base R does", {
  need_devices()
  plain <- structure(diag(3) + 1, names = letters[1:9])
  x <- as_gpu_matrix(plain, "gpu")
  for (call in alist(x, chol(x), x + 1, t(x), solve(x), x %*% x, x[, 1:2], exp(x), -x)) {
    expect_equal(fetched(eval(call)), eval(call, list(x = plain)), label = deparse(call))
  }
})
