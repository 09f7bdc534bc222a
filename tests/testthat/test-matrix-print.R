test_that("a small matrix is printed whole, and a large one by its corner", {
  small <- with_labels(matrix(1:6, 3))
  large <- with_labels(matrix(as.double(1:900), 30))
  for_each_placement(function(resident) {
    expect_identical(capture.output(resident(small))[-1], capture.output(small))
    expect_identical(
      capture.output(print(resident(large)))[-1],
      c(capture.output(large[1:10, 1:6]), "... and 20 more rows and 24 more columns")
    )
    expect_output(str(resident(large)), "num .1:30, 1:30. .f64, on .* 1 2 3 4 5 [.]{3}$")
    expect_output(str(list(a = resident(small[0, ]))), "a: ggmlvk_matrix int .0, 1:2.")
  })
})

test_that("showing a matrix says where it is, and leaves it there", {
  expect_output(print(as_gpu_matrix(TRUE, "cpu")), "1 x 1, logical, f64, on the host")
  need_devices(2L)
  x <- as_gpu_matrix(diag(50), 0:1, "f32")
  expect_output(print(x), "<ggmlvk_matrix> 50 x 50, double, f32, on devices 0, 1")
  capture.output(str(x), head(x), tail(x))
  expect_null(.Call(ggmlvk:::wrap__resident_host_copy, x))
})
