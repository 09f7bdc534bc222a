#' Write a kernel in GLSL
#'
#' Makes an R function from the body of a GLSL function that returns cell `(i, j)` of the result,
#' counted from 0. The code is checked here, which opens no device. The function needs one, since
#' GLSL has no form on the host, and it keeps working after [ggml_vulkan_shutdown()].
#'
#' @section What the code can use:
#' * `i` and `j`, which are `int`s.
#' * `real`, the kernel's number type: `double` in `"f64"`, and otherwise `float`.
#' * For a scalar argument `a`, the `real` `a`.
#' * For a matrix argument `x`, the accessor `x(i, j)`, which gives `NaN` out of range, and the
#'   `int`s `x_nrow` and `x_ncol`.
#' * GLSL's operators and functions. `/` and `sqrt` are correctly rounded on every driver. These
#'   work on a `real` to within a few units in the last place: `exp`, `exp2`, `expm1`, `log`,
#'   `log2`, `log10`, `log1p`, `pow`, `sin`, `cos`, `tan`, `asin`, `acos`, `atan`, `sinh`, `cosh`,
#'   `tanh`, `asinh`, `acosh`, `atanh`, `tgamma` and `lgamma`.
#' * `NA_REAL`, and `is_na()`, which unlike `isnan()` is true of `NA` alone.
#' * `debugPrintfEXT()`. In a context with `debug_mode = TRUE`, or with the environment variable
#'   `GGML_VK_DEBUG=1`, it prints to R's console. That needs Vulkan's validation layer, which keeps
#'   only the first few dozen messages of a launch, and prints a `real` in single precision.
#'   Otherwise the call is compiled out, with its arguments.
#'
#' In `"f64"`, a literal such as `0.1` is a `double`. If the code compiles only with GLSL's own
#' rule, as when it passes a literal to a function of `float`s, all its literals are `float`s;
#' write `0.1f` there to avoid that.
#'
#' The code may have 200,000 characters, and 60,000 operations once its calls of functions are
#' written out. A driver may take minutes to compile more than that, so it is an error.
#'
#' Nothing can stop a cell that loops for ever. Mesa's software driver ends a cell's loops after
#' 65,535 iterations, without an error.
#'
#' @param code The body of the function, as one string or as lines.
#' @param args A named character vector with `"matrix"` or `"scalar"` for each argument. The names
#'   must be valid in GLSL.
#' @param prec The precision of the result: `"f64"`, `"f32"` or `"f16"`.
#' @return A function of the arguments in `args`, and of `.dim`, the result's numbers of rows and
#'   columns. Without `.dim`, the result has the first matrix's shape and dimnames. Matrices may
#'   be resident or plain, and a vector is one column. The result is resident if any of them is,
#'   and each of its devices then gets a copy of every matrix.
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

refuse_kernel_name <- function(name) {
  abort(
    "input", "`args` cannot have the name \"", name, "\".\n",
    "Use distinct names of letters, digits and _ that are not i, j, real or reserved in GLSL."
  )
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
  like <- Find(isS4, matrices)
  op <- "ggml_vulkan_kernel"
  formula <- kernel$formula
  intercepted(op, structure(operands, names = names(kernel$args)), {
    if (!is.null(like) && do.call(ready, matrices)) {
      # What a kernel prints has to reach the console before the call returns.
      prints <- formula[[1L]] != formula[[2L]]
      waits <- prints || any(lengths(Filter(Negate(isS4), matrices)) > max_copied_cells)
      values <- launch_cells(op, formula, operands, shape, kernel$prec, waits)
      new_resident(values, like, shape, labels, "double", kernel$prec)
    } else {
      route <- kernel_route()
      plain <- lapply(operands, as_plain)
      result <- plain_cells(op, formula, plain, shape, kernel$prec, route, labels)
      if (is.null(like)) result else host_resident(result, like, kernel$prec)
    }
  })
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
  named_route(if (identical(device, "auto")) "gpu" else device)
}
