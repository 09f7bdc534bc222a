# Linear models, by R's own lm.fit() and lm.wfit() around a QR decomposition on the device.

#' @include matrix-class.R
NULL

local(for (signature in resident_signatures) {
  where <- topenv()
  setMethod("lm.fit", signature, where = where, function(
      x, y, offset = NULL, method = "qr", tol = 1e-07, singular.ok = TRUE, ...) {
    fit_model("lm.fit", x, y, function(lm.fit, x) {
      lm.fit(x, own_plain(y), own_plain(offset), method, tol, singular.ok, ...)
    })
  })
  setMethod("lm.wfit", signature, where = where, function(
      x, y, w, offset = NULL, method = "qr", tol = 1e-07, singular.ok = TRUE, ...) {
    fit_model("lm.wfit", x, y, function(lm.wfit, x) {
      lm.wfit(x, own_plain(y), own_plain(w), own_plain(offset), method, tol, singular.ok, ...)
    })
  })
})

# `fit(f, x)` calls a version `f` of the function `op` with the user's other arguments.
fit_model <- function(op, x, y, fit) {
  base <- get(op, asNamespace("stats"))
  around <- function(main) {
    # R's code has just this one native call.
    copy <- private_copy(base, .Call = function(routine, x, y, tol, ...) main(op, x, y, tol))
    fit(copy, in_precision(x, "f64"))
  }
  if_small(op, list(x, y), fit(base, as_plain(x)), {
    x <- usable(x)
    if (!is_resident(x) && is_real_matrix(x)) {
      x <- host_resident(x, upgraded(y), "f64")
    }
    operation(op, list(x = x, y = y), {
      route <- decomposition_route(x, is_real_matrix(x), NULL, TRUE)
      run_around(op, route, least_squares, around, fit(base, as_plain(x)))
    })
  })
}

# What .lm.fit() gives for a plain or resident `x`.
least_squares <- function(op, x, y, tol) {
  regular <- suits_linpack(x, tol) && are_responses(y, nrow(x)) && all(is.finite(y))
  route <- decomposition_route(x, regular, work_of("qr", x, NCOL(y)), TRUE)
  on_devices <- function() {
    qr <- result_like(x)
    fit <- list(
      coefficients = new_result(c(ncol(x), if (NCOL(y) > 1L) ncol(y))), residuals = result_like(y),
      effects = result_like(y)
    )
    options <- native_options(op, route, "f64")
    found <- await(.Call(wrap__geqp, options, x, as.double(tol), qr, c(fit, list(y = y))))
    require_finite(found, function(x) stats::.lm.fit(x, 0))
    declined_unless_found(found, c(
      list(qr = qr), fit, found[c("rank", "pivot", "qraux")],
      list(tol = tol, pivoted = is.unsorted(found$pivot))
    ))
  }
  run_routed(op, route, on_devices(), stats::.lm.fit(as_plain(x), y, tol))
}
