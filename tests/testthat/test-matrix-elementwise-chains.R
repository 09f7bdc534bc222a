# The value of `make()` on the host, and the number of kernels that it took.
with_launches <- function(make) {
  ggml_vulkan_synchronize()
  ggml_vulkan_add_layer("trace")
  on.exit(ggml_vulkan_remove_layer("trace"))
  value <- as.matrix(make())
  list(value = value, launches = sum(ggml_vulkan_trace()$name == "elementwise"))
}

# Runs `make()` until its chain has a kernel, which is compiled in the background.
once_fused <- function(make, launches = 1L) {
  deadline <- Sys.time() + 300
  while ((found <- with_launches(make))$launches > launches && Sys.time() < deadline) NULL
  expect_identical(found$launches, launches)
  found$value
}

# A layer that watches operations has each of them run at once.
unfused <- function(make) {
  ggml_vulkan_add_layer("watch", intercept = function(op, proceed) proceed())
  on.exit(ggml_vulkan_remove_layer("watch"))
  as.matrix(make())
}

bits <- function(x) writeBin(as.vector(x), raw())

for (prec in c("f64", "f32", "f16")) {
  test_that(paste("a chain comes to run as one kernel, with the same bits in", prec), {
    need_devices(2)
    set.seed(1)
    x <- as_gpu_matrix(matrix(c(edge_values, rnorm(284)), 30), 0:1, prec)
    y <- as_gpu_matrix(matrix(sample(c(edge_values, runif(284))), 30), 0:1, prec)
    make <- function() {
      ifelse(x > 0.1, exp(-(x - 0.1)^2 / 3), (x * y + x) * (y > 0)) - sweep(y - y, 2, 1:10) * 1:30
    }
    expected <- unfused(make)
    first <- with_launches(make)
    expect_identical(first$launches, 2L * 15L)
    expect_identical(bits(first$value), bits(expected))
    # ifelse() has so small a test computed first.
    expect_identical(bits(once_fused(make, 2L * 2L)), bits(expected))
  })
}

test_that("a fused chain allocates no temporaries, and warns of an overflow in any link", {
  need_devices()
  x <- as_gpu_matrix(matrix(1, 100, 100), 0, "f32")
  make <- function(by = 2) 1 / (x * by * by)
  once_fused(make)
  gc()
  before <- device_usage(reset = TRUE)$used[1L]
  expect_warning(found <- as.matrix(make(1e30)), "too large", class = "ggmlvk_warning")
  expect_identical(found, matrix(0, 100, 100))
  expect_lt(device_usage()$peak[1L] - before, 1.5 * 4 * length(x))
})

test_that("a chain stays one kernel through ifelse(), and up to a call that may warn", {
  need_devices()
  A <- random_matrix(300, 400)
  x <- as_gpu_matrix(A, 0)
  choose <- function(x) ifelse(x * 1:300 > 1, x / 3, 0)
  # The test's two links also run on a few columns.
  expect_identical(once_fused(function() choose(x), 3L), choose(A))
  root <- function(x, shift = 99) sqrt(x * 2 + shift)
  # R for Windows rounds a root twice, by way of long double.
  roundings <- if (.Platform$OS.type == "windows") 2^-51 else 0
  expect_equal(once_fused(function() root(x)), root(A), tolerance = roundings)
  expect_warning(found <- with_launches(function() root(x, 0)), "NaNs produced")
  expected <- list(value = suppressWarnings(root(A, 0)), launches = 1L)
  expect_equal(found, expected, tolerance = roundings)
})

test_that("a link that is used again is computed once, and stays right", {
  need_devices()
  A <- random_matrix(5, 4)
  x <- as_gpu_matrix(A, 0)
  found <- with_launches(function() {
    shared <- x / 3
    (shared + 1) * (shared - 1)
  })
  expect_identical(found, list(value = (A / 3 + 1) * (A / 3 - 1), launches = 4L))
  doubled <- x * 2
  later <- doubled + 1
  x[1, 1] <- 0
  expect_identical(lapply(list(later, doubled), as.matrix), list(A * 2 + 1, A * 2))
})

test_that("a long chain holds a bounded number of matrices", {
  need_devices()
  total <- x <- as_gpu_matrix(matrix(1, 100, 100), 0)
  for (i in 1:200) total <- total + t(x)
  ggml_vulkan_synchronize()
  gc()
  before <- device_usage()$used[1L]
  for (i in 1:200) total <- total + t(x)
  ggmlvk:::wait_for_queued()
  gc()
  expect_lte(device_usage()$used[1L] - before, 17 * 1.1 * 8 * length(x))
  expect_identical(as.matrix(total), matrix(401, 100, 100))
})

test_that("results that wait survive a full device, a shutdown and a reading by R", {
  need_devices()
  ggml_vulkan_shutdown()
  withr::local_options(ggmlvk.memory_limit = 1e6)
  A <- random_matrix(100, 100)
  make <- function() lapply(1:7, function(i) as_gpu_matrix(A, 0) * i + 1)
  expected <- lapply(1:7, function(i) A * i + 1)
  waiting <- make()
  large <- as_gpu_matrix(matrix(1, 300, 300), 0)
  expect_identical(lapply(waiting, as.matrix), expected)
  rm(large, waiting)
  gc()
  waiting <- make()
  filler <- lapply(1:12, function(i) as_gpu_matrix(A, 0))
  expect_identical(vapply(waiting, function(x) sum(0, x), 0), vapply(expected, sum, 0))
  rm(filler, waiting)
  gc()
  waiting <- make()
  ggml_vulkan_shutdown()
  expect_identical(lapply(waiting, as.matrix), expected)
})

test_that("random chains give the bits of their steps", {
  need_devices()
  set.seed(2)
  env <- list(x = matrix(c(edge_values, rnorm(8)), 6), y = matrix(sample(-11:12), 6))
  random_call <- function(depth) {
    if (depth == 0L) {
      return(sample(list(quote(x), quote(x), quote(y)), 1L)[[1L]])
    }
    other <- if (runif(1) < 0.3) 0.5 else random_call(sample(depth, 1L) - 1L)
    call(sample(c("+", "-", "*", "/", "pmax"), 1L), random_call(depth - 1L), other)
  }
  resident <- lapply(env, as_gpu_matrix, 0)
  for (code in replicate(12, random_call(6L))) {
    expect_cells(as.matrix(eval(code, resident)), eval(code, env), label = deparse1(code))
  }
})

test_that("a chain fits wherever its steps would, and under a limit that is raised meanwhile", {
  need_devices()
  ggml_vulkan_shutdown()
  withr::local_options(ggmlvk.memory_limit = 4.5e5)
  A <- random_matrix(100, 100)
  x <- as_gpu_matrix(A, 0)
  long <- function(x) Reduce(function(x, i) x * 0.5 + i, 1:7, x)
  expect_identical(as.matrix(long(x)), long(A))
  expect_true(on_device(x))
  gc()
  y <- x * 2
  options(ggmlvk.memory_limit = NULL)
  large <- as_gpu_matrix(matrix(1, 1000, 100), 0)
  expect_equal(as.matrix(large %*% y), matrix(1, 1000, 100) %*% (A * 2))
  expect_on_devices(0)
})
