# The singular values of a tall matrix by Jacobi's one-sided method. Each keeps nearly all its
# digits however the columns are scaled, so they stand for the exact ones.
jacobi_values <- function(x) {
  count <- ncol(x)
  if (count %% 2L) x <- cbind(x, 0)
  seats <- seq_len(ncol(x))
  half <- seq_len(ncol(x) / 2L)
  quiet_rounds <- 0L
  while (quiet_rounds < ncol(x)) {
    left <- x[, seats[half], drop = FALSE]
    right <- x[, rev(seats)[half], drop = FALSE]
    squares <- cbind(colSums(left^2), colSums(right^2))
    joint <- colSums(left * right)
    turns <- abs(joint) > 1e-13 * sqrt(squares[, 1L]) * sqrt(squares[, 2L])
    angle <- ifelse(turns, atan(2 * joint / (squares[, 2L] - squares[, 1L])) / 2, 0)
    # Subtracting small corrections rounds less than multiplying by a cosine does.
    sine <- rep(sin(angle), each = nrow(x))
    tangent <- rep(tan(angle / 2), each = nrow(x))
    x[, seats[half]] <- left - sine * (right + tangent * left)
    x[, rev(seats)[half]] <- right + sine * (left - tangent * right)
    seats <- c(1L, seats[ncol(x)], seats[-c(1L, ncol(x))])[seq_len(ncol(x))]
    quiet_rounds <- if (any(turns)) 0L else quiet_rounds + 1L
  }
  sort(sqrt(colSums(x^2)), decreasing = TRUE)[seq_len(count)]
}

# Sylvester's matrix of ones and minus ones, whose columns are orthogonal. `n` is a power of two.
hadamard_matrix <- function(n) {
  Reduce(kronecker, rep(list(matrix(c(1, 1, 1, -1), 2)), log2(n)))
}

in_units <- function(x, units) x * rep(units, each = nrow(x))

# A call on the matrix `x` and the other `data`, with the value that is known to be `exact`.
numeric_case <- function(call, x, ..., exact = NULL) {
  list(call = substitute(call), data = list(x = x, ...), exact = exact)
}

value_in_base_r <- function(case) eval(case$call, case$data, asNamespace("stats"))

# `f(...)` in a process under gpu-Rscript, with every call sent to a device.
value_when_preloaded <- function(f, ...) {
  need_devices()
  testthat::skip_if(Sys.info()[["sysname"]] != "Linux", "the library is for Linux")
  file <- withr::local_tempfile()
  environment(f) <- baseenv()
  saveRDS(list(what = f, args = list(...)), file)
  script <- bquote({
    options(ggmlvk.device = "gpu")
    saveRDS(do.call(do.call, readRDS(.(file))), .(file))
  })
  launcher <- system.file("bin", "gpu-Rscript", package = "ggmlvk")
  expect_succeeded(do.call(run_script, list(script, command = launcher)))
  readRDS(file)
}

# The values of the `cases` by a `path` to the device: "resident", "mask" or "preloaded". It fails
# unless a device did some of each, and the host none.
values_by <- function(path, cases) {
  need_devices()
  run <- function(case, env) {
    profile <- ggmlvk::ggml_profile(value <- eval(case$call, case$data, env))
    value <- if (inherits(value, "ggmlvk_matrix")) as.matrix(value) else value
    list(value = value, routes = unique(profile$route))
  }
  environment(run) <- baseenv()
  outcomes <- switch(path,
    resident = lapply(cases, function(case) {
      case$data$x <- as_gpu_matrix(case$data$x, 0L)
      run(case, globalenv())
    }),
    mask = {
      local_accelerated()
      lapply(cases, run, globalenv())
    },
    preloaded = value_when_preloaded(cases, run, f = function(cases, run) {
      lapply(cases, run, asNamespace("stats"))
    })
  )
  routes <- lapply(outcomes, `[[`, "routes")
  testthat::expect_identical(routes, lapply(cases, function(case) "gpu"), label = path)
  lapply(outcomes, `[[`, "value")
}

# Calls `check(found, case, label)` for each of the named `cases` on each of the `paths`.
for_each_path <- function(cases, check, paths = c("resident", "mask", "preloaded")) {
  for (path in paths) {
    Map(check, values_by(path, cases), cases, paste(names(cases), "by the path", path))
  }
}

# Each value's relative error is at most ten times the worst of base R's, which is taken to be no
# less than one rounding.
expect_as_accurate <- function(found, case, label) {
  error <- function(values) max(abs(c(values) / c(case$exact) - 1)[case$exact != 0])
  testthat::expect_length(found, length(case$exact))
  allowed <- 10 * max(error(value_in_base_r(case)), .Machine$double.eps)
  testthat::expect_lte(error(found), allowed, label = label)
}

expect_base_r_value <- function(found, case, label) {
  testthat::expect_equal(found, value_in_base_r(case), tolerance = 1e-9, label = label)
}
