in_script <- function(code, ...) eval(substitute(code), script_env(...))

last_op <- function(code, ...) {
  ggml_matmul(1, 1, device = "cpu")
  eval(substitute(code), script_env(...))
  unlist(ggml_vulkan_report()[c("op", "route")], use.names = FALSE)
}

untouched <- c("ggml_matmul", "cpu")

test_that("a name that two packages have gets the adapter of the one in front", {
  local_adapter("WGCNA::cor")
  x <- withr::with_seed(1, matrix(runif(60), 12))
  expect_identical(last_op(cor(x), x = x), c("WGCNA::cor", "gpu"))
  expect_identical(in_script(cor), WGCNA::cor)
  in_script(detach("package:WGCNA"))
  expect_identical(last_op(cor(x), x = x), c("cor", "gpu"))
})

test_that("a full name is served only if `packages` names its package", {
  local_adapter("WGCNA::cor")
  x <- withr::with_seed(1, matrix(runif(60), 12))
  expect_false(exists("::", masks_name, inherits = FALSE))
  expect_identical(last_op(WGCNA::cor(x), x = x), untouched)
  ggml_accelerate(resident = TRUE)
  expect_identical(last_op(WGCNA::cor(x), x = x), untouched)
  ggml_accelerate(packages = "WGCNA")
  expect_identical(last_op(WGCNA::cor(x), x = x), c("WGCNA::cor", "gpu"))
  expect_identical(last_op(stats::cor(x), x = x), untouched)
  compiled <- compiler::cmpfun(in_script(function(x) WGCNA::cor(x)))
  expect_identical(last_op(f(x), f = compiled, x = x), c("WGCNA::cor", "gpu"))
  expect_identical(in_script(base::pi), pi)
  expect_identical(in_script(base::`::`), `::`)
  expect_as_base_r(alist(stats::no_such_name, `::`(1, 2)), script_env(), route = NULL)
})
