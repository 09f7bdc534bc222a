#' Run an elementwise R function as one kernel
#'
#' Each operation on a resident matrix reads and writes all of its cells. A fused function does
#' that once for the whole formula, and keeps no intermediate matrices.
#'
#' The function is applied cell by cell. It may contain:
#' * Its arguments, local variables, numbers and `TRUE`, `FALSE` and `NA`.
#' * Variables from its environment, which are read at each call. A new value needs no new kernel.
#' * Every operator and function in [ggmlvk_matrix-elementwise] but `sweep()`, and also `atan2()`,
#'   `xor()`, `identity()`, `as.numeric()`, `as.double()`, `as.integer()` and `as.logical()`.
#'   `na.rm`, `lower.tail` and `log.p` must be written as `TRUE` or `FALSE`.
#' * `if` with `else`, `&&` and `||`, which act on each cell as `ifelse()`, `&` and `|` do.
#' * Braces, and `return()` as the last step.
#'
#' Anything else, such as a loop, an index, `max()` or a function of your own, gives an error of
#' class `ggmlvk_error_kernel` that names the call. So does a function of more than 5,000 calls.
#'
#' A driver may take minutes to compile a very long kernel. So a function with more than about 750
#' additions, 75 divisions or `exp()`s, or 12 such functions as `sin()`, `gamma()` and `^` runs one
#' operation at a time, with the same result.
#'
#' @param f A function.
#' @return A function with the arguments of `f`. These may be resident or plain matrices of one
#'   shape, and scalars and vectors, which are recycled. The result has the first dimnames among
#'   them. It is resident if any of them is. Otherwise it is plain, and is computed in double
#'   precision on the best device, or on the host if there is no device or no matrix.
#' @seealso [ggml_vulkan_kernel()] for cells that depend on other cells;
#'   `vignette("kernels", package = "ggmlvk")`.
#' @examples
#' bump <- ggml_fuse(function(x, m, s) ifelse(x > m, exp(-(x - m)^2 / s), 0))
#' x <- matrix(seq(-1, 1, length.out = 6), 2)
#' bump(x, 0, 2)
#' as.matrix(bump(as_gpu_matrix(x), m = c(0, 0.5), s = 2))
#' @export
ggml_fuse <- function(f) {
  if (!is.function(f) || is.primitive(f)) {
    abort("input", "`f` must be a function written in R, such as function(x) exp(x).")
  }
  program <- translate_function(f)
  formula <- new_formula(program)
  formula$in_steps <- program_cost(program) > max_kernel_cost
  # R itself then matches the arguments, fills in defaults and finds captured variables.
  env <- new.env(parent = environment(f))
  env$.ggmlvk_fused <- function(...) run_fused(formula, list(...))
  body <- as.call(lapply(c(".ggmlvk_fused", unname(program$inputs)), as.name))
  as.function(c(formals(f), body), envir = env)
}

run_fused <- function(formula, operands) {
  intercepted("ggml_fuse", structure(operands, names = unname(formula$program$inputs)), {
    result <- .Call(wrap__cells_direct, "ggml_fuse", formula$glsl, operands, length(operands))
    if (is.null(result)) or_on_host(operands, planned_fused(formula, operands)) else result
  })
}

planned_fused <- function(formula, operands) {
  inputs <- formula$program$inputs
  shape <- NULL
  resident <- FALSE
  for (k in seq_along(operands)) {
    x <- operands[[k]] <- as_fused_operand(operands[[k]], inputs[[k]])
    resident <- resident || isS4(x)
    if (is.null(shape)) {
      shape <- dim(x)
    } else if (!is.null(dim(x)) && !identical(dim(x), shape)) {
      abort(
        "input", "non-conformable arrays: `", inputs[[k]], "` is ", paste(dim(x), collapse = " x "),
        ", but an earlier matrix is ", paste(shape, collapse = " x "), "."
      )
    }
  }
  host <- function(...) fused_on_host(formula$program, list(...), shape)
  if (resident && formula$in_steps && !is.null(plan_cells(operands, shape, 0L))) {
    run_in_steps(formula$program, operands)
  } else if (resident) {
    planned_cells("ggml_fuse", formula, operands, host, length(operands), uneven_warning)
  } else {
    fused_plain(formula, operands, shape, host)
  }
}

as_fused_operand <- function(x, name) {
  x <- as_operand(x, name)
  if (length(dim(x)) == 1L) c(x) else x
}

fused_plain <- function(formula, operands, shape, host) {
  plan <- if (length(shape) == 2L) plan_cells(operands, shape, length(operands))
  route <- if (is.null(plan)) {
    host_route("these operands have no device form")
  } else {
    resident_route("auto", "f64", "elementwise")
  }
  if (length(route$ids) && formula$in_steps) {
    first <- Position(is.matrix, operands)
    route <- follow(route, {
      there <- replace(operands, first, list(visiting(operands[[first]], route)))
      return(as.matrix(run_in_steps(formula$program, there)))
    })
  } else if (length(route$ids)) {
    glsl <- formula_glsl(formula, plan$types)
    route <- follow(route, result <- plain_cells(
      "ggml_fuse", glsl, plan$operands, shape, "f64", route, plan$dimnames
    ))
  }
  if (!length(route$ids)) {
    return(on_host("ggml_fuse", route$reason, allocating(do.call(host, operands))))
  }
  if (plan$uneven) warn(uneven_warning)
  if (glsl$type != "double") storage.mode(result) <- glsl$type
  result
}

fused_on_host <- function(program, operands, shape) {
  sizes <- lengths(operands)
  cells <- if (any(sizes == 0L)) 0 else max(sizes, 1)
  if (!is.null(shape) && cells != prod(shape)) {
    if (cells > 0) {
      abort("input", "`", program$inputs[[which.max(sizes)]], "` is longer than the matrix.")
    }
    shape <- NULL
  }
  if (cells > 0 && any(cells %% sizes != 0)) warn(uneven_warning)
  recycled <- lapply(operands, function(x) if (length(x) == 1L) as.vector(x) else rep_len(x, cells))
  # A branch that a cell does not take is computed too, so its warnings would mislead.
  result <- rep_len(suppressWarnings(run_program(program, recycled)), cells)
  if (is.null(shape)) {
    names(result) <- Find(Negate(is.null), lapply(operands[sizes == cells], names))
    return(result)
  }
  array(result, shape, Find(Negate(is.null), lapply(operands, dimnames)))
}
