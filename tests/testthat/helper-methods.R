# One band, and several uneven ones of which one is empty.
placements <- list(
  one = list(device = 0L, weights = NULL),
  several = list(device = 0:3, weights = c(3, 0, 1, 2))
)

placed <- function(x, placement, prec = "f64") {
  as_gpu_matrix(x, placement$device, prec, placement$weights)
}

# Calls `check(resident)`, where `resident(x)` places a matrix: on the host, as small work, on
# devices, and in format 1.
for_each_placement <- function(check, prec = "f64") {
  check(function(x) as_gpu_matrix(x, "cpu", prec))
  with_small_work(check(function(x) as_gpu_matrix(x, prec = prec)))
  need_devices(4L)
  check(function(x) in_format_1(as_gpu_matrix(x, 0L, prec)))
  for (placement in placements) {
    check(function(x) placed(x, placement, prec))
  }
}

# Evaluates `code` as users would, for whom small work stays on the host.
with_small_work <- function(code) withr::with_envvar(c(GGMLVK_TEST_NOTHING_SMALL = NA), code)

# A matrix whose only copy is on its devices.
computed <- function(x, ids = 0:1) t(as_gpu_matrix(t(x), ids))

on_device <- function(x) !length(.Call(ggmlvk:::wrap__resident_absent, list(x)))

fetched <- function(x) if (inherits(x, "ggmlvk_matrix")) as.matrix(x) else x

# The value of `code`, or its error's message, and its warnings' messages.
outcome_of <- function(code) {
  warnings <- character()
  note <- function(w) {
    warnings <<- c(warnings, conditionMessage(w))
    invokeRestart("muffleWarning")
  }
  failure <- function(e) list(error = conditionMessage(e))
  value <- tryCatch(list(value = fetched(withCallingHandlers(code, warning = note))),
                    error = failure)
  # expect_equal() takes NA and NaN for the same, and integers for doubles.
  nan <- if (is.double(value$value)) is.nan(value$value)
  c(value, list(type = typeof(value$value), nan = nan, warnings = warnings))
}

# Fails unless each of the `calls` has one outcome for the plain matrices in the list `data` and for
# their resident forms. Unless those are on the host, the devices must have done the work.
expect_like_base <- function(calls, data, resident, tolerance = 1e-14, on_devices = TRUE) {
  caller <- parent.frame()
  residents <- lapply(data, resident)
  on_devices <- on_devices && ggml_vulkan_report()$route == "gpu"
  for (call in calls) {
    label <- paste(deparse(call), collapse = " ")
    expected <- outcome_of(eval(call, data, caller))
    # This leaves a report from the host, which work on a device has to replace.
    as_gpu_matrix(0, "cpu")
    found <- outcome_of(eval(call, residents, caller))
    if (on_devices && length(expected$value)) {
      found$route <- ggml_vulkan_report()$route
      expected$route <- "gpu"
    }
    if (identical(found, expected)) {
      testthat::succeed()
    } else {
      testthat::expect_equal(found, expected, tolerance = tolerance, label = label)
    }
  }
}

with_labels <- function(x) {
  dimnames(x) <- list(down = paste0("r", seq_len(nrow(x))), across = paste0("c", seq_len(ncol(x))))
  x
}

# Small whole numbers, which every precision holds exactly.
whole_matrix <- function(rows, cols) matrix(sample(-9:9, rows * cols, TRUE) + 0, rows, cols)
