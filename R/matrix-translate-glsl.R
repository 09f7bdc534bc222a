# Turns a program (see matrix-translate.R) into GLSL, or runs it in R.

# Returns `code`, the body of a GLSL function of the inputs a1, a2, ..., its `cost` and the
# result's R `type`. `types` are the R types of the inputs.
#
# For a program that `warns`, it also has the `steps`, from which the native code follows the bounds
# of the values. If R could warn of a step, it has `checked`: the code with tests that raise flags.
program_glsl <- function(program, types, warns = FALSE) {
  samples <- lapply(types, function(type) as.vector(1, type))
  names(samples) <- names(program$inputs)
  sample_of <- function(value) {
    if (is.name(value)) samples[[as.character(value)]] else as.vector(1, typeof(value))
  }
  # Inputs that went unused leave gaps in their numbers.
  positions <- lapply(sprintf("a%d", seq_along(types)), as.name)
  names(positions) <- names(program$inputs)
  text_of <- function(value) {
    if (is.name(value)) {
      deparse(do.call(substitute, list(value, positions)))
    } else {
      sprintf("m_opaque(%s)", glsl_number(value))
    }
  }
  lines <- tests <- calls <- character()
  values <- vapply(positions, as.character, "")
  add_call <- function(glsl, arguments, value) {
    calls <<- c(calls, paste(c(glsl, match(arguments, values) - 1L), collapse = " "))
    values <<- c(values, value)
  }
  for (name in names(program$steps)) {
    step <- as.list(program$steps[[name]])
    op <- as.character(step[[1L]])
    operation <- cell_operations[[op]]
    type <- typeof(suppressWarnings(do.call(operation$host, lapply(step[-1L], sample_of))))
    samples[[name]] <- as.vector(1, type)
    arguments <- vapply(step[-1L], text_of, "")
    text <- sprintf("%s(%s)", operation$glsl, toString(arguments))
    if (type == "integer") text <- sprintf("r_integer(%s)", text)
    lines <- c(lines, sprintf("real %s = %s;", name, text))
    if (warns) {
      tests <- c(tests, warning_tests(op, type, arguments, name))
      add_call(operation$glsl, arguments, if (type == "integer") text else name)
      if (type == "integer") add_call("r_integer", text, name)
    }
  }
  type <- typeof(sample_of(program$result))
  ending <- if (type == "integer") "return r_stored_integer(%s);" else "return %s;"
  ending <- sprintf(ending, text_of(program$result))
  list(
    code = paste(c(lines, ending), collapse = "\n"), cost = program_cost(program), type = type,
    steps = paste(calls, collapse = "\n"),
    checked = if (length(tests)) paste(c(lines, tests, ending), collapse = "\n")
  )
}

# GLSL that raises flag 0 where R warns that the `value` of `op` is missing though its `arguments`
# are not, and flag 1 where R may warn of its accuracy.
warning_tests <- function(op, type, arguments, value) {
  is_whole <- type == "integer"
  c(
    if (op %in% if (is_whole) overflowing_operations else partial_operations) {
      present <- paste0(" && !isnan(", arguments, ")", collapse = "")
      sprintf("if (isnan(%s)%s) raise_flag(0u);", value, present)
    },
    if (!is_whole && op %in% names(doubtful_operations)) {
      given <- toString(c(arguments, value))
      sprintf("if (%s(%s)) raise_flag(1u);", doubtful_operations[[op]], given)
    }
  )
}

program_cost <- function(program) sum(1, vapply(program$steps, step_cost, 0))

# Roughly how many arithmetic operations it takes.
step_cost <- function(step) {
  name <- as.character(step[[1L]])
  light <- c(
    "+", "-", "*", "==", "!=", "<", "<=", ">", ">=", "&", "|", "!", "xor", "negate", "affirm",
    "square", "identity", "abs", "sign", "floor", "ceiling", "trunc", "rint", "ifelse"
  )
  middling <- c("/", "%/%", "sqrt", "exp", "expm1", "log", "log1p", "standardise", "logistic")
  is_light <- name %in% light || grepl("^(is[.]|as[.]|pm)", name)
  if (is_light) 4 else if (name %in% middling) 40 else 256
}

glsl_number <- function(x) {
  if (is.nan(x)) {
    "m_nan()"
  } else if (is.na(x)) {
    "NA_REAL"
  } else if (is.infinite(x)) {
    if (x > 0) "m_infinity()" else "-m_infinity()"
  } else {
    sprintf("real(%.17eLF)", as.double(x))
  }
}

# `inputs` are plain vectors of one length, or of length 1.
run_program <- function(program, inputs) {
  names(inputs) <- names(program$inputs)
  values <- list2env(inputs, parent = emptyenv())
  for (name in names(program$steps)) {
    step <- as.list(program$steps[[name]])
    host <- cell_operations[[as.character(step[[1L]])]]$host
    values[[name]] <- do.call(host, step[-1L], envir = values)
  }
  eval(program$result, values)
}
