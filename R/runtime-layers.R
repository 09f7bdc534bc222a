#' Run your own code around every operation
#'
#' A *layer* is a set of R functions, yours or another package's, that this package calls around
#' every operation: to time, log or check it, say. A layer is also told when each
#' [context][ggmlvk-package] starts and ends, that is, when the package starts using its devices
#' (GPUs) and when it shuts down. With several layers, an operation passes through the newest first.
#' With no layer, nothing is slowed down.
#'
#' * Layers are kept through a shutdown, and start again with the next context.
#' * If a layer's own functions call an operation, only the older layers see it.
#' * When an operation is made up of others, a layer may see those too.
#' * In a forked child process, such as [parallel::mclapply()] makes, `intercept` runs, but `init`
#'   and `deinit` do not.
#' * A layer may call [ggml_vulkan_shutdown()]. The shutdown happens once any operation that is
#'   under way has ended.
#'
#' @section Built-in layers:
#' To add one, give its name and no functions. Or list the names in the environment variable
#' `GGML_VK_LAYERS`, as in `GGML_VK_LAYERS=trace,check`, which is read before a context's first
#' operation.
#'
#' * `"trace"` records what each device did and when: see [ggml_vulkan_trace()].
#' * `"check"` verifies each matrix product on the CPU, for use with a GPU driver that you do not
#'   yet trust. It multiplies the result and the operands by random vectors, and recomputes the rows
#'   that agree least. If a cell is further off than rounding can explain, it raises a
#'   `ggmlvk_error_kernel`. It copies resident operands and results (see [as_gpu_matrix()]) back
#'   from the GPU, so it is slow. R's random seed is left alone.
#'
#' @param name The layer's name, which no other layer may have.
#' @param init `function(properties)`, which runs when a context starts, or at once if one has
#'   already started. `properties` is a list of `devices` (as in [ggml_vulkan_context()], with no
#'   rows on a machine that has none), `debug_mode` and `log_level`. `init` always runs before the
#'   layer sees an operation; the context is started early if that is needed. If `init` fails, the
#'   layer is removed.
#' @param intercept `function(op, proceed)`, which runs in place of each operation. `op` is a list
#'   of the operation's `name` and its `args`, a named list that is only for reading. Call
#'   `proceed()` once to run the operation, and return its value.
#' @param deinit `function()`, which runs exactly once for each time that the layer has started.
#'   That is when the layer is removed, on a shutdown or a hard exit (see [ggml_vulkan_shutdown()]),
#'   when the package is unloaded, or when R exits. The newest layer ends first, while older layers
#'   and the devices still work. An error in it becomes a warning and stops nothing.
#' @return `NULL`, invisibly.
#' @examples
#' ggml_vulkan_add_layer("timer", intercept = function(op, proceed) {
#'   seconds <- system.time(result <- proceed(), gcFirst = FALSE)[["elapsed"]]
#'   message(op$name, " took ", round(seconds, 3), " s")
#'   result
#' })
#' ggml_vulkan_add_layer("check")
#' y <- ggml_vulkan_split_mul_mat(diag(4), matrix(1:8, 2))
#' ggml_vulkan_remove_layer("check")
#' ggml_vulkan_remove_layer("timer")
#' @export
ggml_vulkan_add_layer <- function(name, init = NULL, intercept = NULL, deinit = NULL) {
  check_layer_name(name)
  hooks <- list(init = init, intercept = intercept, deinit = deinit)
  for (hook in names(hooks)) {
    if (!is.null(hooks[[hook]]) && !is.function(hooks[[hook]])) {
      abort("input", "`", hook, "` must be a function or NULL.")
    }
  }
  built_in <- name %in% names(built_in_layers)
  if (built_in == any(lengths(hooks) > 0L)) {
    abort("input", if (built_in) {
      paste0("\"", name, "\" is a built-in layer. Give its `name` alone, or choose another.")
    } else {
      paste0(no_such_layer(name), "\nFor one of your own, give `init`, `intercept` or `deinit`.")
    })
  }
  read_layers_variable()
  if (is.null(state$layers[[name]])) {
    holding_devices(add_layer(name, if (built_in) built_in_layers[[name]]() else hooks))
  } else if (!built_in) {
    abort(
      "input", "There is already a layer whose `name` is \"", name, "\".\n",
      "Remove it first, with ggml_vulkan_remove_layer()."
    )
  }
  invisible()
}

#' @rdname ggml_vulkan_add_layer
#' @export
ggml_vulkan_remove_layer <- function(name) {
  check_layer_name(name)
  read_layers_variable()
  if (is.null(state$layers[[name]])) {
    abort(
      "input", "There is no layer whose `name` is \"", name, "\". The layers are: ",
      if (length(state$layers)) toString(names(state$layers)) else "none", "."
    )
  }
  remove_layer(state$layers[[name]])
  invisible()
}

check_layer_name <- function(name) {
  if (!is.character(name) || length(name) != 1L || is.na(name) || !nzchar(name)) {
    abort("input", "`name` must be one string that is not empty.")
  }
}
