profile_script <- function(lines) {
  file <- file.path(withr::local_tempdir(), "analysis.R")
  writeLines(lines, file)
  eval(bquote(ggml_profile(source(.(file), local = TRUE))), script_env())
}

analysis <- c(
  "A <- matrix(stats::rnorm(900), 30)",
  "square <- function(x) {",
  "  x %*% x",
  "}",
  "for (i in 1:3) {",
  "  B <- square(A)",
  "}",
  "e <- eigen(A)",
  "q <- qlogis(B * 0 + 0.5)",
  "Sys.sleep(0.05)"
)

test_that("a profile has a row for each line and operation", {
  local_accelerated(resident = TRUE)
  profile <- profile_script(analysis)
  expect_s3_class(profile, "data.frame")
  expect_named(
    profile, c("line", "op", "route", "reason", "count", "seconds", "bytes_up", "bytes_down")
  )
  expect_identical(profile$line, paste0("analysis.R:", c(
    "3: x %*% x", "8: e <- eigen(A)", rep("9: q <- qlogis(B * 0 + 0.5)", 3)
  )))
  expect_identical(profile$op, c("%*%", "eigen", "*", "+", "download"))
  expect_identical(profile$route, c("gpu", "cpu", "gpu", "gpu", "cpu"))
  expect_identical(profile$count, c(3L, 1L, 1L, 1L, 1L))
  expect_match(profile$reason[2], "not symmetric")
  expect_identical(profile$bytes_up, c(6, 0, 0, 0, 0) * 7200)
  expect_identical(profile$bytes_down, c(0, 0, 0, 0, 7200))
  expect_true(all(profile$seconds > 0))
  seconds <- attr(profile, "seconds")
  expect_named(seconds, c("device", "copies", "overhead", "host", "R"))
  expect_true(all(seconds[-3] > 0))
})

test_that("the printout and the plot name the lines", {
  local_accelerated(resident = TRUE)
  profile <- profile_script(analysis)
  text <- paste(capture.output(print(profile)), collapse = "\n")
  expect_match(text, "On the GPU.*In copies.*In R itself")
  expect_match(text, "Stayed on the host[^\n]*\n[^\n]*analysis.R:8")
  expect_match(text, "Forced a download\n[^\n]*analysis.R:9")
  expect_output(print(profile[c("op", "count")]), "download +1")

  file <- withr::local_tempfile()
  withr::with_pdf(file, compress = FALSE, useKerning = FALSE, {
    plot(profile, main = "Title")
    plot(ggml_profile(NULL))
  })
  expect_match(readLines(file, warn = FALSE), "analysis.R:8", all = FALSE, useBytes = TRUE)
})

test_that("without source, a row has the call, and the package's own functions count too", {
  need_devices()
  env <- script_env(x = diag(4))
  code <- str2lang("ggml_profile({ y <- ggml_matmul(x, x, device = 0); g <- as_gpu_matrix(x, 0) })")
  profile <- eval(code, env)
  expect_identical(profile$line, c("ggml_matmul(x, x, device = 0)", "as_gpu_matrix(x, 0)"))
  expect_identical(profile$bytes_up, c(256, 128))
  expect_identical(env$y, diag(4))
})

test_that("without source, a row has the call as it was written, and not a method's", {
  local_accelerated()
  env <- script_env(g = as_gpu_matrix(matrix(sin(1:360000), 600), 0))
  calls <- c("rowSums(g)", "sweep(g, 1, 1:600)", "g[1:300, ]", "t(g)", "exp(g)")
  profile <- eval(str2lang(sprintf("ggml_profile({ %s })", paste(calls, collapse = "; "))), env)
  expect_setequal(profile$line, calls)
})

test_that("an error ends the profile, and a trace of the user's own goes on", {
  need_devices()
  ggml_vulkan_add_layer("trace")
  withr::defer(ggml_vulkan_remove_layer("trace"))
  before <- options()
  expect_error(ggml_profile(stop("mine")), "mine")
  expect_error(ggml_profile(ggml_profile(1)), "inside another", class = "ggmlvk_error_input")
  expect_error(ggml_profile(), "`expr`", class = "ggmlvk_error_input")
  expect_identical(options(), before)
  expect_identical(ggml_profile(ggml_matmul(1, 1, device = 0))$bytes_down, 8)
  ggml_matmul(1, 1, device = 0)
  expect_identical(sum(ggml_vulkan_trace()$kind == "download"), 2L)
})

test_that("return() and on.exit() in profiled code belong to the caller", {
  steps <- character()
  f <- function() {
    ggml_profile({
      on.exit(steps <<- c(steps, "exit"))
      steps <<- c(steps, "body")
      return("early")
    })
    "late"
  }
  expect_identical(f(), "early")
  expect_identical(steps, c("body", "exit"))
  expect_s3_class(ggml_profile(NULL), "ggmlvk_profile")
})

test_that("a profile that has lost a column prints as a data frame", {
  profile <- ggml_profile(ggml_matmul(1, 1, device = "cpu"))
  for (column in names(profile)) {
    expect_output(print(`[[<-`(profile, column, value = NULL)), setdiff(names(profile), column)[7L])
  }
})

test_that("R's time is divided among the functions that the code called", {
  skip_if_not(capabilities("Rprof"), "R has no profiler")
  skip_on_windows("profiler that can be stopped safely")
  skip_if_not_installed("MASS")
  withr::local_package("MASS")
  local_accelerated(device = "auto")
  profile <- profile_script(c(
    "busy <- function(f) {",
    "  until <- sum(proc.time()[1:2]) + 0.5",
    "  while (sum(proc.time()[1:2]) < until) f()",
    "}",
    "X <- matrix(rnorm(1e4), 100)",
    "v <- rnorm(2e5)",
    "busy(function() ginv(X))",
    "busy(function() duplicated(v))"
  ))
  functions <- attr(profile, "functions")
  found <- functions[match(c("ginv", "duplicated"), functions$name), ]
  expect_identical(found$package, c("MASS", "base"))
  expect_identical(found$advice, c('packages = "MASS"', no_help))
  expect_lte(sum(functions$seconds), attr(profile, "seconds")[["R"]] + 1e-9)
  attr(profile, "functions")$seconds <- sum(attr(profile, "seconds"))
  expect_output(print(profile, n = 99), 'ginv, from MASS: packages = "MASS"')
})

test_that("each kind of sample gets the advice that fits", {
  skip_if_not_installed("mgcv")
  loadNamespace("mgcv")
  expect_identical(advice_for(c("prcomp", "svd"), "stats", FALSE), "ggml_accelerate()")
  local_accelerated()
  expect_match(advice_for(c("stats::prcomp", "svd"), "stats", FALSE), "without `stats::`")
  expect_match(advice_for("stats::rnorm", "stats", FALSE), "without `stats::`")
  expect_identical(advice_for("exp", "base", TRUE), "resident = TRUE")
  expect_identical(advice_for("exp", "base", FALSE), no_help)
  expect_identical(advice_for(c("mean", "rowSums"), "base", TRUE), "resident = TRUE")
  expect_identical(advice_for(c("solve", "read.csv", "scan"), "base", TRUE), no_help)
  expect_identical(advice_for("hclust", "stats", TRUE), no_help)
  is_linux <- Sys.info()[["sysname"]] == "Linux"
  expect_identical(advice_for("gam", "mgcv", FALSE), if (is_linux) "gpu-Rscript" else no_help)
})
