# Runs elementwise operations, built in or fused, as one kernel.

# Plain operands up to this many cells are copied, so that the operation need not be waited for.
max_copied_cells <- 2^16

uneven_warning <- "longer object length is not a multiple of shorter object length"

# A program (see translate.R) with `glsl`, its GLSL for each combination of input types so far.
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
# no device, and for operands that have no device form, so it also raises R's errors.
elementwise <- function(op, formula, operands, host, labelled = length(operands),
                        uneven = uneven_warning) {
  intercepted(op, structure(operands, names = paste0("x", seq_along(operands))), {
    result <- .Call(wrap__cells_direct, op, formula$glsl, operands, labelled)
    if (is.null(result)) {
      # A step of a larger operation may have no form on the host.
      result <- or_on_host(
        if (!is.null(host)) operands, planned_cells(op, formula, operands, host, labelled, uneven)
      )
    }
    result
  })
}

# What the direct path leaves: a formula's first use, plain vectors and matrices, mixed precisions,
# matrices on the host, and errors.
planned_cells <- function(op, formula, operands, host, labelled, uneven) {
  like <- Find(is_resident, operands)
  prec <- highest_prec(Filter(is_resident, operands))
  plan <- plan_cells(operands, like@.shape, labelled)
  if (is.null(plan) || !do.call(ready, operands)) {
    result <- elementwise_on_host(op, operands, host, like, prec, regular = !is.null(plan))
    return(inherit_scaling(result, op, operands[seq_len(labelled)]))
  }
  if (plan$uneven && !is.null(uneven)) warn(uneven)
  glsl <- formula_glsl(formula, plan$types)
  values <- launch_cells(op, glsl, plan$operands, like@.shape, prec, plan$waits)
  result <- new_resident(values, like, like@.shape, plan$dimnames, glsl$type, prec)
  inherit_scaling(result, op, operands[seq_len(labelled)])
}

formula_glsl <- function(formula, types) {
  key <- paste(types, collapse = " ")
  if (is.null(formula$glsl[[key]])) {
    formula$glsl[[key]] <- program_glsl(formula$program, types)
  }
  formula$glsl[[key]]
}

# The operands as the native code takes them, and what they imply for the result. NULL if one of
# them has no device form.
plan_cells <- function(operands, shape, labelled) {
  if (any(shape == 0L)) {
    return(NULL)
  }
  plan <- list(operands = operands, types = character(), waits = FALSE, uneven = FALSE)
  for (k in seq_along(operands)) {
    x <- operands[[k]]
    if (is_resident(x) && all(x@.shape == shape)) {
      plan$types[k] <- x@.type
    } else if (is_recyclable(x, shape)) {
      plan$operands[[k]] <- as_tile(x, shape)
      plan$types[k] <- typeof(x)
      plan$waits <- plan$waits | length(plan$operands[[k]]) > max_copied_cells
      plan$uneven <- plan$uneven | prod(shape) %% length(x) != 0
    } else {
      return(NULL)
    }
    if (k <= labelled && is.null(plan$dimnames)) plan$dimnames <- dimnames(x)
  }
  plan
}

is_recyclable <- function(x, shape) {
  if (is.object(x) || !is_plain_numbers(x)) {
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

# The values of the result. With no resident operand, it is made on the devices of `route`.
launch_cells <- function(op, formula, operands, shape, prec, waits, route = NULL) {
  job <- list(formula, operands, shape, prec, if (!is.null(route)) use_devices(route$ids))
  if (!waits) {
    return(with_room(.Call(wrap__cells_queued, op, job)))
  }
  reason <- if (is.null(route)) "an operand is resident" else route$reason
  await(op, reason = reason, function(task) .Call(wrap__cells_awaited, task, job))
}

# As launch_cells() for plain operands, with a plain result.
plain_cells <- function(op, formula, operands, shape, prec, route, dimnames) {
  ready()
  values <- launch_cells(op, formula, operands, shape, prec, waits = TRUE, route)
  on.exit(.Call(wrap__resident_release, values))
  download(values, shape, dimnames)
}

elementwise_on_host <- function(op, operands, host, like, prec, regular) {
  force(host)
  plain <- lapply(operands, function(x) {
    # A device would compute with these in single precision.
    if (regular && prec != "f64" && !isS4(x) && is.double(x)) {
      x[] <- checked(.Call(wrap__round_to, x, "f32", TRUE))
    }
    as_plain(x)
  })
  reason <- if (regular) "an operand is on the host" else "these operands have no device form"
  resident_on_host(op, do.call(host, plain, quote = TRUE), like, prec, reason)
}
