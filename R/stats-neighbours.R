# Nearest neighbours.

#' @include ops-declare.R stats-distance.R
NULL

#' Nearest neighbours
#'
#' Finds the `k` rows of `x` that are nearest to each row of `query`, or to each row of `x` itself.
#' The search is exact, and it never holds all the distances, so it suits a million rows.
#'
#' The neighbours are those that sorting a row of [stats::dist()] in double precision would give,
#' however far from the origin the data lie. Of two rows at the same distance, the one with the
#' lower index comes first. Every device gives the same result as the CPU, to the last bit. For
#' `"cosine"` and `"correlation"`, ties are distances that are equal as computed from the scaled
#' rows. So distances that are equal only on paper may differ in the last digit.
#'
#' A GPU makes a shortlist for each row in single precision, and the CPU ranks it in double
#' precision. If rounding could have kept a neighbour off the list, as among many ties, that row is
#' searched again in double precision. The CPU does that for a GPU that has no doubles. It also does
#' the whole search if there is no GPU, if `k` is above about 2,500, or if there are more than
#' 32,768 columns, with a message if `device` asked for a GPU. [ggml_vulkan_report()] tells where
#' the search ran.
#'
#' The search keeps a copy of the data in main memory. Each GPU holds `x` in single precision, or
#' for a second search in double. A long search shows its progress, and can be interrupted.
#'
#' @param x A numeric matrix or data frame with a row for each point, plain or
#'   [resident][ggmlvk-package]. A vector is one column. Missing and infinite values are an error,
#'   and so are values above 1e140 in size for `"euclidean"` and `"manhattan"`.
#' @param k The number of neighbours.
#' @param query The points whose neighbours are wanted, with the same columns as `x` in the same
#'   order. By default they are the rows of `x`.
#' @param method `"euclidean"` or `"manhattan"`, as in [stats::dist()]. `"cosine"` is 1 minus the
#'   cosine of the angle between two rows, and `"correlation"` is 1 minus their Pearson correlation.
#'   A row of zeros has no angle and a constant row has no correlation, so those are errors.
#' @param self If `TRUE`, each row of `x` is its own first neighbour and counts among the `k`, even
#'   if other rows equal it. That is the form that the package uwot takes as `nn_method`. If
#'   `FALSE`, no row is its own neighbour. It must be `FALSE` if there is a `query`.
#' @param device `"auto"` for whichever of the best GPU and the CPU should be faster, `"gpu"`,
#'   `"cpu"`, or the ids of the devices among which the queries are divided. With `"auto"`, a
#'   resident matrix is searched on its own devices.
#' @return A list of two plain matrices with a row for each query and `k` columns, nearest first:
#' * `idx`: the neighbours' row numbers in `x`, as integers.
#' * `dist`: their distances.
#' @seealso [ggml_dist()] for all the distances.
#' @examples
#' flowers <- iris[1:4]
#' near <- ggml_knn(flowers, 3)
#' head(near$idx)
#' head(near$dist)
#'
#' # Classify every other flower by its nearest neighbour among the rest
#' known <- seq(1, 150, by = 2)
#' nearest <- ggml_knn(flowers[known, ], 1, query = flowers[-known, ], method = "cosine")$idx
#' table(iris$Species[known][nearest], iris$Species[-known])
#' @export
ggml_knn <- function(x, k, query = NULL, method = "euclidean", self = FALSE, device = "auto") {
  x <- as_points(x, "x")
  k <- check_count(k, "k")
  query <- if (!is.null(query)) as_points(query, "query")
  method <- check_choice(method, "method", c("euclidean", "cosine", "correlation", "manhattan"))
  self <- check_flag(self, "self")
  check_neighbour_shapes(x, k, query, self)
  check_column_order(colnames(x), colnames(query))
  device <- check_device(device)
  if (!identical(device, "auto")) {
    x <- as_plain(x)
    query <- as_plain(query)
  }
  # A device needs only single precision, and its speed in that decides the route.
  found <- run_op(
    "host_neighbours", x = x, k = k, query = query, method = method, self = self,
    .name = "ggml_knn", .device = device, .names_devices = names_devices(device), .prec = "f32",
    .kernel = "threads"
  )
  if (!is.null(found$bad_row)) {
    abort_for_row(found, method)
  }
  found[c("idx", "dist")]
}

as_points <- function(x, arg) {
  if (inherits(x, "dist")) {
    abort(
      "input", "`", arg, "` is a `dist` object, which holds distances and not points.\n",
      "Give the matrix from which they were computed, with a row for each point."
    )
  }
  as_matrix_operand(x, arg)
}

check_column_order <- function(of_x, of_query) {
  if (setequal(of_x, of_query) && !identical(unname(of_x), unname(of_query))) {
    abort(
      "input", "`query` has the columns of `x` in another order.\n",
      "Give `query[, colnames(x)]`, or `unname(query)` to match the columns by position."
    )
  }
}

check_neighbour_shapes <- function(x, k, query, self) {
  if (!ncol(x)) {
    abort("input", "`x` has no columns.\nGive it a row for each point, with at least one variable.")
  }
  if (!is.null(query) && ncol(query) != ncol(x)) {
    abort(
      "input", "`x` has ", ncol(x), " columns, but `query` has ", ncol(query), ".\n",
      "Give both a row for each point and the same variables as columns."
    )
  }
  if (!is.null(query) && self) {
    abort(
      "input", "`self` is TRUE, but the rows of `query` are not rows of `x`.\n",
      "Leave out `self` or `query`."
    )
  }
  is_others <- is.null(query) && !self
  most <- max(nrow(x) - is_others, 0L)
  if (k > most) {
    abort(
      "input", "`k` is ", k, ", but `x` has only ", most, if (is_others) " other",
      if (most == 1L) " row" else " rows", " to choose from.\nLower `k`, or give `x` more rows."
    )
  }
}

abort_for_row <- function(found, method) {
  problem <- if (found$fault == "not_finite") {
    "has a missing or infinite value.\nRemove such rows, or impute their values."
  } else if (found$fault == "too_large") {
    "has a value above 1e140 in size, so distances could overflow.\nRescale the data."
  } else if (method == "cosine") {
    "is all zeros, so it has no cosine distance.\nRemove such rows, or use another `method`."
  } else {
    "is constant, so it has no correlation.\nRemove such rows, or use another `method`."
  }
  abort("input", "Row ", found$bad_row, " of `", found$bad_argument, "` ", problem)
}

# Base R has no such search, so the host runs the same routine with no device.
host_neighbours <- function(x, k, query, method, self) {
  job <- new_job(
    "host_neighbours", x = x, k = k, query = query, method = method, self = self,
    .name = "ggml_knn", .on_host = TRUE
  )
  job$.plan <- .External(C_describe, job)
  start_job(job)
  .Call(wrap__job_end, job)
}

# Its value has `idx` and `dist`, with the number of queries that were searched `on_host`. Or
# else it has a `bad_row` of a `bad_argument`, and the `fault` of that row.
# nolint start: object_usage_linter. The checks' names are selftest_data()'s.
declare_op(
  "ggmlvk::host_neighbours", c("x", "k", "query", "method", "self"), c("x", "query"),
  methods = NULL, leads = FALSE,
  value = function(job) {
    if (!is.null(job$bad_row)) {
      return(mget(c("bad_argument", "bad_row", "fault"), job))
    }
    storage.mode(job$idx) <- "integer"
    mget(c("idx", "dist", "on_host"), job)
  },
  checks = list(
    distances = checks_of(
      ggml_knn(x, 5)$idx, ggml_knn(rhs, 3, method = "manhattan")$idx,
      ggml_knn(round(x[, 1:2]), 3)$idx
    )
  )
)
# nolint end
