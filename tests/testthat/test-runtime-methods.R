# The value of `work(...)` in a new R process that has only loaded the namespace.
when_loaded <- function(work, ..., library = NULL) {
  skip_on_cran()
  skip_if_not_installed("callr")
  environment(work) <- globalenv()
  loaded <- function(work, ...) {
    compiler::enableJIT(0)
    loadNamespace("ggmlvk")
    work(...)
  }
  callr::r(loaded, list(work, ...), libpath = c(library, .libPaths()))
}

test_that("an accelerated script registers the generics only if its results may meet Matrix's", {
  need_devices()
  need_packages("Matrix")
  expect_identical(when_loaded(function() {
    is_registered <- function() methods::existsMethod("colSums", "ggmlvk_matrix")
    options(ggmlvk.device = "gpu")
    ggmlvk::ggml_accelerate(resident = TRUE)
    last <- function() unlist(ggmlvk::ggml_vulkan_report()[c("op", "route", "downloaded")])
    S <- crossprod(diag(3))
    before <- list(sum(2 / exp(S * 0)), unname(last()), is_registered())
    c(before, list(Matrix::rowSums(S), unname(last()), is_registered()))
  }), list(18, c("sum", "gpu", "0"), FALSE, c(1, 1, 1), c("rowSums", "gpu", "0"), TRUE))
})

test_that("with the package unattached, an S4 method for a matrix gets a result's plain form", {
  need_devices()
  expect_identical(when_loaded(function() {
    options(ggmlvk.device = "gpu")
    ggmlvk::ggml_accelerate(resident = TRUE)
    S <- crossprod(diag(3))
    methods::setGeneric("seen", function(x) standardGeneric("seen"), where = globalenv())
    methods::setMethod("seen", "matrix", function(x) class(x), globalenv())
    methods::setMethod("seen", "numeric", function(x) "numeric", globalenv())
    list(get("seen")(S), get("seen")(S > 0), isS4(S))
  }), list(c("matrix", "array"), c("matrix", "array"), TRUE))
})

test_that("a saved matrix finds its methods before the generics are registered", {
  calls <- alist(
    x + x, 2 * x, -x, x > 0, !x, exp(x), round(x, 1), x %*% diag(2), is.na(x), kronecker(x, x),
    t(x), methods::as(x, "logical"), sub(", on .*", "", utils::capture.output(x))
  )
  outcomes <- function(calls, paths) {
    lapply(paths, function(path) {
      x <- readRDS(path)$resident[[1L]]
      values <- suppressMessages(suppressWarnings(lapply(calls, eval, list(x = x), globalenv())))
      list(lapply(values, as.matrix), lapply(values, class))
    })
  }
  paths <- normalizePath(test_path("fixtures", sprintf("resident-format-%d.rds", 1:3)))
  found <- when_loaded(function(outcomes, ...) {
    list(outcomes(...), ggmlvk:::state$methods_wait)
  }, `environment<-`(outcomes, globalenv()), calls, paths)
  expect_equal(found, list(outcomes(calls, paths), TRUE))
})

test_that("the package's own code can call its generics before they are registered", {
  calls <- alist(
    pmax(1, 2:3), pmin(x, 2), ifelse(x > 1, x, 0), solve(diag(2), x), sweep(x, 2, 1:2), diag(x),
    which(x > 1), outer(1:2, 1:2), cor(x), norm(x), all.equal(x, x)
  )
  outcomes <- function(calls) {
    namespace <- asNamespace("ggmlvk")
    x <- namespace$host_resident(matrix(c(1, 2, 5, 3), 2), namespace$placed_on(-1L, NULL))
    values <- lapply(calls, eval, list(x = x), namespace)
    list(lapply(values, as.matrix), lapply(values, class), isTRUE(namespace$state$methods_wait))
  }
  expect_identical(when_loaded(outcomes, calls), replace(outcomes(calls), 3L, TRUE))
})

test_that("the generics work unattached, and share Matrix's methods in either order", {
  need_packages("Matrix")
  for (is_first in c(TRUE, FALSE)) {
    expect_equal(when_loaded(function(is_first) {
      if (is_first) solver <- ggmlvk::solve
      M <- Matrix::Matrix(c(2, 1, 1, 3), 2)
      if (!is_first) solver <- ggmlvk::solve
      of_matrix <- list(methods::is(solver(M), "Matrix"), ggmlvk::colSums(M))
      x <- ggmlvk::as_gpu_matrix(diag(2) * 4, "cpu")
      library(ggmlvk)
      c(of_matrix, class(Matrix::solve(x)), list(as.matrix(solver(x)), colSums(M)))
    }, is_first), list(TRUE, c(3, 4), "ggmlvk_matrix", diag(2) / 4, c(3, 4)))
  }
})

test_that("the namespace exports what R itself would", {
  by_r <- withr::with_envvar(c(`_R_LOAD_CHECK_S4_EXPORTS_` = "ggmlvk"), when_loaded(function() {
    list(ggmlvk:::state$methods_wait, getNamespaceExports("ggmlvk"))
  }))
  expect_null(by_r[[1L]])
  expect_setequal(getNamespaceExports("ggmlvk"), by_r[[2L]])
})

test_that("another package imports the methods and classes, whenever it is loaded", {
  skip_on_cran()
  library <- withr::local_tempdir()
  imports <- list(
    some = c('importMethodsFrom(ggmlvk, cor, "%*%")', "importClassesFrom(ggmlvk, ggmlvk_matrix)"),
    every = "import(ggmlvk)"
  )
  sources <- file.path(withr::local_tempdir(), names(imports))
  Map(function(name, lines, folder) {
    dir.create(file.path(folder, "R"), recursive = TRUE)
    fields <- list(Package = name, Version = "1.0", Imports = "ggmlvk, methods")
    write.dcf(fields, file.path(folder, "DESCRIPTION"))
    writeLines(c("import(methods)", lines, "export(work)"), file.path(folder, "NAMESPACE"))
    writeLines(con = file.path(folder, "R", "work.R"), c(
      'setClass("holder", representation(x = "ggmlvk_matrix"))',
      'setMethod("cor", "holder", function(x, y, use, method) cor(x@x %*% x@x))',
      'work <- function(x) cor(new("holder", x = x))'
    ))
  }, names(imports), imports, sources)
  options <- c("--no-docs", "--no-test-load", "--no-byte-compile", "-l", library)
  expect_identical(callr::rcmd("INSTALL", c(options, sources))$status, 0L)
  plain <- matrix(c(2, 1, 5, 3, 7, 1, 0, 4, 9), 3)
  use <- function(name, plain) {
    said <- utils::capture.output(type = "message", work <- getExportedValue(name, "work"))
    value <- work(ggmlvk::as_gpu_matrix(plain, "cpu"))
    list(said, ggmlvk::ggml_vulkan_report()$op, as.matrix(value))
  }
  expected <- list(character(), "cor", stats::cor(plain %*% plain))
  for (name in names(imports)) {
    expect_equal(when_loaded(use, name, plain, library = library), expected)
  }
  environment(use) <- globalenv()
  expect_equal(callr::r(use, list("some", plain), libpath = c(library, .libPaths())), expected)
})

test_that("a namespace that is unloaded before it has registered anything loads again", {
  expect_identical(when_loaded(function() {
    said <- utils::capture.output(type = "message", unloadNamespace("ggmlvk"))
    list(said, as.matrix(ggmlvk::as_gpu_matrix(2, "cpu") * 2), ggmlvk::ggml_vulkan_report()$op)
  }), list(character(), matrix(4), "*"))
})
