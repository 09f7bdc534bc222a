test_that("knn() gives the classes, shares and seed of the package class", {
  local_adapter("class::knn")
  withr::local_seed(1)
  train <- random_matrix(400, 30)
  test <- random_matrix(500, 30)
  cl <- factor(sample(letters[2:6], 400, TRUE), letters[1:7])
  for (k in c(1, 2, 4, 25)) {
    expect_as_package(knn(train, test, cl, k, prob = TRUE), tolerance = 0)
  }
  expect_as_package(knn(train, test, cl, 6, l = 3, prob = TRUE), tolerance = 0)
  expect_as_package(knn(train, test, cl, 4, use.all = FALSE, prob = TRUE), tolerance = 0)
  expect_as_package(knn(as.data.frame(train), as.data.frame(test), as.character(cl), 3))
  expect_as_package(knn(train, test[1, , drop = FALSE], cl == "b"))
})

test_that("neighbours that tie, or nearly do, all vote", {
  local_adapter("class::knn")
  withr::local_seed(2)
  train <- random_matrix(150, 5)[rep(1:150, 3), ] + rnorm(2250, sd = 2e-5) * (1:450 > 300)
  test <- random_matrix(400, 5)
  cl <- sample(4, 450, TRUE)
  expect_as_package(knn(train, test, cl, 4, prob = TRUE), tolerance = 0)
  expect_as_package(knn(train, test, cl, 7, l = 4, prob = TRUE), tolerance = 0)
  expect_left_to_package(knn(train, test, cl, 4, use.all = FALSE), "tie")
  expect_left_to_package(knn(train, test, cl), "tie")
})

test_that("the package's own code gives its warnings and errors", {
  local_adapter("class::knn")
  withr::local_seed(3)
  x <- random_matrix(300, 5)
  cl <- gl(3, 100)
  expect_left_to_package(knn(x, x, cl, 301), "`k`")
  expect_left_to_package(knn(x, x, cl[-1]), "`cl`")
  expect_left_to_package(knn(x, replace(x, 1, NA), cl), "missing")
  expect_left_to_package(knn(x, x[1, ], cl), "data other than")
})
