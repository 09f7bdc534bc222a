layouts <- list(list(0), list(1), list(0:1), list(c(2, 0, 3), c(5, 0, 1)), list(0:3))

lay_out <- function(x, layout, prec = "f64") as_gpu_matrix(x, layout[[1]], prec, layout[-1][1][[1]])

test_that("products of any two layouts are base R's, on the first one's devices", {
  need_devices(4)
  set.seed(7)
  A <- random_matrix(21, 35)
  B <- random_matrix(35, 13)
  dimnames(A) <- list(rows = letters[1:21], NULL)
  for (product in products) {
    x <- if (product$flips[1]) t(A) else A
    y <- if (product$flips[2]) t(B) else B
    for (first in layouts) {
      for (second in layouts) {
        found <- product$ours(lay_out(x, first), lay_out(y, second))
        expect_on_devices(first[[1]])
        expect_s4_class(found, "ggmlvk_matrix")
        expect_equal(as.matrix(found), A %*% B, tolerance = 1e-13)
      }
      expect_equal(product$ours(lay_out(x, first), y), A %*% B, tolerance = 1e-13)
      expect_equal(product$ours(x, lay_out(y, first)), A %*% B, tolerance = 1e-13)
      expect_on_devices(first[[1]])
    }
  }
})

test_that("the operators dispatch, and a plain operand gives a plain result", {
  need_devices(2)
  A <- matrix(1:6, 3)
  for (device in list(0, 0:1, "cpu")) {
    x <- as_gpu_matrix(A, device)
    expect_identical(x %*% c(1, 2), matrix(c(9, 12, 15)))
    expect_identical(1:3 %*% x, 1:3 %*% A)
    expect_identical(crossprod(x, A), crossprod(A))
    expect_identical(tcrossprod(A, x), tcrossprod(A))
    expect_identical(as.matrix(x %*% t(x)), tcrossprod(A))
    expect_identical(ggml_vulkan_report()$route, if (is.numeric(device)) "gpu" else "cpu")
    expect_error(x %*% x, "non-conformable", class = "ggmlvk_error_input")
    empty <- as_gpu_matrix(matrix(0, 0, 3), device)
    expect_identical(as.matrix(crossprod(empty)), matrix(0, 3, 3))
  }
})

test_that("a matrix's product with itself is exactly symmetric in every layout", {
  need_devices(4)
  set.seed(8)
  A <- random_matrix(50, 37)
  for (layout in layouts) {
    for (product in c(crossprod, tcrossprod)) {
      found <- as.matrix(product(lay_out(A, layout)))
      expect_on_devices(layout[[1]])
      expect_identical(found, t(found))
      expect_equal(found, product(A), tolerance = 1e-13)
    }
  }
})

test_that("the result has the highest precision among the resident operands", {
  need_devices(2)
  A <- matrix(c(1, 2, 3, 4 + 2^-30), 2)
  half <- as_gpu_matrix(diag(2), 0:1, "f16")
  expect_identical(as.matrix(half %*% as_gpu_matrix(A, 1)), A)
  expect_identical(as.matrix(half %*% as_gpu_matrix(A, 1, "f32")), round(A))
  expect_identical(ggml_vulkan_report()$prec, "f32")
  expect_identical(half %*% (round(A) * 2^200), round(A) * 2^200)
  expect_identical(as.matrix(crossprod(half)), diag(2))
})

test_that("a split matrix is used in place, under a limit that no one device could meet", {
  need_devices(4)
  set.seed(9)
  W <- random_matrix(400, 100)
  X <- random_matrix(5, 100)
  ggml_vulkan_shutdown()
  withr::local_options(ggmlvk.memory_limit = 8 * length(W) * 0.7)
  expect_error(as_gpu_matrix(W, 0), class = "ggmlvk_error_memory")
  w <- as_gpu_matrix(W, 0:3)
  expect_equal(ggml_vulkan_split_mul_mat(w, X), X %*% t(W))
  expect_on_devices(0:3)
  expect_equal(as.matrix(tcrossprod(as_gpu_matrix(X, 0), w)), X %*% t(W))
  expect_equal(crossprod(w, W[, 1]), crossprod(W, W[, 1]))
  expect_null(.Call(ggmlvk:::wrap__resident_host_copy, w))
  expect_true(all(device_usage()$peak <= getOption("ggmlvk.memory_limit")))
})

test_that("naming devices moves a resident operand", {
  need_devices(3)
  W <- random_matrix(40, 6)
  X <- random_matrix(5, 6)
  w <- as_gpu_matrix(W, 0)
  expect_equal(ggml_vulkan_split_mul_mat(w, X, device_ids = 1:2, weights = c(1, 3)), X %*% t(W))
  expect_equal(ggml_vulkan_report()$bands$row_high, c(10, 40))
  expect_equal(ggml_tcrossprod(X, w, device = 2), X %*% t(W))
  expect_on_devices(2)
})

test_that("a sum over a split matrix's rows takes a plain factor and result that do not fit", {
  need_devices(2)
  ggml_vulkan_shutdown()
  withr::local_options(ggmlvk.memory_limit = 2e5)
  for (extents in list(c(3, 211, 401), c(301, 307, 2))) {
    X <- random_matrix(extents[3], extents[1])
    B <- random_matrix(extents[3], extents[2])
    x <- as_gpu_matrix(X, 0:1)
    expected <- crossprod(X, B)
    expect_equal(crossprod(x, B), expected, tolerance = 1e-13)
    expect_on_devices(0:1)
    expect_equal(crossprod(B, x), t(expected), tolerance = 1e-13)
    expect_on_devices(0:1)
    expect_equal(t(B) %*% x, t(expected), tolerance = 1e-13)
    expect_on_devices(0:1)
  }
})
