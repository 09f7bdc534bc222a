# Matrices for the calls in fixtures/, and one vector.
ordinary_data <- function() {
  withr::local_seed(1)
  x <- with_labels(matrix(round(stats::rnorm(24), 1), 6))
  x[2, ] <- x[1, ]
  list(
    x = x, s = crossprod(x) + diag(4), m = x > 0, k = matrix(c(1:3, 1:3, 4:9), 4),
    g = replace(x, 9, NA), v = unname(x[, 1, drop = FALSE]), y = c(1, -2, 0.5, 3, -1, 2),
    b = random_matrix(30, 4) + stats::rnorm(30)
  )
}

ordinary_calls <- function(name) {
  eval(parse(testthat::test_path("fixtures", paste0("calls-", name, ".R")), keep.source = FALSE))
}

# The resident matrix `x` as the release that wrote format 1 would have saved it.
in_format_1 <- function(x) {
  old <- readRDS(testthat::test_path("fixtures", "resident-format-1.rds"))$resident[[1L]]
  slots <- list(
    .values = as.double(x), .shape = dim(x), .labels = as.list(dimnames(x)), .type = typeof(x),
    .prec = prec_of(x), .devices = as.integer(devices_of(x)),
    .weights = as.double(home_of(x)$weights)
  )
  slots <- c(slots, extras_of(x))
  for (name in names(slots)) attr(old, name) <- slots[[name]]
  old
}

# "same", or else how two outcomes of a call differ.
judge_outcome <- function(found, expected) {
  is_same <- identical(typeof(found$value), typeof(expected$value)) &&
    isTRUE(base::all.equal(expected$value, found$value, tolerance = 1e-7))
  if (inherits(expected$value, "error")) {
    paste("bad call:", conditionMessage(expected$value))
  } else if (inherits(found$value, "error")) {
    paste("error:", conditionMessage(found$value))
  } else if (length(setdiff(found$said, expected$said))) {
    paste("warning:", setdiff(found$said, expected$said)[1L])
  } else if (is_same) {
    "same"
  } else {
    "differs"
  }
}

# What `judge` makes of each call on plain and on resident `data`. It is for a new R process, which
# attaches `packages` in this order.
compare_calls <- function(calls, data, packages, device, judge) {
  for (name in packages) library(name, character.only = TRUE)
  tools <- list(
    as_like = function(p, like) if (isS4(like)) as_gpu_matrix(p, device) else as.matrix(p),
    drawn = function(...) {
      path <- tempfile()
      grDevices::pdf(path, compress = FALSE)
      tryCatch(list(...), finally = grDevices::dev.off())
      grep("Date", readLines(path, warn = FALSE), value = TRUE, invert = TRUE, useBytes = TRUE)
    }
  )
  fetch_all <- function(x) {
    x <- ggmlvk:::as_plain(x)
    if (is.list(x) && !isS4(x) && length(unclass(x))) {
      x <- `attributes<-`(lapply(unclass(x), fetch_all), attributes(x))
    }
    x
  }
  outcome <- function(call, data) {
    said <- character()
    note <- function(w) {
      said <<- c(said, conditionMessage(w))
      invokeRestart("muffleWarning")
    }
    set.seed(1)
    value <- tryCatch(
      fetch_all(withCallingHandlers(eval(call, c(data, tools), globalenv()), warning = note)),
      error = identity
    )
    # R leaves the signs of vectors open.
    if (any(c("eigen", "svd", "prcomp") %in% all.names(call))) {
      value <- rapply(list(value), abs, "matrix", how = "replace")[[1L]]
    }
    list(value = value, said = said)
  }
  vapply(stats::setNames(calls, vapply(calls, deparse1, "")), function(call) {
    expected <- suppressMessages(outcome(call, data))
    used <- data[intersect(names(data), all.names(call))]
    found <- suppressMessages(outcome(call, lapply(used, function(x) {
      if (is.matrix(x)) as_gpu_matrix(x, device) else x
    })))
    judge(found, expected)
  }, "")
}
