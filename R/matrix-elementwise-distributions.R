# Distribution functions and densities of resident matrices.

#' @include matrix-class.R
NULL

# The function `op` of stats at `x`, with the list of its two `parameters` and that of its `flags`.
distribution <- function(op, x, parameters, flags) {
  for (name in names(flags)) {
    flags[[name]] <- check_flag(as.logical(flags[[name]]), name)
  }
  operands <- c(list(x), if (!identical(parameters, list(0, 1))) parameters)
  host <- function(...) do.call(get(op, asNamespace("stats")), c(list(...), flags))
  formula <- builtin_formula(
    paste(c(op, length(operands), flags), collapse = " "),
    do.call(cell_signatures[[op]], c(inputs_of(operands), flags), quote = TRUE)
  )
  elementwise(op, formula, operands, host, 1L, NULL)
}

setGeneric("plogis")
setGeneric("pnorm")
setGeneric("dnorm")

setMethod("plogis", "ggmlvk_matrix", function(q, location = 0, scale = 1, lower.tail = TRUE,
                                              log.p = FALSE) {
  if_small(
    "plogis", list(q, location, scale),
    stats::plogis(as_plain(q), as_plain(location), as_plain(scale), lower.tail, log.p),
    distribution("plogis", q, list(location, scale), list(lower.tail = lower.tail, log.p = log.p))
  )
})

setMethod("pnorm", "ggmlvk_matrix", function(q, mean = 0, sd = 1, lower.tail = TRUE,
                                             log.p = FALSE) {
  if_small(
    "pnorm", list(q, mean, sd),
    stats::pnorm(as_plain(q), as_plain(mean), as_plain(sd), lower.tail, log.p),
    distribution("pnorm", q, list(mean, sd), list(lower.tail = lower.tail, log.p = log.p))
  )
})

setMethod("dnorm", "ggmlvk_matrix", function(x, mean = 0, sd = 1, log = FALSE) {
  if_small(
    "dnorm", list(x, mean, sd), stats::dnorm(as_plain(x), as_plain(mean), as_plain(sd), log),
    distribution("dnorm", x, list(mean, sd), list(log = log))
  )
})
