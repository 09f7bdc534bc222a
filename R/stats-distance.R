# Distances between rows.

#' @include matrix-class.R
NULL

device_metrics <- c("euclidean", "maximum", "manhattan")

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
#' same infinity. Euclidean and Manhattan sums are scaled up to make up for it, and a pair with no
#' column left is `NA`.
#'
#' A result that is not resident is copied back to R as it is computed, so it need not fit in the
#' GPU's memory.
#'
#' @param x,y Matrices with the same number of columns, resident or (for `ggml_dist()`) plain. A
#'   vector is one column. Without `y`, the rows of `x` are compared with each other, and the
#'   diagonal is 0.
#' @param method `"euclidean"`, `"maximum"` or `"manhattan"`. `dist()` takes the other methods of
#'   [stats::dist()] too, and runs them on the CPU; [ggml_vulkan_report()] says so.
#' @param diag,upper,p As in [stats::dist()].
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
#' @export
ggml_dist <- function(x, y = NULL, method = c("euclidean", "maximum", "manhattan")) {
  x <- as_matrix_operand(x, "x")
  y <- if (!is.null(y)) as_matrix_operand(y, "y")
  method <- check_choice(method, "method", device_metrics)
  other <- if (is.null(y)) x else y
  if (ncol(other) != ncol(x)) {
    abort(
      "input", "`x` has ", ncol(x), " columns, but `y` has ", ncol(y), ".\n",
      "Give both a row for each point and the same variables as columns."
    )
  }
  shape <- c(nrow(x), nrow(other))
  labels <- list(rownames(x), rownames(other))
  labels <- if (any(lengths(labels))) labels
  operation("ggml_dist", list(x = x, y = y, method = method), {
    run_distances(x, y, method, shape, labels)
  })
}

run_distances <- function(x, y, method, shape, labels) {
  like <- Find(is_resident, list(x, y))
  is_plain <- is.null(like)
  prec <- if (is_plain) "f64" else highest_prec(list(x, y))
  route <- if (is_plain) device_route("auto", prec, "distances") else
    resident_route(list(x, y), cells = prod(shape))
  on_devices <- function() {
    result <- if (is_plain) new_result(shape, labels)
    options <- native_options("ggml_dist", route, prec)
    values <- await(.Call(wrap__distances, options, x, y, method, FALSE, result))
    if (is_plain) result else new_resident(values, like, shape, labels, prec = prec)
  }
  run_routed(
    "ggml_dist", route, on_devices(), host_distances(as_plain(x), as_plain(y), method, labels),
    like, prec
  )
}

host_distances <- function(x, y, method, labels) {
  if (is.null(y)) {
    return(own_distances(x, method, labels))
  }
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

#' @rdname ggml_dist
#' @aliases dist
#' @importFrom stats dist
#' @export
setMethod("dist", "ggmlvk_matrix", function(x, method = "euclidean", diag = FALSE, upper = FALSE,
                                            p = 2) {
  call <- match.call()
  if_small(
    "dist", list(x), `attr<-`(stats::dist(as_plain(x), method, diag, upper, p), "call", call),
    resident_dist(usable(x), method, diag, upper, p, call), extent_of(x, 1L)^2 / 2
  )
})

resident_dist <- function(x, method, diag, upper, p, call) {
  # Base R checks the arguments and chooses the attributes, on a matrix with no rows.
  marks <- attributes(as_base_r(stats::dist(matrix(0, 0L, 1L), method, diag, upper, p)))
  marks$Size <- nrow(x)
  marks$call <- call
  marks <- append(marks, list(Labels = rownames(x)), 1L)
  method <- marks$method
  on_devices <- function() {
    result <- new_result(choose(nrow(x), 2), marks = marks)
    options <- native_options("dist", with_operands)
    await(.Call(wrap__distances, options, x, NULL, method, TRUE, result))
    result
  }
  on_host <- function() `attributes<-`(stats::dist(as_plain(x), method, p = p), marks)
  obstacle <- if (!method %in% device_metrics) no_gpu_code(paste0("the method \"", method, "\""))
  operation("dist", list(x = x, method = method), run_routed(
    "dist", resident_route(list(x), obstacle, choose(nrow(x), 2)), on_devices(),
    with_host_room(choose(nrow(x), 2), on_host())
  ))
}
