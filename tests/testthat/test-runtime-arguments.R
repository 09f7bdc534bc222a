test_that("a large sparse matrix is made dense with one message that gives the size", {
  skip_if_not_installed("Matrix")
  sparse <- Matrix::sparseMatrix(1:2, 1:2, x = c(2, 3), dims = c(2^16, 2), repr = "T")
  held <- as_gpu_matrix(diag(2), "cpu")
  withr::local_options(ggmlvk.device = "cpu")
  calls <- expression(
    as_gpu_matrix(x), ggml_vulkan_split_mul_mat(x, 1:2), ggml_dist(x, diag(2)), x %*% held,
    tcrossprod(held, x), ggml_fuse(function(a) a + 1)(x),
    ggml_vulkan_pipeline(list(list(device = "cpu", f = identity)), x)
  )
  for (call in calls) {
    said <- capture_messages(found <- eval(call, list(x = sparse)))
    expect_length(grep("is sparse.*65536 x 2 cells take 1 MiB", said), 1)
    expected <- suppressMessages(eval(call, list(x = as.matrix(sparse))))
    expect_equal(unname(fetched(found)), unname(fetched(expected)))
  }
  expect_message(ggml_matmul(Matrix::Diagonal(400), 1:400), "`A`", class = "ggmlvk_message")
  expect_silent(ggml_dist(sparse[-1, ], diag(2)))
  expect_silent(ggml_crossprod(Matrix::Matrix(1, 2^16, 2)))
})

test_that("a sparse matrix whose dense form cannot fit is a memory error", {
  skip_if_not_installed("Matrix")
  local_stand_in("host_room", function() 2^30)
  expect_error(ggml_matmul(1, Matrix::Diagonal(1e5)), "sparse `B`", class = "ggmlvk_error_memory")
})
