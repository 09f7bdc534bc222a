# Sends all work to a device until the calling test ends, with acceleration off.
local_forced_device <- function(env = parent.frame()) {
  need_devices()
  withr::local_options(ggmlvk.device = "gpu", .local_envir = env)
}

# `x` as an accelerated script's result, whose only copy is on a device.
unasked <- function(x) {
  made <- t(as_gpu_matrix(t(x), "gpu"))
  made <- checked(.Call(wrap__resident_reclassed, made, like_unasked()))
  stopifnot(is_unasked(made), needs_download(made))
  made
}

# Where devices are required, as in CI, so are the suggested packages. tools/windows builds few.
need_packages <- function(...) {
  if (!nzchar(Sys.getenv("GGMLVK_TEST_REQUIRE_DEVICES")) || is_wine()) {
    lapply(c(...), testthat::skip_if_not_installed)
  }
}

# Each of the `calls` gives a value for ordinary_data(), and the same for the
# matrices that `resident` makes of it anew. The value may hold such matrices.
expect_as_for_plain <- function(calls, resident = unasked, env = parent.frame()) {
  data <- ordinary_data()
  fetched_all <- function(x) {
    is_list <- is.list(x) && !isS4(x) && length(unclass(x))
    if (is_list) `attributes<-`(lapply(unclass(x), fetched_all), attributes(x)) else
      if (is_unasked(x) || identical(resident, asked)) as_plain(x) else x
  }
  for (call in calls) {
    value_for <- function(data) suppressMessages(eval(call, data, env))
    used <- lapply(data[intersect(names(data), all.names(call))], function(x) {
      if (is.matrix(x)) resident(x) else x
    })
    found <- fetched_all(value_for(used))
    expected <- fetched_all(value_for(data))
    # waldo would not see a class that is left over.
    is_same <- base::all.equal(list(expected, class(expected)), list(found, class(found)))
    testthat::expect_true(isTRUE(is_same), label = deparse1(call))
    testthat::expect_false(holds_resident_matrix(found), label = deparse1(call))
  }
}

asked <- function(x) t(as_gpu_matrix(t(x), "gpu"))
