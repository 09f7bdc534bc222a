# Extracted from test-runtime-profile.R:34

# setup ------------------------------------------------------------------------
library(testthat)
test_env <- simulate_test_env(package = "ggmlvk", path = "..")
attach(test_env, warn.conflicts = FALSE)

# prequel ----------------------------------------------------------------------
profile_script <- function(lines) {
  file <- file.path(withr::local_tempdir(), "analysis.R")
  writeLines(lines, file)
  eval(bquote(ggml_profile(source(.(file), local = TRUE))), script_env())
}
analysis <- c(
  "A <- matrix(rnorm(900), 30)",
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

# test -------------------------------------------------------------------------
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
