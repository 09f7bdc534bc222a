# outer(), diag(), scale(), sweep() and as.matrix() of plain data. Resident matrices have their own
# methods for these.

#' @include ops-declare.R
NULL

# The name of the operator or function `f`, if a kernel can apply it to pairs of cells and R has no
# warning for it. A name means what it does for the job's caller.
operator_name <- function(f, job) {
  name <- if (is.character(f) && length(f) == 1L) f else pair_operation(f)
  is_base <- function() identical(get0(name, calling_frame(job), "function"), baseenv()[[name]])
  known <- c(setdiff(names(pair_functions), "%%"), "==", "!=", "<", "<=", ">", ">=")
  if (name %in% known && is_base()) name
}

# The resident matrix with the job's shape that a `formula` makes of a column and a row.
pairs_of <- function(job, formula, column, row, dimnames = NULL) {
  glsl <- formula_glsl(formula, c(typeof(column), typeof(row)))
  shape <- job$.plan$outputs$value$shape
  options <- native_options(job$.name, job$.route, "f64")
  handle <- launch_cells(options, glsl, list(column, per_column(row)), shape)
  new_resident(handle, placed_on(NULL, NULL), shape, dimnames, glsl$type)
}

other_operators <- c(
  "any `FUN` but an operator, `pmin` or `pmax`", "the operator `%%`, and logical operators",
  "a comparison that is not given as a string"
)

# nolint start: object_name_linter. The arguments are base R's.
declare_op(
  "base::outer", c("X", "Y", "FUN"), c("X", "Y"), methods = "own",
  left_to_r = c(other_operators, "operands that are not vectors"),
  run = function(X, Y, job, FUN = "*") {
    name <- operator_name(FUN, job)
    # R warns when integers overflow.
    is_safe <- is.double(X) || is.double(Y) || all(abs(c(X, Y)) < 2^15, na.rm = TRUE)
    if (is.null(name) || !is_safe) {
      return(declined(no_gpu_code("this function of these operands")))
    }
    # With "*" by its name, base R multiplies doubles.
    column <- if (identical(FUN, "*")) as.double(X) else as.vector(X)
    pairs_of(job, operator_formula(name), column, Y, labelled(names(X), names(Y))$dimnames)
  }
)

declare_op(
  "base::sweep", c("x", "MARGIN", "STATS", "FUN", "check.margin"), methods = "own",
  left_to_r = c(other_operators, "`STATS` that is not as long as the margin", "integers alone"),
  for_plain = list(
    left_to_r = c("any `FUN` but `+`, `-`, `*` or `/`", "`STATS` with missing values"),
    run = function(job, FUN = "-") start_on_threads(job, .operator = operator_name(FUN, job))
  ),
  run = function(MARGIN, STATS, job, FUN = "-", check.margin = TRUE) {
    name <- operator_name(FUN, job)
    is_usual <- (is.double(job$x) || is.double(STATS)) && is.numeric(MARGIN) &&
      is_flag(check.margin)
    if (is.null(name) || !is_usual || !fits_margin(job$x, MARGIN, STATS)) {
      return(declined(no_gpu_code("these arguments")))
    }
    on_resident_copy(job, function(x) {
      resident_sweep(x, MARGIN, STATS, baseenv()[[name]], check.margin)
    })
  }
)
# nolint end

declare_op(
  "base::diag", "x", methods = "own", leads = FALSE, is_quick = TRUE,
  left_to_r = "all but a large `diag(n)` with `resident = TRUE`",
  for_plain = list(
    args = c("x", "nrow"), run = NULL,
    left_to_r = c("a matrix, or a vector of integers or with names", "a call with `ncol`")
  ),
  run = function(x, job) {
    formula <- builtin_formula("identity matrix", quote(as.double(a1 == a2)))
    pairs_of(job, formula, seq_len(x), seq_len(x))
  }
)

declare_op(
  "base::scale", c("x", "center", "scale"), default = "scale.default", methods = "own",
  for_plain = list(run = NULL, left_to_r = "a data frame"),
  proof = function() list(list(x = matrix(replace(uneven_values(120), 7L, NA), 30L))),
  run = function(job, center = TRUE, scale = TRUE) {
    if (isFALSE(center) && isFALSE(scale)) {
      return(declined("there is nothing to compute", is_choice = TRUE))
    }
    on_resident_copy(job, function(x) scale.ggmlvk_matrix(x, center, scale))
  }
)

declare_op(
  "base::as.matrix", "x", default = "as.matrix.dist", methods = "own", leads = FALSE,
  glance = "class", is_quick = TRUE, left_to_r = "anything but a `dist` object",
  marks = function(x, .shape) {
    labels <- attr(x, "Labels")
    labels <- rep(list(if (is.null(labels)) seq_len(.shape[1L]) else labels), 2L)
    list(dimnames = valid_dimnames(.shape, labels))
  }
)
