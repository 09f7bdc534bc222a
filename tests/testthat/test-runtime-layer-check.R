# Puts the layer "check" around one that does `damage` to every product.
local_checked <- function(damage = identity, .env = parent.frame()) {
  ggml_vulkan_add_layer("damage", intercept = function(op, proceed) {
    if (is.null(op$args[["product"]])) proceed() else damage(proceed())
  })
  ggml_vulkan_add_layer("check")
  withr::defer(lapply(c("check", "damage"), ggml_vulkan_remove_layer), envir = .env)
}

awkward_factors <- function() {
  a <- random_matrix(37, 50)
  b <- random_matrix(50, 29)
  holes <- function(x) replace(x, sample(length(x), 4), c(NA, NaN, Inf, -Inf))
  list(
    plain = list(a, b),
    holes = list(holes(a), holes(b)),
    rows_apart = list(a * 10^runif(37, -140, 140), t(t(b) * 10^runif(29, -140, 140))),
    cells_apart = list(a * 10^runif(length(a), -12, 12), b * 10^runif(length(b), -12, 12)),
    opposed = list(a * 1e200, b * 1e-200),
    overflowing = list(a * 1e200, b * 1e200),
    underflowing = list(a * 1e-200, b * 1e-200),
    denormal = list(a * 1e-310, b),
    cancelling = list(cbind(a + 1e8, -1e8 - a), rbind(b, b)),
    zeros = list(0 * a, b),
    integers = list(matrix(c(NA, 2:1850), 37), b > 0),
    no_depth = list(a[, 0], b[0, ]),
    no_rows = list(a[0, ], b)
  )
}

test_that("right products pass in every precision, however awkward the data", {
  need_devices()
  withr::local_seed(1)
  local_checked()
  for (prec in c("f64", "f32", "f16")) {
    for (pair in awkward_factors()) {
      expect_no_error(ggml_matmul(pair[[1]], pair[[2]], 0, prec))
    }
    expect_no_error(ggml_matmul(random_matrix(37, 50), random_matrix(50, 29), 0, prec))
    expect_on_devices(0)
  }
})

test_that("resident products pass, also where their precision overflows or underflows", {
  need_devices()
  withr::local_seed(2)
  local_checked()
  for (scale in c(1, 300, 1e-4)) {
    a <- as_gpu_matrix(scale * random_matrix(37, 37), 0, "f16")
    warnings <- capture_warnings(expect_s4_class(a %*% a, "ggmlvk_matrix"))
    expect_identical(any(grepl("too large", warnings)), scale == 300)
    expect_on_devices(0)
    expect_true(is.matrix(a %*% (1e30 * random_matrix(37, 29))))
  }
})

test_that("every form of product is understood", {
  withr::local_seed(3)
  x <- random_matrix(7, 5)
  products <- alist(
    ggml_crossprod(x), ggml_tcrossprod(x), ggml_crossprod(x, x[, 1:2]), ggml_matmul(x, 1:5),
    ggml_tcrossprod(x, x[1:3, ]), ggml_matmul(1:7, x), ggml_matmul(1:3, 1:3), ggml_tcrossprod(1:3)
  )
  slip <- 0
  local_checked(function(result) result + slip)
  for (product in products) {
    slip <- 0
    expect_no_error(eval(product))
    slip <- 1e-9
    expect_error(eval(product), class = "ggmlvk_error_kernel")
  }
})

test_that("one wrong cell is found and named", {
  need_devices()
  withr::local_seed(4)
  cell <- identity
  local_checked(function(result) replace(result, cbind(20, 11), cell(result[20, 11])))
  caught <- function(pair, prec = "f64") {
    expect_error(
      ggml_matmul(pair[[1]], pair[[2]], 0, prec), "`ggml_matmul`: cell \\[20, 11\\]",
      class = "ggmlvk_error_kernel"
    )
  }
  factors <- awkward_factors()
  for (prec in c("f64", "f32", "f16")) {
    cell <- function(x) x + c(f64 = 1e-10, f32 = 1e-2, f16 = 1)[[prec]]
    caught(factors$plain, prec)
  }
  cell <- function(x) x * (1 + 1e-8)
  caught(factors$rows_apart)
  caught(factors$opposed)
  cell <- function(x) NaN
  caught(factors$plain)
  cell <- function(x) 0
  factors$plain[[1]][20, 3] <- Inf
  caught(factors$plain)
})

test_that("the random seed is neither moved nor made", {
  local_checked()
  withr::local_seed(5)
  seed <- .Random.seed
  ggml_crossprod(diag(3))
  expect_identical(.Random.seed, seed)
  rm(".Random.seed", envir = globalenv())
  ggml_crossprod(diag(3))
  expect_false(exists(".Random.seed", globalenv()))
})
