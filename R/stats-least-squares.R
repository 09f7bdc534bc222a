# Linear models, by R's own lm.fit() and lm.wfit() around a QR decomposition on the device.

#' @include ops-declare.R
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
    copy <- private_copy(base, .Call = function(routine, x, y, tol, ...) main(x, y = y, tol = tol))
    fit(copy, in_precision(x, "f64"))
  }
  if_small(op, list(x, y), fit(base, as_plain(x)), {
    x <- current_form(x)
    if (!is_resident(x) && is_real_matrix(x)) {
      x <- host_resident(x, upgraded(y), "f64")
    }
    operation(op, list(x = x, y = y), run_around(op, x, ".lm.fit", around, fit(base, as_plain(x))))
  })
}

# The heavy step of R's linear models is a routine in C, whose value is that of this function.
declare_op(
  "stats::.lm.fit", c("x", "y", "tol"), c("x", "y"), methods = NULL, spills = TRUE,
  marks = list(
    factors = function(x) marks_like(x), residuals = function(y) marks_like(y),
    effects = function(y) marks_like(y),
    coefficients = function(y) if (NCOL(y) == 1L) list(dim = NULL)
  ),
  run = function(y, job) {
    # The work goes where `x` is.
    x <- if (is_resident(y) && !is_resident(job$x)) host_resident(job$x, y, "f64")
    if (!all(is.finite(y))) {
      declined("`y` has missing or infinite values", is_fault = TRUE)
    } else if (!ready(c(resident_operands(job), list(x)))) {
      declined(in_main_memory)
    } else if (is.null(x)) {
      start_job(job)
    } else {
      start_job(job, x = x)
    }
  },
  value = function(job, tol = 1e-07) {
    parts <- mget(c("coefficients", "residuals", "effects", "rank", "pivot", "qraux"), job)
    c(list(qr = job$factors), parts, list(tol = tol, pivoted = is.unsorted(job$pivot)))
  }
)

# R has a routine in C for these too, which takes one column at a time.
declare_op(
  "stats::hatvalues", "model", default = "hatvalues.lm", methods = NULL,
  left_to_r = c("a fit that dropped rows with missing values", "weights of 0", "several responses"),
  run = function(model, job) {
    is_usual <- is.null(model$na.action) && all(model$weights != 0) && !inherits(model, "mlm")
    q <- if (is_usual) step_of(job, "qr.Q", qr = model$qr) else declined(no_gpu_code("this model"))
    if (is_declined(q)) {
      return(q)
    }
    hat <- rowSums(q[, seq_len(model$qr$rank), drop = FALSE]^2)
    hat[hat >= 1 - 10 * .Machine$double.eps] <- 1
    `names<-`(hat, names(model$residuals))
  }
)
