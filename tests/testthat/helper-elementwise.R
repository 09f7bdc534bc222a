edge_values <- c(0, -0, 1, -1, 2, -2, 0.5, -0.5, 2.5, 3, -7, 0.1, Inf, -Inf, NaN, NA)

# Fails unless `f` gives base R's answer and warnings on devices when its matrices are resident.
expect_as_base <- function(f, ..., device = 0L, tolerance = 0, label = NULL) {
  plain <- list(...)
  resident <- lapply(plain, function(x) if (is.matrix(x)) as_gpu_matrix(x, device) else x)
  said <- testthat::capture_warnings(found <- do.call(f, resident))
  testthat::expect_s4_class(found, "ggmlvk_matrix")
  expect_on_devices(device)
  testthat::expect_identical(ggml_vulkan_report()$kernel, "elementwise")
  due <- testthat::capture_warnings(expected <- do.call(f, plain))
  testthat::expect_identical(said, due, label = label)
  expect_cells(as.matrix(found), expected, tolerance, label)
}

# The results that an accelerated script gets for the plain matrices in the list `data`.
unasked_results <- function(data) {
  lapply(data, function(x) {
    found <- eval(quote(sweep(x, 1, numeric(nrow(x)))), script_env(x = x + 0))
    storage.mode(found) <- typeof(x)
    testthat::expect_s4_class(found, "ggmlvk_matrix")
    found
  })
}

# Whether `code` returns while the devices are kept from starting any work.
returns_at_once <- function(code) {
  ggml_vulkan_synchronize()
  hold <- function(on) .Call(ggmlvk:::wrap__hold_queues, on)
  withr::defer(hold(FALSE))
  has_waited <- FALSE
  local_stand_in("check_interrupt", function() {
    has_waited <<- TRUE
    hold(FALSE)
  })
  hold(TRUE)
  force(code)
  !has_waited
}

# Compares each cell relative to its own size, or to `floor` if that is larger.
expect_cells <- function(found, expected, tolerance = 0, label = NULL, floor = 0) {
  testthat::expect_identical(typeof(found), typeof(expected), label = label)
  testthat::expect_identical(attributes(found), attributes(expected), label = label)
  allowed <- tolerance * pmax(abs(expected), floor)
  close <- found == expected | (is.finite(expected) & abs(as.double(found) - expected) <= allowed)
  wrong <- which(is.na(found) != is.na(expected) | !close)
  testthat::expect(!length(wrong), sprintf(
    "%s: %d cells differ; cell %d is %.17g, not %.17g",
    toString(label), length(wrong), wrong[1L], as.double(found[wrong[1L]]),
    as.double(expected[wrong[1L]])
  ))
}
