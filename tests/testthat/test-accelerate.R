test_that("ggml_accelerate(FALSE) restores everything", {
  hook <- function(...) NULL
  event <- packageEvent("stats", "attach")
  setHook(event, hook)
  withr::defer(setHook(event, NULL, "replace"))
  before <- list(search(), options(), getHook(event), stats::lm, base::solve)
  expect_false(suppressMessages(ggml_accelerate(resident = TRUE)))
  expect_true(ggml_accelerate())
  expect_identical(search(), append(before[[1]], "ggmlvk:accelerate", 1L))
  kept <- get("solve", globalenv())
  expect_true(ggml_accelerate(FALSE))
  expect_false(ggml_accelerate(FALSE))
  expect_identical(list(search(), options(), getHook(event), stats::lm, base::solve), before)

  withr::local_options(ggmlvk.device = "gpu")
  ggml_matmul(1, 1, device = "cpu")
  expect_identical(kept(diag(2)), diag(2))
  expect_identical(ggml_vulkan_report()$op, "ggml_matmul")
})

test_that("bad arguments are classed errors, which change nothing", {
  before <- search()
  expect_error(ggml_accelerate(NA), "`enable`", class = "ggmlvk_error_input")
  expect_error(ggml_accelerate(resident = "yes"), "`resident`", class = "ggmlvk_error_input")
  expect_error(ggml_accelerate(packages = 1), "`packages`", class = "ggmlvk_error_input")
  expect_error(ggml_accelerate(packages = "no.such"), "Install it", class = "ggmlvk_error_input")
  expect_identical(search(), before)
})

test_that("the masks stay in front of Matrix and MASS, and pass their objects on", {
  need_devices()
  skip_if_not_installed("Matrix")
  skip_if_not_installed("MASS")
  expect_succeeded(run_script({
    ggmlvk::ggml_accelerate()
    options(ggmlvk.device = "gpu")
    library(Matrix)
    library(MASS)
    stopifnot(search()[2] == "ggmlvk:accelerate")
    S <- diag(3) + 1
    sparse <- Matrix(S, sparse = TRUE)
    for (f in list(solve, chol, crossprod, det, function(x) x %*% x, t)) {
      ggmlvk::ggml_matmul(1, 1, "cpu")
      by_matrix <- f(sparse)
      stopifnot(ggmlvk::ggml_vulkan_report()$route == "cpu")
      stopifnot(isS4(by_matrix) || length(by_matrix) == 1)
      stopifnot(all.equal(c(f(S)), as.vector(by_matrix)))
      stopifnot(ggmlvk::ggml_vulkan_report()$route == "gpu")
    }
    stopifnot(is(crossprod(sparse, boolArith = TRUE), "nMatrix"), colSums(sparse) == 4)
    detach("package:Matrix")
    stopifnot(!isS4(solve), all.equal(det(S), 4), ggmlvk::ggml_vulkan_report()$route == "gpu")
  }))
})

test_that("library() and detach() do not see the masks", {
  need_devices()
  skip_if_not_installed("MASS")
  run <- run_script({
    before <- search()
    ggmlvk::ggml_accelerate(packages = "MASS")
    options(conflicts.policy = "strict")
    library(MASS)
    stopifnot(sapply("MASS", require, character.only = TRUE))
    detach()
    attach(cars)
    assign("kept", 1, pos = 2)
    library(MASS)
    stopifnot(is.numeric(dist), kept == 1)
    detach(pos = match("package:MASS", search()))
    detach(cars)
    stopifnot(identical(search()[-2], before), find("dist")[1] == "ggmlvk:accelerate")
    call <- call("library", quote(none))
    stopifnot(identical(tryCatch(eval(call), error = conditionCall), call))
    detach("ggmlvk:accelerate")
    stopifnot(identical(search(), before))
  })
  expect_succeeded(run)
  expect_identical(c(run$stdout, run$stderr), character())
})

test_that("a name with another meaning keeps it, and a script's own methods are found", {
  need_devices()
  expect_succeeded(run_script({
    attach(list(dist = function(x) "theirs", t = 1:3))
    ggmlvk::ggml_accelerate()
    options(ggmlvk.device = "gpu")
    stopifnot(dist(diag(2)) == "theirs", t == 1:3)
    solve.mine <- function(a, b, ...) "S3"
    setClass("Mine", representation(x = "numeric"))
    for (name in c("diag", "chol")) setMethod(name, "Mine", function(x) "S4")
    setMethod("%*%", c("Mine", "ANY"), function(x, y) "S4")
    mine <- new("Mine", x = 1)
    stopifnot(solve(structure(diag(2), class = "mine")) == "S3")
    stopifnot(c(diag(mine), chol(mine), mine %*% diag(2)) == "S4")
  }))
})

test_that("a mask that is sent to another process works there", {
  skip_if_not_installed("callr")
  local_accelerated()
  mask <- get("solve", globalenv())
  expect_identical(callr::r(function(f) f(diag(2) * 2), list(mask)), diag(2) / 2)
})

test_that("masks and copies work in a process that lacks the package, or has turned it on", {
  local_accelerated()
  names <- c("solve", "var", "pnorm", "det", "qr.solve", "%o%", "lm", "lm.fit", "prcomp")
  sent <- serialize(mget(names, globalenv(), inherits = TRUE), NULL, ascii = TRUE)
  files <- c(withr::local_tempfile(), withr::local_tempfile())
  # No package has the second name.
  writeLines(gsub("\nggmlvk\n", "\nggmlv0\n", rawToChar(sent), fixed = TRUE), files[1L])
  writeBin(sent, files[2L])
  expect_succeeded(run_script(arguments = files, {
    S <- matrix(c(2, 1, 1, 3), 2)
    calls <- quote(list(
      solve(S), var(S), pnorm(S), det(S), qr.solve(S), S %o% 1:2, coef(lm(dist ~ speed, cars)),
      lm.fit(S, c(1, 2))$coefficients, prcomp(cars)$sdev
    ))
    expected <- eval(calls)
    stopifnot(all.equal(eval(calls, readRDS(commandArgs(TRUE)[1L])), expected))
    stopifnot(!isNamespaceLoaded("ggmlvk"))
    options(ggmlvk.device = "gpu")
    ggmlvk::ggml_accelerate()
    stopifnot(all.equal(eval(calls, readRDS(commandArgs(TRUE)[2L])), expected))
  }))
})

test_that("the device opens in the background, with no second call to prompt it", {
  need_devices()
  need_proc()
  expect_succeeded(run_script(env = c(GGMLVK_TEST_PREPARE = "1"), {
    name_of <- function(file) tryCatch(readLines(file), condition = function(ended) "")
    is_open <- function() "ggmlvk-feed" %in% lapply(Sys.glob("/proc/self/task/*/comm"), name_of)
    ggmlvk::ggml_accelerate()
    stopifnot(!is_open())
    invisible(crossprod(array(0.5, c(40000, 30))))
    for (turn in 1:3000) if (!is_open()) Sys.sleep(0.02)
    stopifnot(is_open(), !ggmlvk:::devices_are_open())
  }))
})

test_that("Vulkan starts in the background at the first large data, and not before", {
  need_devices()
  expect_succeeded(run_script(env = c(GGMLVK_TEST_PREPARE = "1"), {
    has_begun <- function() .Call(ggmlvk:::wrap__loader_is_mapped)
    ggmlvk::ggml_accelerate()
    fit <- list(lm(dist ~ speed, cars), solve(diag(50)), cor(mtcars))
    stopifnot(!has_begun())
    # Neither call is worth waiting for.
    large <- matrix(0.5, 1100, 1100)
    stopifnot(identical(t(large), large))
    for (turn in 1:3000) if (!has_begun()) Sys.sleep(0.02)
    stopifnot(has_begun(), !ggmlvk:::devices_are_open())
    # The settings can still change.
    ggmlvk::ggml_vulkan_make_context(0L)
    ggmlvk::ggml_vulkan_shutdown()
    ggmlvk::ggml_accelerate()
    X <- matrix(rnorm(800 * 800), 800)
    stopifnot(all.equal(cor(X), stats::cor(X)))
    stopifnot(grepl("^expected", ggmlvk::ggml_vulkan_report()$reason))
    ggmlvk::ggml_vulkan_shutdown()
    # R exits while the device is still being opened.
    ggmlvk::ggml_accelerate()
    for (turn in 1:2) t(large)
  }))
})
