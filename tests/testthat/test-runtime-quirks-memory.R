# Drivers with small heaps, small allocations and small budgets.

mib <- 2^20

test_that("an integrated GPU uses the large heap beside its small one", {
  need_stand_in()
  withr::local_seed(1)
  x <- whole_matrix(3000, 1000)
  seen <- with_quirks(list(small_heap = 16 * mib), function(x) {
    list(
      type = ggml_vulkan_device_caps(0)$type, total = ggml_vulkan_device_memory(0)$total,
      sums = observe(colSums(as_gpu_matrix(x, 0L) + 1)), counts = driver_counts()
    )
  }, x)
  expect_identical(seen$type, "integrated")
  expect_equal(seen$total, 1024 * mib)
  expect_right(c(seen$sums, label = "The sums"), expected = colSums(x + 1))
  expect_gt(seen$counts$peak, 8 * length(x))
})

# `tall` and `wide` take about three allocations of 1 MiB, and `square` two.
spanning_data <- function() {
  withr::local_seed(2)
  list(
    tall = whole_matrix(9001, 37), wide = whole_matrix(37, 9001), square = whole_matrix(401, 401),
    small = whole_matrix(37, 37)
  )
}

test_that("a matrix that is larger than one allocation works on a named device", {
  need_stand_in()
  cases <- alist(
    tall + tall * 2, wide - 1, t(tall), t(wide), tall + t(wide), `dim<-`(tall, c(37L, 9001L)),
    tall %*% small, small %*% wide, wide %*% tall, crossprod(tall), tcrossprod(wide),
    square %*% square, tall %*% plain$small, plain$wide %*% tall, tall %*% plain$small[, 1L],
    rowSums(tall), colSums(tall), rowSums(wide), colSums(wide), sum(tall), which(tall > 8),
    tall[c(9001, 1, 4500), ], tall[-1, 37:1], wide[, 9001:2],
    `[<-`(tall, c(1, 4500, 9001), 2:3, value = 0.5), cbind(tall, tall), rbind(tall, small),
    cbind(wide, small), cor(tall), c(dist(wide)),
    ggml_dist(square, method = "maximum") ~ unname(as.matrix(dist(square, "maximum"))),
    ggml_vulkan_kernel("return x(x_nrow - 1 - i, j);", c(x = "matrix"))(tall) ~ tall[9001:1, ],
    ggml_matmul(plain$tall, plain$small, device = 0L) ~ tall %*% small,
    ggml_matmul(plain$square, plain$square, device = 0L) ~ square %*% square,
    as_gpu_matrix(plain$tall, 0L) ~ tall, as_gpu_matrix(plain$wide, 0L) ~ wide
  )
  for (case in observe_cases(list(max_allocation = mib), cases, spanning_data())$cases) {
    expect_right(case, tolerance = 1e-13)
    expect_identical(case$devices, 0L, label = paste("The devices of", case$label))
  }
})

test_that("the limit on a buffer is kept as that on an allocation is", {
  need_stand_in()
  cases <- alist(tall + 1, t(wide), crossprod(tall), colSums(tall))
  for (staged in 0:1) {
    seen <- observe_cases(list(max_buffer = mib, staged = staged), cases, spanning_data())
    for (case in seen$cases) expect_right(case)
  }
})

test_that("a factorisation that needs a larger allocation fails or goes to the host", {
  need_stand_in()
  data <- list(spd = crossprod(spanning_data()$square) + diag(1e4, 401))
  cases <- alist(spd + 1, chol(spd), solve(spd))
  named <- observe_cases(list(max_allocation = mib), cases, data)$cases
  automatic <- observe_cases(list(max_allocation = mib), cases, data, "auto")$cases
  expect_right(named[[1L]])
  expect_right(automatic[[1L]])
  for (case in named[-1L]) expect_s3_class(case$error, "ggmlvk_error_memory")
  for (case in automatic[-1L]) expect_right(case, "cpu", 1e-12)
})

budget <- 64 * mib

test_that("matrices beyond the budget send older ones to the host", {
  need_stand_in()
  seen <- with_quirks(list(budget = budget), function() {
    # Together they are twice the budget, and only the device has their cells.
    x <- matrix(as.double(1:2^20), 1024)
    kept <- lapply(1:16, function(i) as_gpu_matrix(x, 0L) + i)
    rounds <- lapply(1:16, function(i) {
      doubled <- observe(kept[[i]] + kept[[i]])
      data.frame(route = toString(doubled$route), right = identical(doubled$value, 2 * (x + i)))
    })
    c(do.call(rbind, rounds), driver_counts())
  })
  expect_identical(seen$route, rep("gpu", 16))
  expect_identical(seen$right, rep(TRUE, 16))
  expect_gt(seen$peak, budget / 4)
  expect_lte(seen$peak, budget)
})

test_that("a product of plain matrices streams within the budget", {
  need_stand_in()
  seen <- with_quirks(list(budget = budget / 4), function() {
    set.seed(3)
    A <- matrix(as.double(sample(9, 4e6, TRUE)), 4000)
    B <- A[1:1000, 1:5]
    c(observe(ggml_matmul(A, B, device = 0L)), list(expected = A %*% B), driver_counts())
  })
  expect_right(c(seen, label = "The product"))
  expect_gt(seen$peak, 0)
  expect_lte(seen$peak, budget / 4)
})
