# Attaches the package of the adapter `name` and accelerates, until the calling test ends. It skips
# unless a version that the adapter knows is installed. `...` is for local_accelerated().
local_adapter <- function(name, ..., env = parent.frame()) {
  need_devices()
  op <- operations[[name]]
  suppressMessages(testthat::skip_if_not_installed(op$package))
  testthat::skip_if(!is.null(unknown_version(op)), paste("another version of", op$package))
  before <- search()
  withr::defer(envir = env, for (entry in setdiff(search(), c(before, masks_name))) {
    detach(entry, character.only = TRUE)
  })
  suppressPackageStartupMessages(library(op$package, character.only = TRUE))
  local_accelerated(..., env = env)
}

# What `call` gives for the variables of `env` from a fixed seed, with the `seed` that it leaves. If
# it is the package's `own`, it is found behind the masks.
adapter_outcome <- function(call, env, own = FALSE) {
  env <- list2env(as.list(env), parent = if (own) as.environment(3L) else globalenv())
  # A call that leaves the report alone must not pass for the one before.
  ggml_matmul(1, 1, device = "cpu")
  withr::with_seed(1, c(script_outcome(call, env), list(seed = globalenv()$.Random.seed)))
}

# The `call` gives the package's own value, conditions and seed, by this `route`.
# Returns the report.
expect_as_package <- function(call, route = "gpu", tolerance = 1e-10, same = identity,
                              env = parent.frame(), code = substitute(call)) {
  found <- adapter_outcome(code, env)
  expected <- adapter_outcome(code, env, own = TRUE)
  label <- deparse1(code)
  testthat::expect_equal(
    same(found$value), same(expected$value), tolerance = tolerance, label = label
  )
  parts <- c("conditions", "seed")
  testthat::expect_identical(found[parts], expected[parts], label = label)
  testthat::expect_identical(found$report$route, route, label = label)
  if (route != "cpu") testthat::expect_match(found$report$op, "::", label = label)
  invisible(found$report)
}

# The same for a call that goes to the package's own code, for a reason that matches `reason`.
expect_left_to_package <- function(call, reason, env = parent.frame(), code = substitute(call)) {
  report <- expect_as_package(route = "cpu", env = env, code = code)
  testthat::expect_match(report$reason, reason, label = deparse1(code))
}

# The function `.name` evaluates the arguments in `...` in the package's order, and on the same side
# of its draws. Unless an argument is `unordered`, that holds for a call that the adapter serves.
expect_same_order <- function(.name, ...) {
  values <- list(...)
  op <- operations[[.name]]
  note <- function(arg) {
    warning(arg, " ", stats::runif(1), call. = FALSE)
    values[[arg]]
  }
  env <- list2env(c(values, note = note))
  check <- function(noted, route) {
    given <- sapply(names(values), function(x) if (x %in% noted) call("note", x) else as.name(x))
    code <- as.call(c(as.name(op$name), given))
    expect_as_package(route = route, same = class, env = env, code = code)
  }
  ordered <- setdiff(names(values), op$adapter$unordered)
  check(ordered, "gpu")
  for (arg in setdiff(names(values), ordered)) check(c(ordered, arg), "cpu")
  withr::with_options(list(ggmlvk.device = "auto"), check(names(values), "cpu"))
}
