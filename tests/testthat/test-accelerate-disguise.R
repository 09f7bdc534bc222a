# Each of the `calls` prints the same in a script with the line, after the `setup`, as in one
# without.
expect_same_script <- function(setup, calls, arguments = "") {
  outputs <- lapply(c(FALSE, TRUE), function(is_on) {
    line <- str2lang(sprintf("ggmlvk::ggml_accelerate(%s)", arguments))
    steps <- c(if (is_on) c(quote(options(ggmlvk.device = "gpu")), line), setup, calls)
    if (is_on) steps <- c(steps, quote(stopifnot(ggmlvk::ggml_vulkan_report()$route == "gpu")))
    run <- do.call(run_script, list(as.call(c(quote(`{`), steps))))
    expect_succeeded(run)
    gsub("0x[0-9a-f]+", "", c(run$stdout, run$stderr))
  })
  expect_gt(length(outputs[[1L]]), 0L)
  expect_identical(outputs[[2L]], outputs[[1L]])
}

test_that("no copy can be told from its original", {
  skip_if_not_installed("MASS")
  withr::local_package("MASS")
  local_accelerated(resident = TRUE, packages = "MASS")
  masks <- as.environment("ggmlvk:accelerate")
  copies <- 0
  for (name in setdiff(names(masks), c("::", names(primitive_shells)))) {
    original <- as.environment(setdiff(find(name)[-1L], "package:ggmlvk")[1L])[[name]]
    copy <- masks[[name]]
    if (!identical(copy, original) || !identical(deparse(copy), deparse(original))) fail(name)
    copies <- copies + !identical(copy, original, ignore.bytecode = FALSE)
  }
  expect_gt(copies, 100)
})

test_that("passing, comparing and dumping a function give what they give without the line", {
  need_devices()
  expect_same_script(quote(library(splines)), arguments = 'packages = "splines"', alist(
    sp <- ns, signif(predict(lm(mpg ~ sp(hp, 3), mtcars), mtcars[1:6, ]), 9),
    identical(sp, splines::ns), fun <- dist, dump("fun", file <- tempfile()), readLines(file),
    source(file), environment(dist), solve, args(lm), body(chol), formals(cor),
    dput(do.call(dist, list(1:2))), identical(glm(am ~ 1, data = mtcars, method = glm.fit)$method,
                                              stats::glm.fit),
    tryCatch((function() det <<- 1)(), error = conditionMessage), signif(solve(diag(2) + 1), 9)
  ))
})

test_that("ggplot2 knows mgcv's gam() for what it is", {
  need_devices()
  need_packages("ggplot2", "mgcv")
  expect_same_script(arguments = 'packages = "mgcv"', quote({
    suppressMessages(library(mgcv))
    library(ggplot2)
  }), alist(
    plot <- ggplot(mtcars, aes(hp, mpg)) + geom_smooth(method = gam, formula = y ~ s(x, k = 5)),
    signif(layer_data(plot)$y, 5), dim(crossprod(diag(2)))
  ))
})

test_that("a function that is traced or replaced takes effect at once", {
  need_devices()
  skip_if_not_installed("MASS")
  expect_same_script(NULL, arguments = 'packages = "MASS"', alist(
    exists("lda"), library(MASS), exists("lda"), class(lda(Species ~ ., iris)),
    assignInNamespace("lda.default", function(x, ...) list(call = "mine"), "MASS"),
    names(lda(as.matrix(iris[1:4]), iris$Species)), length(lm(dist ~ speed, cars)),
    trace("lm.fit", quote(cat("traced\n")), print = FALSE), length(lm(dist ~ speed, cars)),
    length(lm.fit(diag(2), 1:2)), untrace("lm.fit"), length(lm(dist ~ speed, cars)),
    trace(chol, quote(cat("traced\n")), print = FALSE), chol(diag(2)), untrace(chol),
    unlockBinding("cor", as.environment("package:stats")),
    assign("cor", function(...) "mine", "package:stats"), cor(diag(2)), detach("package:MASS"),
    exists("lda"), chol(diag(2))
  ))
})

test_that("a generic whose default is R's own function is accelerated like that", {
  need_devices()
  expect_succeeded(run_script({
    generics <- attach(NULL, name = "package:generics")
    setPackageName("generics", generics)
    suppressMessages({
      setGeneric("var", signature = "x", where = generics)
      setGeneric("cov", signature = "x", where = generics)
    })
    setMethod("cov", "matrix", function(x, y, use, method) "theirs", generics)
    options(ggmlvk.device = "gpu")
    ggmlvk::ggml_accelerate()
    X <- as.matrix(mtcars)
    stopifnot(var@package == "generics", all.equal(var(X), stats::var(X)))
    stopifnot(ggmlvk::ggml_vulkan_report()$route == "gpu", identical(cov(X), "theirs"))
  }))
})
