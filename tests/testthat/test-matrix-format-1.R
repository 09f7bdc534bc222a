test_that("matrices saved in any format open whole, here or on any other devices", {
  for (version in 1:3) {
    saved <- readRDS(test_path("fixtures", sprintf("resident-format-%d.rds", version)))
    expect_identical(
      vapply(saved$resident, is_format_1, NA), rep(version == 1L, 4), ignore_attr = TRUE
    )
    for (i in seq_along(saved$plain)) {
      x <- saved$resident[[i]]
      plain <- saved$plain[[i]]
      expect_true(identical(as.matrix(x), plain))
      expect_identical(suppressMessages(as.matrix(t(x))), t(plain))
      expect_identical(
        list(dim(x), length(x), anyNA(x)), list(dim(plain), length(plain), anyNA(plain))
      )
      prec <- c(attr(x, ".prec"), home_of(x)$prec, "f64")[1L]
      expect_identical(prec_of(as_gpu_matrix(x)), prec)
    }
  }
})

test_that("a matrix from a newer version is refused", {
  old <- `attr<-`(in_format_1(as_gpu_matrix(1, "cpu")), ".version", 99L)
  new <- unserialize(serialize(as_gpu_matrix(1, "cpu"), NULL))
  attr(attr(new, "class"), ".ggmlvk")$version <- 99L
  for (x in list(old, new)) {
    expect_error(as.matrix(x), "newer ggmlvk", class = "ggmlvk_error_input")
    expect_error(x + 1, "newer ggmlvk", class = "ggmlvk_error_input")
  }
})

test_that("unclass() recovers a matrix in format 2 where the package is missing", {
  skip_on_cran()
  skip_if_not_installed("callr")
  path <- normalizePath(test_path("fixtures", "resident-format-2.rds"))
  found <- callr::r(args = list(path), function(path) {
    saved <- readRDS(path)
    same <- Map(function(x, plain) identical(c(unclass(x)), c(plain)), saved$resident, saved$plain)
    c(unlist(same, use.names = FALSE), "ggmlvk" %in% loadedNamespaces())
  })
  expect_identical(found, c(rep(TRUE, 4), FALSE))
})

test_that("format 1 opens from a workspace, in lists and environments, with its scaling", {
  plain <- scale(with_labels(whole_matrix(5, 3)))
  old <- in_format_1(as_gpu_matrix(plain, "cpu"))
  held <- list(list(old), list2env(list(old = old)))
  path <- withr::local_tempfile()
  save(held, file = path)
  load(path)
  for (x in list(held[[1L]][[1L]], held[[2L]]$old)) {
    expect_identical(typeof(x), "S4")
    expect_identical(as.matrix(x * 2), plain * 2)
    # Using it has left it fit to be saved again.
    expect_identical(as.matrix(unserialize(serialize(x, NULL))), plain)
  }
  mode(old) <- "numeric"
  expect_error(as.matrix(old), "no longer a valid", class = "ggmlvk_error_input")
})

test_that("base R's other functions take format 1", {
  calls <- lapply(ordinary_calls("format-1"), function(call) bquote(withr::with_seed(1, .(call))))
  data <- ordinary_data()[c("x", "s", "m", "k", "g", "v")]
  expect_like_base(calls, data, function(x) in_format_1(as_gpu_matrix(x, "cpu")), 1e-12, FALSE)
})

test_that("work on format 1 runs on its devices, after one upload", {
  need_devices(2L)
  calls <- expression(
    x %*% s, crossprod(x), 1:6 %*% x, t(x), x + 1, 2 * x, x - x, -x, exp(x), log(k, 2), round(x, 1),
    !m, m & m, is.na(g), ifelse(m, x, 0), pmax(x, 0), plogis(x), sweep(x, 2, 1:4), chol(s),
    solve(s), solve(s, 1:4), solve(diag(4), s), det(s), chol2inv(s), backsolve(s, s),
    forwardsolve(s, 1:4), cor(x), cov(x, v), var(x), c(dist(x)), ggml_matmul(x, s, 0:1)[1, ], x[m],
    x[k[1:2, 1:2]]
  )
  old <- function(x) in_format_1(as_gpu_matrix(x, 0:1))
  data <- ordinary_data()[c("x", "s", "m", "k", "g", "v")]
  ggml_matmul <- function(x, y, ids) if (isS4(x)) ggmlvk::ggml_matmul(x, y, ids) else x %*% y
  expect_like_base(calls, data, old, 1e-12)
  x <- old(data$x)
  expect_false(on_device(upgrade(x)))
  colSums(x)
  expect_on_devices(0:1)
  expect_true(on_device(upgrade(x)))
})
