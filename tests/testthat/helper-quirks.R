# The stand-in loader of tools/quirks imitates other drivers. Where it is required, its absence
# fails a test that would otherwise skip.
need_stand_in <- function(devices = 1L) {
  if (!file.exists(Sys.getenv("GGMLVK_TEST_STAND_IN"))) {
    if (nzchar(Sys.getenv("GGMLVK_TEST_REQUIRE_STAND_IN"))) {
      stop("This test needs the stand-in loader.")
    }
    testthat::skip("needs the stand-in loader")
  }
  need_devices(devices)
}

# As in_child(), on a driver with these `quirks`: a list of GGMLVK_TEST_ variables without that
# prefix. The child can call driver_counts() and observe().
with_quirks <- function(quirks, work, ...) {
  env <- vapply(quirks, format, "", scientific = FALSE)
  names(env) <- paste0("GGMLVK_TEST_", toupper(names(quirks)))
  environment(work) <- globalenv()
  prepared <- function(tools, work, ...) {
    list2env(tools, globalenv())
    dyn.load(Sys.getenv("GGMLVK_TEST_STAND_IN"))
    work(...)
  }
  tools <- list(driver_counts = driver_counts, observe = observe)
  in_child(prepared, lapply(tools, `environment<-`, globalenv()), work, ..., env = env)
}

# What the stand-in has seen since Vulkan last started.
driver_counts <- function() {
  counts <- .C("quirks_counts", c(peak = 0, submissions = 0, rewritten = 0, early_frees = 0))
  as.list(counts[[1L]])
}

# The plain `value` of `code` with its `route` and `devices`, or its `error`; and its `messages`.
observe <- function(code) {
  messages <- character()
  note <- function(m) {
    messages <<- c(messages, conditionMessage(m))
    invokeRestart("muffleMessage")
  }
  seen <- tryCatch(error = function(e) list(error = e), withCallingHandlers(message = note, {
    # This leaves a report from the host, which work on a device has to replace.
    as_gpu_matrix(0, "cpu")
    force(code)
    report <- ggml_vulkan_report()
    value <- if (inherits(code, "ggmlvk_matrix")) as.matrix(code) else code
    list(value = value, route = report$route, devices = report$bands$device)
  }))
  c(seen, list(messages = messages))
}

# A case is a call, or `call ~ reference` where base R has another way to say it.
case_side <- function(case, side) if (identical(case[[1L]], quote(`~`))) case[[side + 1L]] else case

# Observes each case in one child, where the matrices in `data` are resident on `device`. Returns
# the `cases`, each with base R's value as `expected`, and the driver's `counts`.
observe_cases <- function(quirks, cases, data, device = 0L, prec = "f64") {
  seen <- with_quirks(quirks, function(calls, data, device, prec) {
    # A matrix is placed when a call first uses it, so a failure to place it is that call's.
    placed <- list2env(list(plain = data), parent = globalenv())
    lapply(names(data), function(name) {
      delayedAssign(name, as_gpu_matrix(data[[name]], device, prec), assign.env = placed)
    })
    cases <- lapply(calls, function(call) {
      try(mget(intersect(all.vars(call), names(data)), placed), silent = TRUE)
      suppressWarnings(observe(eval(call, placed)))
    })
    list(cases = cases, counts = driver_counts())
  }, lapply(cases, case_side, 1L), data, device, prec)
  seen$cases <- Map(seen$cases, cases, f = function(found, case) {
    found$label <- deparse1(case_side(case, 1L))
    found$expected <- eval(case_side(case, 2L), c(data, list(plain = data)), globalenv())
    found
  })
  seen
}

# Fails unless an observed case has its expected value, by this route.
expect_right <- function(case, route = "gpu", tolerance = 0, expected = case$expected) {
  if (!is.null(case$error)) {
    return(testthat::fail(paste(case$label, "failed:", conditionMessage(case$error))))
  }
  testthat::expect_identical(case$route, route, label = paste("The route of", case$label))
  # A scale for each cell of a sum is not to be had, so the largest cell stands in.
  floor <- if (tolerance > 0) max(abs(expected), na.rm = TRUE) else 0
  expect_cells(case$value, expected, tolerance, case$label, floor)
}

# The nearest numbers in single precision.
as_single <- function(x) {
  x[] <- readBin(writeBin(as.double(x), raw(), size = 4L), "double", length(x), size = 4L)
  x
}
