# The QR decomposition.

#' @include ops-declare.R
NULL

declare_op(
  "base::qr", c("x", "tol", "LAPACK"), default = "qr.default", methods = "S3", spills = TRUE,
  left_to_r = "missing or infinite values",
  checks = list(solvers = checks_of(
    qr.X(qr(x, LAPACK = TRUE)), # nolint: object_usage_linter.
    roundoffs = 512
  )),
  # Base R's LAPACK code keeps other attributes only where it has to convert the matrix.
  marks = function(x, LAPACK = FALSE) {
    if (LAPACK && is.double(x)) list(dimnames = dimnames(x)) else marks_like(x)
  },
  value = function(rank, qraux, pivot, job, LAPACK = FALSE) {
    if (is.unsorted(pivot) && !is.null(colnames(job$factors))) {
      dimnames(job$factors)[[2L]] <- colnames(job$factors)[pivot]
    }
    parts <- list(qr = job$factors, rank = rank, qraux = qraux, pivot = pivot)
    structure(parts, useLAPACK = if (LAPACK) TRUE, class = "qr")
  }
)

setMethod("qr.solve", "ggmlvk_matrix", function(a, b, tol = 1e-07) {
  inverts <- missing(b)
  solve_by <- function(f, a, plain = identity) if (inverts) f(a, tol = tol) else f(a, plain(b), tol)
  if_small("qr.solve", list(a), solve_by(base::qr.solve, as_plain(a), as_plain), stays = FALSE, {
    a <- current_form(a)
    operation("qr.solve", list(a = a, tol = tol), run_around(
      "qr.solve", a, "qr",
      function(main) solve_by(private_copy(base::qr.solve, qr = main, qr.coef = qr.coef), a),
      solve_by(base::qr.solve, as_plain(a), as_plain)
    ))
  })
})
