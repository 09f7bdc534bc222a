# Runs the test files that match the first argument against the installed package.

# The stand-in loader saves the shaders that this process makes.
if (nzchar(Sys.getenv("GGMLVK_TEST_SAVE_WITH"))) dyn.load(Sys.getenv("GGMLVK_TEST_SAVE_WITH"))

filter <- commandArgs(trailingOnly = TRUE)
results <- as.data.frame(testthat::test_dir(
  "tests/testthat",
  filter = if (length(filter) > 0) filter[[1]],
  package = "ggmlvk",
  load_package = "installed",
  reporter = testthat::CheckReporter$new(),
  stop_on_failure = FALSE
))

seconds <- sort(tapply(results$real, results$file, sum), decreasing = TRUE)
cat("Seconds:", toString(sprintf("%s %.1f", names(seconds), seconds)), "\n")

# A warning that no test expects is a failure too.
failed <- sum(results$failed, results$error, results$warning)
cat(sprintf(
  "testthat: %d passed, %d failed, %d skipped\n", sum(results$passed), failed, sum(results$skipped)
))
quit(status = as.integer(failed > 0))
