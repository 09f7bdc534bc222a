test_that("vctrs and what stands on it give the plain matrix's answers", {
  need_packages("vctrs", "tibble", "dplyr", "tidyr", "ggplot2")
  local_forced_device()
  tibble <- tibble::tibble
  layer <- function(data, ...) {
    ggplot2::layer_data(ggplot2::ggplot(data, ggplot2::aes(...)) + ggplot2::geom_point())
  }
  calls <- alist(
    vctrs::vec_c(x, x), vctrs::vec_c(matrix(1L, 2, 4), x, m),
    vctrs::vec_rbind(x, x), vctrs::vec_slice(x, 2:3), vctrs::vec_chop(x), vctrs::vec_ptype2(x, m),
    vctrs::vec_cast(k, matrix(0, 0, 3)), vctrs::vec_cast(matrix(1L, 2, 4), x),
    vctrs::vec_assign(x, 1:2, x[3:4, ]), vctrs::vec_unique(x), vctrs::vec_order(x),
    dplyr::mutate(dplyr::group_by(tibble(i = rep(1:2, 3), a = x), i), b = a * 2), dplyr::lag(x),
    dplyr::bind_rows(tibble(a = x), `$<-`(data.frame(i = 1:6), "a", g)),
    dplyr::filter(tibble(a = x, i = 1:6), i > 2),
    tidyr::unnest(tibble(i = 1:2, a = list(x, g)), a), tibble::as_tibble(x, rownames = "row"),
    layer(NULL, !!v, !!v * 2), layer(tibble::as_tibble(x), c1, c2)
  )
  expect_as_for_plain(calls, asked)
  # Recent versions refuse any matrix as a condition.
  tried <- function(value) tryCatch(value, error = conditionMessage)
  expect_as_for_plain(c(calls, alist(
    tried(dplyr::if_else(m, x, 0)), tried(dplyr::if_else(x > 0, x, -x)),
    tried(dplyr::case_when(x > 1 ~ x, x > 0 ~ 1, TRUE ~ -x)), vctrs::vec_c(NA, x),
    capture.output(tibble(a = x, b = list(m)))
  )))
})

test_that("a matrix that was asked for stays resident when vctrs has read it", {
  need_packages("vctrs")
  local_forced_device()
  x <- asked(diag(3))
  expect_identical(vctrs::vec_size(x), 3L)
  expect_identical(colSums(x), c(1, 1, 1))
  expect_on_devices()
})
