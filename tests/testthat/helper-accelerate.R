# Turns acceleration on until the calling test ends, with every call sent to a device by default.
local_accelerated <- function(..., device = "gpu", env = parent.frame()) {
  need_devices()
  withr::local_options(ggmlvk.device = device, .local_envir = env)
  ggml_accelerate(...)
  withr::defer(ggml_accelerate(FALSE), envir = env)
}

# Tests live under the package's namespace, which comes before the masks. A script does not.
script_env <- function(...) list2env(list(...), parent = globalenv())

# The `value` of `code` in `env`, with its `conditions` and the `report` that follows it.
script_outcome <- function(code, env) {
  conditions <- list()
  note <- function(condition) conditions[[length(conditions) + 1L]] <<- condition
  value <- withCallingHandlers(
    tryCatch(eval(code, env), error = function(e) invisible(note(e)[0L])),
    warning = function(w) {
      note(w)
      invokeRestart("muffleWarning")
    }
  )
  list(value = value, conditions = conditions, report = ggml_vulkan_report())
}

# The same with R's own functions only.
outcome_in_base_r <- function(code, env) {
  script_outcome(code, list2env(as.list(env), parent = asNamespace("stats")))
}

# Each of the `calls` gives base R's value and conditions, by this `route` unless that is NULL.
expect_as_base_r <- function(calls, env, route = "gpu", same = identity) {
  for (call in calls) {
    # A call that leaves the report alone must not pass for the one before.
    ggml_matmul(1, 1, device = if (identical(route, "gpu")) "cpu" else 0L)
    found <- script_outcome(call, env)
    expected <- outcome_in_base_r(call, env)
    label <- deparse1(call)
    testthat::expect_equal(
      same(found$value), same(expected$value),
      tolerance = 1e-9, label = label, ignore_formula_env = TRUE, ignore_function_env = TRUE
    )
    testthat::expect_identical(found$conditions, expected$conditions, label = label)
    if (!is.null(route)) testthat::expect_identical(found$report$route, route, label = label)
  }
}

# `x` without its functions and environments, which two runs never share.
comparable <- function(x) {
  x <- if (inherits(x, "ggmlvk_matrix")) as.matrix(x) else x
  if (is.function(x) || is.environment(x) || is.language(x)) {
    return(if (is.language(x)) deparse(x))
  }
  marks <- lapply(attributes(x), function(mark) if (is.atomic(mark)) mark else comparable(mark))
  marks <- marks[order(as.character(names(marks)))]
  attributes(x) <- NULL
  list(if (is.list(x)) lapply(x, comparable) else x, marks)
}

holds_resident_matrix <- function(x) {
  inherits(x, "ggmlvk_matrix") || is.list(x) && any(vapply(unclass(x), holds_resident_matrix, NA))
}

# Runs `code` as a script that does not attach the package, by `command` and with its `arguments`.
run_script <- function(code, command = file.path(R.home("bin"), "Rscript"), env = character(),
                       arguments = character()) {
  testthat::skip_if_not_installed("callr")
  script <- withr::local_tempfile(fileext = ".R")
  writeLines(unlist(lapply(as.list(substitute(code))[-1], deparse)), script)
  withr::local_envvar(c(R_TESTS = "", R_LIBS = paste(.libPaths(), collapse = .Platform$path.sep)))
  withr::local_envvar(as.list(c(LANGUAGE = "en", env)))
  files <- c(stdout = withr::local_tempfile(), stderr = withr::local_tempfile())
  status <- system2(
    command[1L], shQuote(c(command[-1L], script, arguments)),
    stdout = files[[1L]], stderr = files[[2L]], timeout = 300
  )
  c(list(status = status), lapply(files, readLines))
}

expect_succeeded <- function(run) {
  testthat::expect_identical(run$status, 0L, info = paste(run$stderr, collapse = "\n"))
}
