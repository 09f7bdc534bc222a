# Uses the factors of a QR decomposition, which are plain.

# S4 finds these by the name "qr", and remarks that it has no such class. Registering one would
# clash with any other package that does, and loading Matrix replaces a method for "ANY".
suppressMessages({
  local(for (name in c("qr.coef", "qr.qy", "qr.qty", "qr.resid")) {
    in_base_r <- bquote(.(call("::", quote(base), as.name(name)))(qr, own_plain(y)))
    setMethod(name, "qr", where = topenv(), eval(envir = topenv(), bquote(function(qr, y) {
      if (is_left_to_base_r(qr, y)) .(in_base_r) else apply_qr(.(name), qr, y)
    })))
  })

  setMethod("qr.Q", "qr", function(qr, complete = FALSE, Dvec) { # nolint: object_name_linter.
    if (!missing(Dvec) || !is_flag(complete)) {
      private_copy(base::qr.Q, qr.qy = qr.qy)(qr, complete, Dvec)
    } else if (is_left_to_base_r(qr, NULL, complete)) {
      base::qr.Q(qr, complete)
    } else {
      apply_qr("qr.Q", qr, NULL, complete)
    }
  })
})

uses_lapack <- function(qr) isTRUE(attr(qr, "useLAPACK"))

# The entry on the diagonal of each reflector, or NULL unless `qr` has real ones as qr() makes them.
reflector_heads <- function(qr) {
  shape <- dim(qr$qr)
  count <- leading_count(if (uses_lapack(qr)) min(shape) else qr$rank, min(shape))
  heads <- if (!is.na(count) && is.double(qr$qraux)) qr$qraux[seq_len(count)]
  # The last row has no reflector.
  heads[seq_along(heads) == shape[1L]] <- 0
  if (length(heads) && isTRUE(all(heads == 0 | abs(heads - 1.5) < 0.5001))) {
    if (uses_lapack(qr)) sign(heads) else heads
  }
}

# Whether `y` is a vector or matrix of numbers with this many rows.
are_responses <- function(y, rows) {
  is_numeric <- is_resident(y) || !isS4(y) && is.atomic(y) && (is.numeric(y) || is.logical(y))
  is_numeric && NROW(y) == rows && length(dim(y)) <= 2L && length(y) > 0L
}

# A result with the shape and attributes of `y`.
result_like <- function(y) new_result(length(y), marks = plain_attributes(y))

# Base R's function `op` for a plain or resident `y`. qr.Q() has none, and may be `complete`.
apply_qr <- function(op, qr, y, complete = FALSE) {
  in_base_r <- function() get(op, baseenv())(qr, if (op == "qr.Q") complete else own_plain(y))
  factors <- qr$qr
  y <- usable(y)
  heads <- reflector_heads(qr)
  count <- if (op != "qr.Q") NCOL(y) else if (complete) nrow(factors) else min(dim(factors))
  regular <- all(
    length(heads) > 0L, op == "qr.Q" || are_responses(y, nrow(factors)),
    op != "qr.resid" || !uses_lapack(qr)
  )
  operation(op, list(qr = qr, y = y), {
    route <- decomposition_route(y, regular, work_of("reflections", factors, count), TRUE)
    options <- native_options(op, route, "f64")
    run_routed(op, route, reflect(op, options, qr, heads, y, count), in_base_r())
  })
}

# Small plain work is none of this package's business, so it leaves the report alone.
is_left_to_base_r <- function(qr, y, complete = FALSE) {
  factors <- if (is.list(qr)) .subset2(qr, "qr")
  if (!all(is.double(factors), is.matrix(factors), !isS4(factors), length(factors) > 0L)) {
    return(TRUE)
  }
  !is_resident(y) && is_small_work(list(factors, y), complete * nrow(factors)^2) &&
    identical(getOption("ggmlvk.device", "auto"), "auto")
}

reflect <- function(op, options, qr, heads, y, count) {
  result <- switch(op,
    qr.Q = new_result(c(nrow(qr$qr), count)),
    qr.coef = new_result(c(ncol(qr$qr), count)),
    result_like(if (uses_lapack(qr) && !is.matrix(y)) as.matrix(y) else y)
  )
  part <- switch(op, qr.coef = "coefficients", qr.qty = "effects", qr.resid = "residuals")
  found <- if (is.null(part)) {
    await(.Call(wrap__ormqr, options, qr$qr, heads, y, result))
  } else {
    fit <- structure(list(y, result), names = c("y", part))
    await(.Call(wrap__project, options, qr$qr, heads, fit))
  }
  declined_unless_found(found, {
    if (op == "qr.coef") unpivoted(result, qr, length(heads), y) else result
  })
}

# The `coefficients` of the first `rank` pivoted columns, as qr.coef() returns them.
unpivoted <- function(coefficients, qr, rank, y) {
  places <- order(qr$pivot)
  coefficients <- coefficients[replace(places, places > rank, NA), , drop = FALSE]
  rownames(coefficients) <- colnames(qr$qr)[places]
  if (is.matrix(y)) `colnames<-`(coefficients, colnames(y)) else drop(coefficients)
}
