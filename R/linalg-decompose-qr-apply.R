# Uses the factors of a QR decomposition, which are plain.

#' @include ops-declare.R
NULL

uses_lapack <- function(qr) isTRUE(attr(qr, "useLAPACK"))

# The entry on the diagonal of each reflector, or NULL unless `qr` has real ones as qr() makes them.
reflector_heads <- function(qr) {
  shape <- dim(qr$qr)
  count <- if (uses_lapack(qr)) min(shape) else qr$rank
  is_whole <- length(count) == 1L && is_count(count, 1) && count <= min(shape)
  heads <- if (is_whole && is.double(qr$qraux) && is.double(qr$qr)) qr$qraux[seq_len(count)]
  # The last row has no reflector.
  heads[seq_along(heads) == shape[1L]] <- 0
  if (length(heads) && isTRUE(all(heads == 0 | abs(heads - 1.5) < 0.5001))) {
    if (uses_lapack(qr)) sign(heads) else heads
  }
}

reflect <- function(qr, job) {
  heads <- reflector_heads(qr)
  if (is.null(heads) || job$.caller$name == "qr.resid" && uses_lapack(qr)) {
    declined(no_gpu_code("this decomposition"))
  } else {
    start_job(job, .heads = heads)
  }
}

declare_reflection <- function(name, args = c("qr", "y"), run = reflect,
                               left_to_r = "missing or infinite values", ...) {
  operands <- setdiff(args, "complete")
  declare_op(
    paste0("base::", name), args, operands, methods = NULL, spills = TRUE, run = run,
    left_to_r = left_to_r, ...
  )
}

declare_reflection("qr.Q", c("qr", "complete"), left_to_r = "a call with `Dvec`")

local(for (name in c("qr.qy", "qr.qty", "qr.resid")) {
  declare_reflection(name, marks = function(qr, y) {
    marks_like(if (uses_lapack(qr) && !is.matrix(y)) as.matrix(y) else y)
  })
})

# Only the first pivoted columns have coefficients.
declare_reflection("qr.coef", value = function(value, qr, y, .heads) {
  places <- order(qr$pivot)
  value <- value[replace(places, places > length(.heads), NA), , drop = FALSE]
  rownames(value) <- colnames(qr$qr)[places]
  if (is.matrix(y)) `colnames<-`(value, colnames(y)) else drop(value)
})

declare_reflection("qr.fitted", run = function(qr, y, job) {
  effects <- if (uses_lapack(qr)) declined(no_gpu_code("this decomposition")) else
    step_of(job, "qr.qty", qr = qr, y = y)
  if (is_declined(effects)) {
    return(effects)
  }
  effects[rep_len(seq_len(nrow(qr$qr)) > qr$rank, length(effects))] <- 0
  step_of(job, "qr.qy", qr = qr, y = effects)
})

# A method for any decomposition, which leaves small plain work to base R and the report alone.
reflection_method <- function(name) {
  formals <- formals(baseenv()[[name]])
  caller <- new_caller(operations[[name]], names(formals), "inner")
  in_base_r <- as.call(c(call("::", quote(base), as.name(name)), lapply(names(formals), as.name)))
  as.function(envir = topenv(), c(formals, bquote({
    job <- .External2(C_offer, .(caller), FALSE)
    if (!is.null(job) && serve(job)) .Call(wrap__job_end, job) else .(in_base_r)
  })))
}

# S4 finds these by the name "qr", and remarks that it has no such class. Registering one would
# clash with any other package that does, and loading Matrix replaces a method for "ANY".
suppressMessages(local({
  for (name in c("qr.coef", "qr.qy", "qr.qty", "qr.resid")) {
    setMethod(name, "qr", reflection_method(name), topenv())
  }
  with_ones <- reflection_method("qr.Q")
  setMethod("qr.Q", "qr", where = topenv(), function(qr, complete = FALSE,
                                                     Dvec) { # nolint: object_name_linter.
    (if (missing(Dvec)) with_ones else private_copy(base::qr.Q, qr.qy = qr.qy))(qr, complete, Dvec)
  })
}))
