# apply() of the usual summaries over the rows or columns of a resident matrix.

#' @include matrix-class.R
NULL

#' @rawNamespace export(apply)
#' @rawNamespace exportMethods(apply)
NULL

setGeneric("apply")

# A matrix in format 1 has no type of its own, and holds doubles.
empty_like <- function(x) vector(if (is.atomic(x)) typeof(x) else "double")

# nolint start: object_name_linter. The arguments are base R's.
setMethod("apply", "ggmlvk_matrix", function(X, MARGIN, FUN, ..., simplify = TRUE) {
  FUN <- match.fun(FUN)
  in_base_r <- function() {
    # In an accelerated script, the host's threads may take the call.
    apply <- if (is.null(state$masks)) base::apply else twin_of(.BaseNamespaceEnv)$apply
    apply(as_plain(X), MARGIN, FUN, ..., simplify = simplify)
  }
  name <- name_in_r(FUN, c("sum", "mean", "min", "max", "var", "sd"), empty_like(X))
  is_margin <- is.numeric(MARGIN) && isTRUE(MARGIN %in% 1:2)
  # Another function may never evaluate its `na.rm`.
  is_known <- is.character(name) && is_margin && isTRUE(simplify)
  skip_na <- if (!...length()) FALSE else if (is_known && identical(...names(), "na.rm")) ..1
  if (!is_known || !is_flag(skip_na)) {
    return(in_base_r())
  }
  if_small("apply", list(X), in_base_r(), {
    X <- current_form(X)
    operation("apply", list(X = X, MARGIN = MARGIN, FUN = FUN), run_routed(
      "apply", c(reduction_route(X), optional = TRUE), device_apply(X, MARGIN, name, skip_na),
      in_base_r()
    ))
  })
})
# nolint end

device_apply <- function(x, side, name, skip_na) {
  margin <- c("rows", "columns")[side]
  found <- switch(name,
    sum = ,
    mean = resident_sums("apply", x, name, margin, skip_na),
    min = ,
    max = await(.Call(
      wrap__margin_extremes, native_options("apply", with_operands), x, margin, name == "max",
      skip_na
    )),
    margin_variances(x, side, skip_na)
  )
  is_whole <- !is.double(x) && name %in% c("sum", "min", "max")
  if (is.null(found) || is_whole && any(abs(found) > .Machine$integer.max, na.rm = TRUE)) {
    return(declined("a row or column has no values, or values that are too large"))
  }
  found <- if (is_whole) as.integer(found) else if (name == "sd") sqrt(found) else found
  `names<-`(found, dimnames(x)[[side]])
}

# NULL if a mean is infinite or is made so, since its deviations would pass for missing values.
margin_variances <- function(x, side, skip_na) {
  margin <- c("rows", "columns")[side]
  if (any(is.infinite(extremes("apply", x)))) {
    return(NULL)
  }
  counts <- new_result(dim(x)[side])
  means <- resident_sums("apply", x, "mean", margin, skip_na, counts)
  deviations <- sweep(as_gpu_matrix(x, prec = working_prec(prec_of(x))), side, means)
  on.exit(discard(deviations))
  if (!any(is.infinite(means)) && ready(list(deviations))) {
    squares <- resident_sums("apply", deviations, "squares", margin, skip_na)
    replace(squares / (counts - 1), counts < 2 | is.na(means), NA)
  }
}
