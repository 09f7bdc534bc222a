# Runs elementwise operations, built in or fused, as one kernel.

uneven_warning <- "longer object length is not a multiple of shorter object length"

# A program (see matrix-translate.R) with `glsl`, its GLSL for each combination of input types so
# far. If it `warns`, it does so as base R would.
new_formula <- function(program, warns = FALSE) {
  list2env(list(program = program, warns = warns, glsl = list()), parent = emptyenv())
}

builtin_formulas <- new.env(parent = emptyenv())

# `nest` is a call of `cell_operations` on a1, a2, ... It is evaluated only the first time that
# `key` is seen.
builtin_formula <- function(key, nest, warns = TRUE) {
  formula <- builtin_formulas[[key]]
  if (is.null(formula)) {
    formula <- builtin_formulas[[key]] <- new_formula(nested_program(nest), warns)
  }
  formula
}

formula_glsl <- function(formula, types) {
  key <- paste(types, collapse = " ")
  if (is.null(formula$glsl[[key]])) {
    formula$glsl[[key]] <- program_glsl(formula$program, types, formula$warns)
  }
  formula$glsl[[key]]
}

# Marks an operand as having one value for each column of the result.
per_column <- function(x) structure(as.vector(x), dim = c(1L, length(x)), per_column = TRUE)

# Applies `formula` to the list `operands`, of which at least one is resident, and returns a
# resident matrix. The others are recycled as in R's arithmetic, with the warning `uneven` if they
# do not fit. The dimnames are the first that the leading `labelled` operands have.
#
# `host` is base R's form of the operation, a function of the plain operands. It runs when there is
# no device, and for operands that the devices cannot take, so it also raises R's errors.
elementwise <- function(op, formula, operands, host, labelled = length(operands),
                        uneven = uneven_warning) {
  reply <- if (state$bare) start_cells(op, formula, operands, labelled)
  if (isS4(reply)) {
    reply
  } else if (is.list(reply) && !is.object(reply)) {
    on_small(op, host, reply)
  } else {
    operation(
      op, structure(operands, names = paste0("x", seq_along(operands))),
      routed_cells(op, formula, lapply(operands, current_form), host, labelled, uneven, reply)
    )
  }
}

# The reply of the native entry, which needs no route for work that is small or ready to run.
start_cells <- function(op, formula, operands, labelled) {
  if (.Call(wrap__is_crowded)) keep_pace()
  reply <- .Call(wrap__elementwise, op, formula$glsl, operands, labelled, state$bare, FALSE)
  if (is.object(reply) && !isS4(reply)) wait_for(reply) else reply
}

# Does what the `reply` of start_cells() has left undone.
routed_cells <- function(op, formula, operands, host, labelled, uneven, reply = NULL) {
  like <- Find(is_resident, operands)
  if (is.null(like)) {
    return(if_small(op, operands, call_on_plain(host, operands)))
  }
  prec <- highest_prec(operands)
  fits <- operands_fit(operands, dim(like))
  if (!fits && labelled == 2L) {
    check_conformable(operands, host)
  }
  on_host <- function() elementwise_on_host(operands, host, rounds = fits && prec != "f64")
  on_devices <- function() {
    type <- formula_glsl(formula, vapply(operands, typeof, ""))$type
    # Only await() can make room. A layer that watches an operation must see its work.
    made <- if (is.object(reply) && !identical(reply$kind, "memory")) {
      checked(reply)
    } else {
      await(.Call(wrap__elementwise, op, formula$glsl, operands, labelled, state$bare, TRUE))
    }
    if (isS4(made)) {
      return(made)
    }
    labels <- first_dimnames(operands[seq_len(labelled)])
    result <- new_resident(made$handle, like, dim(like), labels, type, prec)
    if (made$doubtful) {
      # R has one warning for each such cell, by rules that differ between its versions.
      on_host()
    } else {
      warn_if_uneven(operands, length(like), uneven)
      if (made$missing) warn_of_missing(type)
    }
    result
  }
  route <- resident_route(operands, if (!fits) no_gpu_code("these operands"))
  result <- run_routed(op, route, on_devices(), on_host(), like, prec)
  inherit_extras(result, op, operands[seq_len(labelled)])
}

# Whether a kernel can take all the `operands` for a result of this `shape`.
operands_fit <- function(operands, shape) .Call(wrap__operands_fit, operands, as.integer(shape))

first_dimnames <- function(operands) Find(Negate(is.null), lapply(operands, dimnames))

warn_as_base <- function(text, domain = "R") {
  warning(simpleWarning(gettext(text, domain = domain), entry_call()))
}

warn_if_uneven <- function(operands, cells, text = uneven_warning) {
  if (!is.null(text) && any(cells %% lengths(operands) != 0)) {
    warn_as_base(text, if (text == uneven_warning) "R" else "R-base")
  }
}

# For a result of this `type` that is missing where its operands are not.
warn_of_missing <- function(type) {
  warn_as_base(if (type == "integer") "NAs produced by integer overflow" else "NaNs produced")
}

# An operator refuses arrays of different shapes, and nothing need be downloaded to learn that.
check_conformable <- function(operands, host) {
  shapes <- Filter(length, lapply(operands, function(x) as.vector(dim(x))))
  if (is.primitive(host) && length(unique(shapes)) > 1L) {
    abort("input", "non-conformable arrays")
  }
}

# Fills the plain `result` and returns it, or with none returns the handle of a resident one.
launch_cells <- function(options, glsl, operands, shape, result = NULL) {
  values <- await(.Call(wrap__launch_cells, options, glsl, operands, shape, result))
  if (is.null(result)) values else result
}

# If it `rounds`, plain operands are in single precision, as they would be on a device.
elementwise_on_host <- function(operands, host, rounds) {
  force(host)
  plain <- lapply(operands, function(x) {
    if (rounds && !is_resident(x) && is.double(x)) {
      x[] <- checked(.Call(wrap__round_to, x, "f32", TRUE))
    }
    as_plain(x)
  })
  withCallingHandlers(do.call(host, plain, quote = TRUE), warning = as_callers)
}

# The elementwise `result` of `op` with the other attributes of the `operands` that are as long. As
# in base R, the first operand that has one gives it, and comparisons and tests keep none.
inherit_extras <- function(result, op, operands) {
  keeps <- !is.logical(result) || op %in% c("ifelse", "pmax", "pmin") ||
    op == "!" && is.logical(operands[[1L]])
  for (x in if (keeps) operands) {
    if (length(x) == length(result) && is.null(attr(x, "per_column"))) {
      result <- with_extras(result, extras_of(x, length(operands) == 1L))
    }
  }
  result
}

inputs_of <- function(operands) lapply(sprintf("a%d", seq_along(operands)), as.name)
