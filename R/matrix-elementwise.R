# Runs elementwise operations, built in or fused, as one kernel.

uneven_warning <- "longer object length is not a multiple of shorter object length"

# A program (see matrix-translate.R) with `glsl`, its GLSL for each combination of input types so
# far.
new_formula <- function(program) {
  list2env(list(program = program, glsl = list()), parent = emptyenv())
}

builtin_formulas <- new.env(parent = emptyenv())

# `nest` is a call of `cell_operations` on a1, a2, ... It is evaluated only the first time that
# `key` is seen.
builtin_formula <- function(key, nest) {
  formula <- builtin_formulas[[key]]
  if (is.null(formula)) {
    formula <- builtin_formulas[[key]] <- new_formula(nested_program(nest))
  }
  formula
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
  quick <- if (state$bare) {
    keep_pace()
    .Call(wrap__elementwise_shortcut, op, formula$glsl, operands, labelled, TRUE)
  }
  if (is.list(quick)) {
    on_small(op, host, quick)
  } else if (!is.null(quick)) {
    quick
  } else {
    if_small(op, operands, call_on_plain(host, operands), operation(
      op, structure(operands, names = paste0("x", seq_along(operands))),
      planned_cells(op, formula, lapply(operands, usable), host, labelled, uneven)
    ))
  }
}

# What the shortcut leaves: a formula's first use, plain vectors and matrices, mixed precisions,
# matrices on the host, and errors.
planned_cells <- function(op, formula, operands, host, labelled, uneven) {
  like <- Find(is_resident, operands)
  prec <- highest_prec(Filter(is_resident, operands))
  plan <- plan_cells(operands, dim(like), labelled)
  if (is.null(plan) && labelled == 2L) {
    check_conformable(operands, host)
  }
  on_devices <- function() {
    glsl <- formula_glsl(formula, plan$types)
    options <- native_options(op, with_operands, prec)
    # A layer that watches an operation must see its work.
    values <- if (state$bare) {
      await(.Call(wrap__elementwise_deferred, options, glsl, plan$operands, dim(like)))
    }
    if (is.null(values)) values <- launch_cells(options, glsl, plan$operands, dim(like))
    if (plan$uneven && !is.null(uneven)) warn(uneven)
    new_resident(values, like, dim(like), plan$dimnames, glsl$type, prec)
  }
  result <- run_routed(
    op, resident_route(operands, if (is.null(plan)) no_gpu_code("these operands")), on_devices(),
    elementwise_on_host(operands, host, rounds = !is.null(plan) && prec != "f64"), like, prec
  )
  inherit_extras(result, op, operands[seq_len(labelled)])
}

# An operator refuses arrays of different shapes, and nothing need be downloaded to learn that.
check_conformable <- function(operands, host) {
  shapes <- Filter(length, lapply(operands, function(x) as.vector(dim(x))))
  if (is.primitive(host) && length(unique(shapes)) > 1L) {
    abort("input", "non-conformable arrays")
  }
}

formula_glsl <- function(formula, types) {
  key <- paste(types, collapse = " ")
  if (is.null(formula$glsl[[key]])) {
    formula$glsl[[key]] <- program_glsl(formula$program, types)
  }
  formula$glsl[[key]]
}

# The operands as the native code takes them, and what they imply for the result. NULL if one of
# them is of a kind that the devices cannot take.
plan_cells <- function(operands, shape, labelled) {
  if (any(shape == 0L)) {
    return(NULL)
  }
  plan <- list(operands = operands, types = character(), uneven = FALSE)
  for (k in seq_along(operands)) {
    x <- operands[[k]]
    if (is_resident(x) && all(dim(x) == shape)) {
      plan$types[k] <- typeof(x)
    } else if (is_recyclable(x, shape)) {
      plan$operands[[k]] <- as_tile(x, shape)
      plan$types[k] <- typeof(x)
      plan$uneven <- plan$uneven | prod(shape) %% length(x) != 0
    } else {
      return(NULL)
    }
    if (k <= labelled && is.null(plan$dimnames)) plan$dimnames <- dimnames(x)
  }
  plan
}

is_recyclable <- function(x, shape) {
  if (!is_plain_numbers(x)) {
    FALSE
  } else if (is.null(dim(x))) {
    length(x) > 0L && length(x) <= prod(shape)
  } else {
    identical(as.vector(dim(x)), shape) || !is.null(attr(x, "per_column"))
  }
}

# A longer vector becomes the fewest whole columns whose repetition recycles it.
as_tile <- function(x, shape) {
  n <- length(x)
  if (!is.null(dim(x)) || n == 1L || n %% shape[1L] == 0L) {
    return(x)
  }
  rep_len(x, shape[1L] * min(n / greatest_divisor(n, shape[1L]), shape[2L]))
}

greatest_divisor <- function(a, b) if (b == 0) a else greatest_divisor(b, a %% b)

# Fills the plain `result` and returns it, or with none returns the handle of a resident one.
launch_cells <- function(options, glsl, operands, shape, result = NULL) {
  values <- await(.Call(wrap__elementwise, options, glsl, operands, shape, result))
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
  do.call(host, plain, quote = TRUE)
}

# The elementwise `result` of `op` with the other attributes of the `operands` that are as long. As
# in base R, the first operand that has one gives it, and comparisons and tests keep none.
inherit_extras <- function(result, op, operands) {
  keeps <- !is.logical(result) || op %in% c("ifelse", "pmax", "pmin") ||
    op == "!" && is.logical(operands[[1L]])
  for (x in if (keeps) operands) {
    if (length(x) == length(result) && is.null(attr(x, "per_column"))) {
      result <- with_extras(result, extras_of(x))
    }
  }
  result
}

inputs_of <- function(operands) lapply(sprintf("a%d", seq_along(operands)), as.name)
