model_data <- function() {
  set.seed(1)
  X <- random_matrix(60, 5)
  colnames(X) <- letters[1:5]
  frame <- data.frame(X, f = gl(3, 20), y = rnorm(60), count = rpois(60, 3), w = runif(60))
  script_env(X = X, frame = frame, y = frame$y)
}

models <- alist(
  lm(y ~ a * f + b, frame), lm(y ~ X), lm(cbind(y, w) ~ a + I(2 * a), frame, weights = w, x = TRUE),
  glm(count ~ a + f, poisson, frame), lm.fit(X, y), .lm.fit(X, y),
  mahalanobis(X, colMeans(X), cov(X)), cov.wt(X, cor = TRUE), princomp(X), lm(y ~ scale(X))
)
models_with_signs <- alist(
  prcomp(X, scale. = TRUE), prcomp(~ a + b, frame), princomp(~ a + b + c, frame),
  cancor(X[, 1:2], X[, 3:5]),
  # Whole numbers give base R's distances to the last bit, on which a sign may depend.
  cmdscale(dist(round(9 * X)), 3), cmdscale(as.matrix(dist(round(9 * X))))
)

for (resident in c(FALSE, TRUE)) {
  test_that(paste("R's own models are fitted on the device, with resident =", resident), {
    local_accelerated(resident = resident)
    # Of an aliased column, only rounding errors are left.
    without_qr <- function(fit) if (inherits(fit, "mlm")) fit[names(fit) != "qr"] else fit
    expect_as_base_r(models, model_data(), same = without_qr)
    expect_as_base_r(models_with_signs, model_data())
  })
}

test_that("a fitted model is all plain, even if its data is resident", {
  local_accelerated(resident = TRUE)
  env <- model_data()
  env$X <- as_gpu_matrix(env$X)
  for (call in c(models, models_with_signs)) {
    expect_false(holds_resident_matrix(eval(call, env)), label = deparse1(call))
  }
  fit <- eval(quote(lm(y ~ X)), env)
  expected <- outcome_in_base_r(quote(lm(y ~ X)), model_data())$value
  expect_equal(fit, expected, ignore_formula_env = TRUE)
})

test_that("a least-squares fit is plain, whichever operand is resident", {
  local_accelerated(resident = TRUE)
  env <- model_data()
  env$Y <- as_gpu_matrix(env$X[, 1:2] + env$y)
  for (call in alist(lm.fit(X, Y), .lm.fit(X, Y), lm.fit(X, X[, 1:2], offset = Y))) {
    expect_false(holds_resident_matrix(eval(call, env)), label = deparse1(call))
  }
})

test_that("`packages` reaches a package's functions, its generics and their methods", {
  skip_if_not_installed("MASS")
  withr::local_package("MASS")
  local_accelerated(packages = "MASS")
  env <- model_data()
  for (call in alist(ginv(X), lda(X, frame$f), lda(f ~ a + b, frame), lm.ridge(y ~ a + b, frame))) {
    ggml_matmul(1, 1, device = "cpu")
    found <- eval(call, env)
    expect_on_devices()
    expected <- eval(call, list2env(as.list(env), parent = asNamespace("MASS")))
    expect_equal(comparable(found), comparable(expected), tolerance = 1e-9)
  }
})

test_that("a copy of a generic finds a method that is registered later", {
  local_accelerated()
  env <- script_env(x = structure(1, class = "late_class"), X = diag(3))
  eval(quote(prcomp(X)), env)
  registerS3method("prcomp", "late_class", function(x, ...) "late", asNamespace("stats"))
  withr::defer(rm("prcomp.late_class", envir = asNamespace("stats")$.__S3MethodsTable__.))
  expect_identical(eval(quote(prcomp(x)), env), "late")
})

test_that("saved models open and predict where the package is missing", {
  need_devices()
  skip_if_not_installed("MASS")
  file <- withr::local_tempfile()
  expect_succeeded(run_script(arguments = file, {
    ggmlvk::ggml_accelerate(resident = TRUE, packages = "MASS")
    library(MASS)
    options(ggmlvk.device = "gpu")
    Z <- scale(as.matrix(iris[2:4]))
    stopifnot(isS4(Z))
    fits <- list(
      lm(iris[[1]] ~ Z), glm(iris[[1]] ~ Z, Gamma), prcomp(Z), princomp(Z), lda(Z, iris$Species),
      glm.nb(Days ~ Age, MASS::quine), rlm(iris[[1]] ~ Z), aov(iris[[1]] ~ scale(Z)),
      do.call(lm, list(iris[[1]] ~ Z)), glm(iris[[1]] ~ Z, method = glm.fit),
      do.call(princomp, list(Z))
    )
    new <- rep(list(list(Z = base::scale(as.matrix(iris[2:4])))), length(fits))
    new[c(3:5, 11)] <- new[[1]]
    new[[6]] <- MASS::quine
    saveRDS(list(fits, new, Map(predict, fits, new)), commandArgs(TRUE), compress = FALSE)
  }))
  expect_length(grepRaw("ggmlvk", readBin(file, "raw", file.size(file)), fixed = TRUE), 0L)
  expect_succeeded(run_script(arguments = file, {
    library(MASS)
    saved <- readRDS(commandArgs(TRUE))
    stopifnot(all.equal(Map(predict, saved[[1]], saved[[2]]), saved[[3]]))
    stopifnot(!isNamespaceLoaded("ggmlvk"))
  }))
})

test_that("a package can be attached after it was named, and its copies can be compiled", {
  need_devices()
  skip_if_not_installed("MASS")
  expect_succeeded(run_script({
    ggmlvk::ggml_accelerate(packages = "MASS")
    library(MASS)
    options(ggmlvk.device = "gpu")
    stopifnot(all.equal(ginv(diag(2) * 2), diag(2) / 2))
    stopifnot(ggmlvk::ggml_vulkan_report()$route == "gpu")
    for (name in c("lm.gls", "mvrnorm", "corresp", "boxcox")) compiler::cmpfun(get(name))
  }))
})

test_that("`packages` reaches S4 methods, and finds those that are defined later", {
  need_devices()
  skip_on_cran()
  folder <- withr::local_tempdir()
  sources <- file.path(folder, "sources")
  dir.create(file.path(sources, "R"), recursive = TRUE)
  fields <- list(Package = "grams", Version = "1.0", Imports = "methods")
  write.dcf(fields, file.path(sources, "DESCRIPTION"))
  writeLines(c("import(methods)", "export(gram)"), file.path(sources, "NAMESPACE"))
  writeLines(con = file.path(sources, "R", "gram.R"), deparse(quote({
    setGeneric("gram", function(x, ...) standardGeneric("gram"))
    setMethod("gram", "ANY", function(x, by = 1) by * crossprod(x))
    setMethod("gram", "matrix", function(x, ...) callNextMethod() + 1)
    setMethod("gram", "data.frame", function(x, ...) gram(unname(as.matrix(x)), ...))
  })))
  callr::rcmd("INSTALL", c("-l", folder, sources), fail_on_status = TRUE)
  expect_succeeded(run_script(arguments = folder, {
    .libPaths(c(commandArgs(TRUE), .libPaths()))
    package <- "grams"
    ggmlvk::ggml_accelerate(packages = package)
    library(package, character.only = TRUE)
    options(ggmlvk.device = "gpu")
    for (x in list(1:3, diag(2), cars)) {
      ggmlvk::ggml_matmul(1, 1, "cpu")
      stopifnot(identical(gram(x, by = 2), asNamespace(package)$gram(x, by = 2)))
      stopifnot(ggmlvk::ggml_vulkan_report()$route == "gpu")
    }
    kernel <- setClass("kernel", contains = "matrix")(diag(2:1 / 2))
    ggmlvk::ggml_matmul(1, 1, "cpu")
    stopifnot(eigen(kernel)$values == 2:1 / 2, ggmlvk::ggml_vulkan_report()$route == "gpu")
    setMethod("gram", "matrix", function(x, ...) "later")
    stopifnot(gram(diag(2)) == "later", gram(cars) == "later")
  }))
})

test_that("the functions of base and stats that lead to a masked one are found by themselves", {
  local_accelerated()
  env <- model_data()
  env$fit <- stats::lm(y ~ a * f + b, env$frame)
  env$counts <- stats::glm(count ~ a + f, stats::poisson, env$frame, weights = w)
  env$gaps <- stats::lm(y ~ a + I(2 * a), replace(env$frame, cbind(3, 1), NA))
  expect_as_base_r(env = env, alist(
    aov(y ~ f + a, frame), manova(cbind(y, w) ~ f, frame),
    aov(y ~ a + Error(f), frame), drop1(fit), hatvalues(fit),
    hatvalues(counts), predict(fit, frame[1:5, ], se.fit = TRUE), norm(X, "2"), kappa(X),
    kappa(X, exact = TRUE), cooks.distance(fit, influence(fit))
  ))
  left_to_r <- alist(hatvalues(gaps), aov(y ~ a, frame, weights = letters[f]))
  expect_as_base_r(left_to_r, env, route = NULL)
  factors <- quote(factanal(covmat = ability.cov, factors = 2)$uniquenesses)
  expect_as_base_r(list(factors), env, same = function(x) signif(x, 4))
  expect_false(any(c("print", "apply", "sd", "t.test", "data.frame") %in% unlist(leading_to_masks)))
})

test_that("a copy that multiplies reaches the device again once it has large work", {
  local_accelerated(device = NULL)
  withr::local_envvar(GGMLVK_TEST_NOTHING_SMALL = NA)
  local_rates(c(1e-8, 1e-9, 1e-9), c(1e-13, 1e-10, 1e-10))
  env <- script_env(X = random_matrix(300, 200), S = diag(200))
  eval(quote(for (i in 1:5) mahalanobis(1:2, 0, diag(2))), env)
  call <- quote(mahalanobis(X, FALSE, S, inverted = TRUE))
  routes <- replicate(8, script_outcome(call, env)$report$route)
  expect_identical(routes[3:8], rep("gpu", 6))
})

test_that("R's routine for least squares is left alone unless it is the one that we know", {
  expect_succeeded(run_script({
    unlockBinding(".lm.fit", asNamespace("stats"))
    assign(".lm.fit", function(x, y) NULL, asNamespace("stats"))
    options(ggmlvk.device = "gpu")
    ggmlvk::ggml_accelerate()
    stopifnot(all.equal(coef(lm(dist ~ speed, cars))[[2]], 3.932409, tolerance = 1e-6))
    stopifnot(is.null(ggmlvk::ggml_vulkan_report()))
  }))
})
