#' Run an elementwise R function in one pass on the GPU
#'
#' `ggml_fuse()` combines, or *fuses*, all the operations of a function into one GPU program (a
#' kernel). That reads and writes the cells only once, and makes no intermediate matrices. A short
#' chain of operations on [resident][ggmlvk-package] matrices, those from [as_gpu_matrix()], is
#' fused without it, but only once it has run a few times.
#'
#' The function is applied cell by cell. It may contain:
#' * Its arguments, local variables, numbers and `TRUE`, `FALSE` and `NA`.
#' * Variables from its environment, which are read at each call. Changing their values does not
#'   cause the kernel to be compiled again.
#' * Every operator and function in [ggmlvk_matrix-elementwise] but `sweep()`, and also `atan2()`,
#'   `xor()`, `identity()`, `as.numeric()`, `as.double()`, `as.integer()` and `as.logical()`.
#'   `na.rm`, `lower.tail`, `log.p` and the `log` of `dnorm()` must be written as `TRUE` or `FALSE`.
#' * `if` with `else`, `&&` and `||`, which act on each cell as `ifelse()`, `&` and `|` do.
#' * Braces, and `return()` as the last step.
#'
#' Anything else, such as a loop, an index, `max()` or a function of your own, gives an error of
#' class `ggmlvk_error_kernel` that names the call. A function that contains more than 5,000 calls
#' is an error of that class too.
#'
#' Both branches of a choice are computed for every cell. So a fused function gives no warning about
#' values, such as "NaNs produced", which might come from a branch that the cell does not take.
#'
#' The GPU's driver may take minutes to compile a very long kernel. So a very long function runs one
#' operation at a time instead, with the same result. The limit is about 750 additions, or 75
#' divisions or calls of `exp()`, or 12 calls of costly functions such as `sin()`, `gamma()` and
#' `^`.
#'
#' @param f A function.
#' @return A function with the arguments of `f`. These may be resident or plain matrices of one
#'   shape, and scalars and vectors, which are recycled. The result takes its dimnames from the
#'   first argument that has them. It is resident if any argument is. Otherwise it is a plain matrix
#'   or vector, computed in double precision on the best GPU, or on the CPU if there is no GPU or no
#'   argument is a matrix.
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
  operation("ggml_fuse", structure(operands, names = unname(formula$program$inputs)), {
    reply <- start_cells("ggml_fuse", formula, operands, length(operands))
    if (isS4(reply)) reply else routed_fused(formula, operands, reply)
  })
}

routed_fused <- function(formula, operands, reply) {
  inputs <- formula$program$inputs
  operands <- unname(Map(as_fused_operand, operands, inputs))
  shape <- common_shape(operands, inputs)
  host <- function(...) fused_on_host(formula$program, list(...), shape)
  if (!any(vapply(operands, is_resident, NA))) {
    fused_plain(formula, operands, shape, host)
  } else if (formula$in_steps && operands_fit(operands, shape)) {
    run_in_steps(formula$program, operands)
  } else {
    routed_cells("ggml_fuse", formula, operands, host, length(operands), uneven_warning, reply)
  }
}

# The one shape of the matrices among `operands`, or NULL if there are none.
common_shape <- function(operands, names) {
  shape <- NULL
  for (k in seq_along(operands)) {
    own <- dim(operands[[k]])
    if (is.null(shape)) {
      shape <- own
    } else if (!is.null(own) && !identical(own, shape)) {
      abort(
        "input", "non-conformable arrays: `", names[[k]], "` is ", paste(own, collapse = " x "),
        ", but an earlier matrix is ", paste(shape, collapse = " x "), "."
      )
    }
  }
  shape
}

as_fused_operand <- function(x, name) {
  x <- as_operand(x, name)
  if (length(dim(x)) == 1L) c(x) else x
}

fused_plain <- function(formula, operands, shape, host) {
  route <- if (!operands_fit(operands, shape)) {
    host_route(no_gpu_code("these operands"))
  } else {
    device_route("auto", "f64", "elementwise")
  }
  in_steps <- function(first = Position(is.matrix, operands)) {
    operands[[first]] <- upload(operands[[first]], route, "f64")
    result_of(run_in_steps(formula$program, operands))
  }
  at_once <- function() {
    glsl <- formula_glsl(formula, vapply(operands, typeof, ""))
    options <- native_options("ggml_fuse", route, "f64")
    result <- new_result(shape, first_dimnames(operands))
    launch_cells(options, glsl, operands, shape, result)
    warn_if_uneven(operands, prod(shape))
    if (glsl$type != "double") storage.mode(result) <- glsl$type
    result
  }
  run_routed(
    "ggml_fuse", route, if (formula$in_steps) in_steps() else at_once(), do.call(host, operands)
  )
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
  if (cells > 0) warn_if_uneven(operands, cells)
  recycled <- lapply(operands, function(x) if (length(x) == 1L) as.vector(x) else rep_len(x, cells))
  # A branch that a cell does not take is computed too, so its warnings would mislead.
  result <- rep_len(suppressWarnings(run_program(program, recycled)), cells)
  if (is.null(shape)) {
    names(result) <- Find(Negate(is.null), lapply(operands[sizes == cells], names))
    return(result)
  }
  array(result, shape, first_dimnames(operands))
}
