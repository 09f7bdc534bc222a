# The QR decomposition.

#' @include matrix-class.R
NULL

#' @export
qr.ggmlvk_matrix <- function(x, tol = 1e-07, LAPACK = FALSE, ...) {
  if_small(
    "qr", list(x), qr.default(as_plain(x), tol, LAPACK), qr_decomposition(usable(x), tol, LAPACK)
  )
}

# Whether LINPACK would take `x` and `tol`.
suits_linpack <- function(x, tol) {
  is_real_matrix(x) && length(x) <= .Machine$integer.max && is_number(tol) && is.finite(tol)
}

# qr() of a plain or resident `x`.
qr_decomposition <- function(x, tol = 1e-07, LAPACK = FALSE) {
  regular <- if (isTRUE(LAPACK)) is_real_matrix(x) else isFALSE(LAPACK) && suits_linpack(x, tol)
  on_devices <- function(route) {
    # Base R's LAPACK code keeps other attributes only where it has to convert the matrix.
    marks <- plain_attributes(x)
    marks <- if (LAPACK && is.double(x)) marks[names(marks) %in% c("dim", "dimnames")] else marks
    qr <- new_result(length(x), marks = marks)
    options <- native_options("qr", route, if (!LAPACK) "f64")
    found <- await(.Call(wrap__geqp, options, x, if (!LAPACK) as.double(tol), qr, NULL))
    require_finite(found, function(x) if (!LAPACK) qr.default(x))
    declined_unless_found(found, {
      if (is.unsorted(found$pivot) && !is.null(colnames(x))) {
        dimnames(qr)[[2L]] <- colnames(x)[found$pivot]
      }
      parts <- c(list(qr = qr), found[c("rank", "qraux", "pivot")])
      structure(parts, useLAPACK = if (LAPACK) TRUE, class = "qr")
    })
  }
  operation("qr", list(x = x, tol = tol, LAPACK = LAPACK), {
    route <- decomposition_route(x, regular, work_of("qr", x, 0L), !LAPACK)
    run_routed("qr", route, on_devices(route), qr.default(as_plain(x), tol, LAPACK))
  })
}

setMethod("qr.solve", "ggmlvk_matrix", function(a, b, tol = 1e-07) {
  inverts <- missing(b)
  solve_by <- function(f, a, plain = identity) if (inverts) f(a, tol = tol) else f(a, plain(b), tol)
  if_small("qr.solve", list(a), solve_by(base::qr.solve, as_plain(a), as_plain), stays = FALSE, {
    a <- usable(a)
    operation("qr.solve", list(a = a, tol = tol), run_around(
      "qr.solve", decomposition_route(a, is_real_matrix(a), NULL, TRUE), qr_decomposition,
      function(main) solve_by(private_copy(base::qr.solve, qr = main, qr.coef = qr.coef), a),
      solve_by(base::qr.solve, as_plain(a), as_plain)
    ))
  })
})
