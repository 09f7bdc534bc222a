choices <- alist(
  ifelse(x > -99, x, stop("no")), ifelse(x > 99, stop("yes"), 1L), ifelse(x > NA, stop(), stop()),
  ifelse(x > -99, 1L, 0.5), ifelse(x > 99, x, TRUE), ifelse(x > 0, 1L, 0.5),
  ifelse(x * 0, stop(), 2L),
  ifelse(x > 0, warning("yes") > "", warning("no") > ""), ifelse(x > -99, 1L, "no")
)
data <- list(x = with_labels(matrix(c(-5:5, NA) + 0, 4)))

test_that("ifelse() evaluates only the branches that it takes, and has their type", {
  for_each_placement(function(resident) expect_like_base(choices, data, resident))
  local_accelerated(resident = TRUE)
  expect_like_base(choices, data, function(x) unasked_results(list(x))[[1L]])
  expect_on_devices()
})

test_that("one cell anywhere takes a branch, whether or not the test has been computed", {
  need_devices(2)
  for (shape in list(c(300, 400), c(7e4, 1), c(1, 7e4))) {
    plain <- matrix(0, shape[1L], shape[2L])
    plain[length(plain)] <- 1
    x <- computed(plain)
    calls <- alist(
      ifelse(x * 2 > 1, 0.5, 1L), ifelse(x < 1, 1L, 0.5), ifelse(x, 0.5, 1L),
      ifelse(x > 1, stop(), 1L)
    )
    for (call in calls) {
      found <- eval(call)
      expect_on_devices()
      expect_identical(as.matrix(found), eval(call, list(x = plain)), label = deparse(call))
    }
    expect_true(needs_download(x))
  }
})

test_that("a branch that is not taken draws no random numbers", {
  need_devices()
  x <- computed(matrix(1, 30, 30), 0L)
  withr::local_seed(1)
  before <- .Random.seed
  ifelse(x > 0, x, rnorm(900))
  expect_on_devices(0)
  expect_identical(.Random.seed, before)
})

test_that("apply() leaves a function's arguments to that function", {
  x <- suppressMessages(as_gpu_matrix(diag(2)))
  expect_identical(apply(x, 1, function(row, na.rm) row[1L], na.rm = stop("unused")), c(1, 0))
})
