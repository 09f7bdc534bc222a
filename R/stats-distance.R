# Distances between rows.

#' @include ops-declare.R
NULL

device_metrics <- c("euclidean", "maximum", "manhattan", "canberra", "binary")

#' Distances between rows
#'
#' `dist()` of a [resident][ggmlvk-package] matrix, one from [as_gpu_matrix()], gives the same
#' `dist` object as [stats::dist()], ready for [hclust()]. `ggml_dist()` gives the full matrix of
#' distances from the rows of `x` to the rows of `y`. It takes plain R matrices too, and works on
#' them on the best GPU, or on the CPU if there is none.
#'
#' Each distance is computed directly from the differences between two rows. So small distances keep
#' their relative accuracy, and equal rows are exactly 0 apart, however far from the origin they
#' lie. Matrices in `"f32"` or `"f16"` are compared in single precision, in which a Euclidean
#' distance above 1e19 overflows, with a warning, and one below 1e-19 loses its accuracy.
#'
#' As in base R, a column is left out of a distance if either row is missing there or both hold the
#' same infinity. `"canberra"` also leaves out a column in which both rows are 0. Sums are scaled up
#' to make up for it, and a pair with no column left is `NA`.
#'
#' `"binary"` takes logical matrices as they are, and any number but 0 as `TRUE`. It leaves out
#' infinite values too, with a warning. `ggml_dist()` warns once, and `dist()` warns as often as
#' base R does: for each such value and each row that it is compared with. If that is thousands of
#' times, the warnings may take longer than the distances, and base R's code then runs on the CPU.
#'
#' A result that is not resident is copied back to R as it is computed, so it need not fit in the
#' GPU's memory.
#'
#' @param x,y Matrices with the same number of columns, resident or (for `ggml_dist()`) plain. A
#'   vector is one column. Without `y`, the rows of `x` are compared with each other, and the
#'   diagonal is 0.
#' @param method `"euclidean"`, `"maximum"`, `"manhattan"`, `"canberra"` or `"binary"`, as in
#'   [stats::dist()]. `dist()` takes `"minkowski"` too, and runs it on the CPU;
#'   [ggml_vulkan_report()] says so.
#' @return `dist()` returns an object of class `dist`. `ggml_dist()` returns a matrix with a row for
#'   each row of `x` and a column for each row of `y`, named after them. It is resident if `x` or
#'   `y` is.
#' @examples
#' tree <- hclust(dist(as_gpu_matrix(scale(USArrests))))
#' table(cutree(tree, 4))
#'
#' # The nearest of three centres
#' flowers <- as.matrix(iris[1:4])
#' table(max.col(-ggml_dist(flowers, flowers[c(1, 51, 101), ]), "first"), iris$Species)
#' @evalRd method_aliases("dist")
#' @importFrom stats dist
#' @export
ggml_dist <- function(x, y = NULL,
                      method = c("euclidean", "maximum", "manhattan", "canberra", "binary")) {
  x <- as_matrix_operand(x, "x")
  y <- if (!is.null(y)) as_matrix_operand(y, "y")
  method <- check_choice(method, "method", device_metrics)
  if (!is.null(y) && ncol(y) != ncol(x)) {
    abort(
      "input", "`x` has ", ncol(x), " columns, but `y` has ", ncol(y), ".\n",
      "Give both a row for each point and the same variables as columns."
    )
  }
  route <- if (!any_resident(x, y)) device_route("auto", "f64", "distances")
  run_op("host_distances", x = x, y = y, method = method, .name = "ggml_dist", .route = route)
}

# nolint start: object_usage_linter. The checks' names are selftest_data()'s.
declare_op(
  "ggmlvk::host_distances", c("x", "y", "method"), c("x", "y"), methods = NULL, stays = any,
  leads = FALSE, marks = function(x, y) labelled(rownames(x), rownames(if (is.null(y)) x else y)),
  checks = list(
    distances = checks_of(
      ggml_dist(x), ggml_dist(gaps, method = "manhattan"), ggml_dist(a, method = "canberra"),
      ggml_dist(round(x), method = "binary"), roundoffs = 32
    )
  )
)
# nolint end

host_distances <- function(x, y, method) {
  labels <- labelled(rownames(x), rownames(if (is.null(y)) x else y))$dimnames
  # stats::dist() warns of each infinite term.
  has_warned <- FALSE
  once <- function(w) if (has_warned) invokeRestart("muffleWarning") else has_warned <<- TRUE
  withCallingHandlers(warning = once, {
    if (is.null(y)) own_distances(x, method, labels) else distances_between(x, y, method, labels)
  })
}

distances_between <- function(x, y, method, labels) {
  result <- new_result(c(nrow(x), nrow(y)), labels)
  # stats::dist() compares the rows of one set, so blocks of both sets are stacked for it.
  size <- min(max(min(dim(result)), 32L), 512L)
  blocks <- function(n) split(seq_len(n), (seq_len(n) - 1L) %/% size)
  for (cols in blocks(nrow(y))) {
    for (rows in blocks(nrow(x))) {
      below <- stats::dist(rbind(y[cols, , drop = FALSE], x[rows, , drop = FALSE]), method)
      j <- seq_along(cols)
      before <- (j - 1) * attr(below, "Size") - j * (j + 1) / 2
      result[rows, cols] <- below[c(outer(length(cols) + seq_along(rows), before, "+"))]
    }
  }
  result
}

# as.matrix() of a `dist` would take several times the result's memory.
own_distances <- function(x, method, labels) {
  n <- nrow(x)
  packed <- with_host_room(1.5 * n^2, stats::dist(x, method))
  result <- new_result(c(n, n), labels)
  done <- 0
  for (j in seq_len(n)) {
    result[j:n, j] <- result[j, j:n] <- c(0, packed[done + seq_len(n - j)])
    done <- done + (n - j)
  }
  result
}

# The call that dist() stores.
stored_call <- function(call, frame) match.call(stats::dist, call, envir = frame)

declare_op(
  "stats::dist", c("x", "method", "diag", "upper", "p"),
  left_to_r = c("`\"minkowski\"`", "`\"binary\"` with many infinite values"),
  for_plain = list(left_to_r = c(
    "`\"canberra\"`, `\"binary\"` and `\"minkowski\"`", "fewer than 32 rows",
    "missing or infinite values"
  )),
  proof = function() {
    x <- matrix(uneven_values(490), 35L)
    lapply(device_metrics[1:3], function(method) list(x = x, method = method))
  },
  # A method that has no plan needs as much room.
  convert = function(job) job$.cells <- choose(NROW(job$x), 2),
  marks = function(x, job, method = "euclidean", diag = FALSE, upper = FALSE, p = 2) {
    # Base R checks the arguments and chooses the attributes, on a matrix with no rows.
    marks <- attributes(as_base_r(stats::dist(matrix(0, 0L, 1L), method, diag, upper, p)))
    call <- stored_call(call_of(job), calling_frame(job))
    marks[c("Size", "call")] <- list(nrow(x), call)
    c(list(dim = NULL), append(marks, list(Labels = rownames(x)), 1L))
  },
  after_host = function(value, call, frame) `attr<-`(value, "call", stored_call(call, frame))
)
