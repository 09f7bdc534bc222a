#' Write your own GPU code in GLSL
#'
#' Turns code in GLSL, a C-like language for GPUs, into an R function. You write the body of a GLSL
#' function that returns cell `(i, j)` of the result, with `i` and `j` counted from 0. That becomes
#' a [kernel][ggmlvk-package]: a program that the GPU runs once for each cell.
#'
#' `ggml_vulkan_kernel()` checks the code, and needs no device (GPU) to do so. The function that it
#' returns does need one, because R cannot run GLSL itself. That function keeps working after
#' [ggml_vulkan_shutdown()].
#'
#' @section What the code can use:
#' * `i` and `j`, which are `int`s.
#' * `real`, the kernel's number type: `double` in `"f64"`, and otherwise `float`.
#' * For a scalar argument `a`, a variable `a` of type `real`.
#' * For a matrix argument `x`, a function `x(i, j)` that reads a cell, or gives `NaN` if the cell
#'   is outside the matrix; and its dimensions, the `int`s `x_nrow` and `x_ncol`.
#' * GLSL's operators and functions. `/` and `sqrt` are correctly rounded on every GPU. These take a
#'   `real`, and are accurate to a few units in the last binary digit: `exp`, `exp2`, `expm1`,
#'   `log`, `log2`, `log10`, `log1p`, `pow`, `sin`, `cos`, `tan`, `asin`, `acos`, `atan`, `sinh`,
#'   `cosh`, `tanh`, `asinh`, `acosh`, `atanh`, `tgamma` and `lgamma`.
#' * `NA_REAL`, and `is_na()`, which unlike `isnan()` is true of `NA` alone.
#' * `debugPrintfEXT()`, which prints to R's console after
#'   `ggml_vulkan_initialize(debug_mode = TRUE)`, or with the environment variable
#'   `GGML_VK_DEBUG=1`. It needs Vulkan's validation layer, a debugging tool that is installed
#'   separately. That keeps only the first few dozen messages each time the kernel runs, and prints
#'   a `real` in single precision. Outside debug mode the call is removed, and its arguments are not
#'   evaluated.
#'
#' GLSL normally reads a constant such as `0.1` as a `float`. In `"f64"`, this package reads it as a
#' `double`. If the code then fails to compile, as when it passes a constant to a function that
#' takes only `float`s, *all* its constants are read as `float`s and so lose digits. To avoid that,
#' write `0.1f` wherever a `float` is needed.
#'
#' The code may have at most 200,000 characters, and at most 60,000 operations, counting the body of
#' a function again for each call of it. Longer code is an error, because the GPU's driver may take
#' minutes to compile it.
#'
#' An endless loop in the code cannot be interrupted. Mesa's software driver, which imitates a GPU
#' on the CPU, ends a cell's loops after 65,535 iterations without an error.
#'
#' @param code The body of the function, as one string or as lines.
#' @param args A named character vector with `"matrix"` or `"scalar"` for each argument. The names
#'   must be valid in GLSL.
#' @param prec The precision of the result: `"f64"` (double), `"f32"` (single) or `"f16"` (half).
#' @return A function of the arguments in `args`, and of `.dim`, the result's numbers of rows and
#'   columns. Without `.dim`, the result has the first matrix's shape and dimnames. Matrices may
#'   be plain, or resident (see [as_gpu_matrix()]), and a vector counts as one column. The result is
#'   resident if any matrix is. Each device that holds part of the result then gets a whole copy of
#'   every matrix.
#'
#'   Code that does not compile gives an error of class `ggmlvk_error_kernel` that shows the line.
#' @seealso [ggml_fuse()], which needs no GLSL; `vignette("kernels", package = "ggmlvk")`.
#' @examples
#' smooth <- ggml_vulkan_kernel(
#'   "real s = x(i, j) + x(min(i + 1, x_nrow - 1), j); return a * exp(s);",
#'   args = c(x = "matrix", a = "scalar")
#' )
#' if (ggml_vulkan_available() && ggml_vulkan_device_caps(0)$fp64) {
#'   smooth(matrix(1:6 / 10, 3), a = 0.5)
#' }
#' @export
ggml_vulkan_kernel <- function(code, args, prec = "f64") {
  if (!is.character(code) || !length(code) || anyNA(code)) {
    abort("input", "`code` must be the body of a GLSL function, as one string or as lines.")
  }
  args <- check_kernel_args(args)
  prec <- check_prec(prec)
  code <- enc2utf8(paste(code, collapse = "\n"))
  kernel <- list(formula = compile_kernel(code, args, prec), args = args, prec = prec)
  call <- as.call(c(quote(list), lapply(names(args), as.name)))
  arguments <- rep(list(substitute()), length(args))
  names(arguments) <- names(args)
  env <- list2env(list(.kernel = kernel, .run = run_kernel), parent = topenv())
  as.function(c(arguments, list(.dim = NULL), bquote(.run(.kernel, .(call), .dim))), envir = env)
}

check_kernel_args <- function(args) {
  if (!length(args)) {
    return(structure(character(), names = character()))
  }
  if (is.list(args) && all(lengths(args) == 1L)) args <- unlist(args)
  if (!is.character(args) || is.null(names(args)) || !all(args %in% c("matrix", "scalar"))) {
    abort("input", '`args` must name each kind, as in c(x = "matrix", a = "scalar").')
  }
  taken <- c("i", "j", "real", outer(names(args)[args == "matrix"], c("_nrow", "_ncol"), paste0))
  bad <- !grepl("^[A-Za-z][A-Za-z0-9_]*$", names(args), perl = TRUE) | duplicated(names(args))
  bad <- bad | names(args) %in% taken
  if (any(bad)) refuse_kernel_name(names(args)[bad][1L])
  args
}

run_kernel <- function(kernel, operands, dim) {
  operands <- Map(as_kernel_operand, operands, names(kernel$args), kernel$args)
  matrices <- operands[kernel$args == "matrix"]
  if (is.null(dim) && length(matrices)) {
    shape <- dim(matrices[[1L]])
    labels <- dimnames(matrices[[1L]])
  } else if (length(dim) == 2L && is_count(dim)) {
    shape <- as.integer(dim)
    labels <- NULL
  } else {
    abort("input", "`.dim` must be two whole numbers: the result's rows and columns.")
  }
  operation("ggml_vulkan_kernel", structure(operands, names = names(kernel$args)), {
    launch_kernel(kernel, operands, shape, labels)
  })
}

# A kernel has no form on the host, so resident operands that are there visit a device.
launch_kernel <- function(kernel, operands, shape, labels) {
  op <- "ggml_vulkan_kernel"
  glsl <- kernel$formula
  like <- Find(is_resident, operands)
  if (!is.null(like) && ready(operands)) {
    # What a kernel prints has to reach the console before the call returns.
    options <- native_options(op, with_operands, kernel$prec, if (glsl$code != glsl$quiet) TRUE)
    values <- launch_cells(options, glsl, operands, shape)
    return(new_resident(values, like, shape, labels, "double", kernel$prec))
  }
  route <- kernel_route()
  plain <- lapply(operands, as_plain)
  prepare(route)
  options <- native_options(op, route, kernel$prec)
  result <- launch_cells(options, glsl, plain, shape, new_result(shape, labels))
  if (is.null(like)) result else host_resident(result, like, kernel$prec)
}

as_kernel_operand <- function(x, name, kind) {
  x <- as_operand(x, name)
  if (kind == "matrix") {
    return(as_matrix_operand(x, name))
  }
  if (length(x) != 1L) {
    abort("input", "`", name, "` must be one number, but has ", length(x), ".")
  }
  as.double(as_plain(x))
}

kernel_route <- function() {
  device <- wished_device("auto")
  if (identical(device, "cpu")) {
    abort("device", "A GLSL kernel needs a device, but the option `ggmlvk.device` is \"cpu\".")
  }
  if (!device_count()) {
    abort("device", "A GLSL kernel needs a Vulkan device, and none is available.", see_status)
  }
  if (identical(device, "auto") && is.null(context_ids())) {
    is_sound <- function(found) !"elementwise" %in% found$family
    return(named_route(Position(is_sound, .Call(wrap__device_failures), nomatch = 1L) - 1L))
  }
  device_route(if (identical(device, "auto")) "gpu" else device)
}
