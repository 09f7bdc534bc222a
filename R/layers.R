#' Wrap every operation in a layer
#'
#' A layer is code of yours, or of another package, that sees every operation and the start and end
#' of every context. The newest layer is the outermost. With no layer there is no cost.
#'
#' Layers stay through a shutdown, and start again with the next context. Operations that a layer's
#' own functions call pass through the older layers only. An operation that is made of others may
#' show those too. In a forked child, layers intercept, but neither start nor end. A layer may call
#' [ggml_vulkan_shutdown()], which waits for the end of any operation that is under way.
#'
#' @section Built-in layers:
#' Give the name alone, or list the names in the environment variable `GGML_VK_LAYERS`, as in
#' `GGML_VK_LAYERS=trace,check`. It is read before a context's first operation.
#'
#' * `"trace"` records what each queue did and when: see [ggml_vulkan_trace()].
#' * `"check"` verifies each matrix product on the host, for use with an untried driver. It
#'   multiplies the result and the operands by random vectors, and recomputes the rows that agree
#'   least. A cell that is further off than its precision explains raises a `ggmlvk_error_kernel`.
#'   It downloads resident operands and results, so it is slow. R's random seed is left alone.
#'
#' @param name The layer's name, which no other layer may have.
#' @param init `function(properties)`, which runs when a context starts, or at once if one is live.
#'   `properties` is a list of `devices` (as in [ggml_vulkan_context()], with no rows on a machine
#'   that has none), `debug_mode` and `log_level`. It runs before the layer sees an operation, even
#'   if the context has to start early for that. A layer whose `init` fails is dropped.
#' @param intercept `function(op, proceed)`, which runs in place of each operation. `op` is a list
#'   of the operation's `name` and its `args`, a named list for reading. Call `proceed()` once to
#'   run the operation, and return its value.
#' @param deinit `function()`, which runs exactly once for each start: when the layer is removed,
#'   or on a shutdown, a hard exit, unloading or R's exit. The newest layer ends first, while older
#'   layers and the devices still work. An error in it becomes a warning and stops nothing.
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

built_in_layers <- list(
  trace = function() trace_layer(),
  check = function() list(intercept = check_operation)
)

no_such_layer <- function(name) {
  paste0("\"", name, "\" is not a built-in layer (", toString(names(built_in_layers)), ").")
}

check_layer_name <- function(name) {
  if (!is.character(name) || length(name) != 1L || is.na(name) || !nzchar(name)) {
    abort("input", "`name` must be one string that is not empty.")
  }
}

add_layer <- function(name, hooks) {
  state$layers_added <- state$layers_added + 1
  layer <- list2env(c(hooks, name = name, serial = state$layers_added, started = FALSE))
  state$layers[[name]] <- layer
  state$bare <- FALSE
  if (!is.null(state$live)) {
    start_layer(layer)
  }
}

remove_layer <- function(layer) {
  state$layers[[layer$name]] <- NULL
  for (complaint in stop_layer(layer)) {
    warn(complaint)
  }
}

# Follows changes to GGML_VK_LAYERS, and leaves alone what the user has done since the last one.
read_layers_variable <- function() {
  named <- setdiff(strsplit(tolower(Sys.getenv("GGML_VK_LAYERS")), "[,;: ]+")[[1L]], "")
  before <- state$layers_named
  state$layers_named <- named
  for (layer in rev(state$layers[intersect(setdiff(before, named), names(state$layers))])) {
    remove_layer(layer)
  }
  fresh <- setdiff(named, c(before, names(state$layers)))
  for (name in intersect(fresh, names(built_in_layers))) {
    add_layer(name, built_in_layers[[name]]())
  }
  for (name in setdiff(fresh, names(built_in_layers))) {
    warn("GGML_VK_LAYERS: ", no_such_layer(name))
  }
}

# Evaluates `code`, whose operations pass through the layers with serial numbers below `ceiling`.
below <- function(ceiling, code) {
  before <- state$ceiling
  on.exit(state$ceiling <- before)
  state$ceiling <- ceiling
  code
}

can_start_layers <- function() !state$stopping && !state$exiting && !.Call(wrap__is_forked)

start_layer <- function(layer) {
  if (layer$started || !can_start_layers()) {
    return()
  }
  on.exit(if (!layer$started) state$layers[[layer$name]] <- NULL)
  if (!is.null(layer$init)) {
    properties <- c(list(devices = open_device_table()), state$live[c("debug_mode", "log_level")])
    holding_devices(below(layer$serial, layer$init(properties)), last = FALSE)
  }
  layer$started <- TRUE
}

start_layers <- function() {
  complaints <- lapply(state$layers, function(layer) {
    complaint_of(start_layer(layer), "The layer \"", layer$name, "\" is dropped, as init() failed")
  })
  for (complaint in unlist(complaints)) {
    warn(complaint)
  }
}

# NULL if `code` runs, and otherwise the text of a warning.
complaint_of <- function(code, ...) {
  tryCatch(
    {
      force(code)
      NULL
    },
    error = function(e) paste0(..., ": ", conditionMessage(e))
  )
}

stop_layer <- function(layer) {
  due <- layer$started && !is.null(layer$deinit) && !.Call(wrap__is_forked)
  layer$started <- FALSE
  if (due) {
    complaint_of(
      below(layer$serial, layer$deinit()), "deinit() of the layer \"", layer$name, "\" failed"
    )
  }
}

# Ends the live context as far as R is concerned, and returns the layers' complaints.
stop_layers <- function() {
  if (.Call(wrap__is_forked)) {
    return(NULL)
  }
  state$stopping <- TRUE
  on.exit(state$stopping <- FALSE)
  complaints <- unlist(lapply(rev(state$layers), stop_layer))
  state$live <- NULL
  state$bare <- FALSE
  complaints
}

is_stateful <- function(layer) !is.null(layer$init) || !is.null(layer$deinit)

# operation(), where there may be layers.
layered <- function(name, args, value) {
  read_layers_variable()
  entered <- state$ceiling
  chain <- Filter(function(layer) !is.null(layer$intercept), state$layers)
  # Any operation may start the context, and with it run a layer's init().
  will_start <- is.null(state$live) && any(vapply(state$layers, is_stateful, NA))
  state$bare <- !length(chain) && !will_start
  if (is.null(state$live) && any(vapply(chain, is_stateful, NA)) && can_start_layers()) {
    start_context_early()
  }
  sees <- function(layer) layer$serial < entered && (layer$started || !is_stateful(layer))
  chain <- Filter(sees, chain)
  if (!length(chain)) {
    return(holding_devices(value))
  }
  op <- list(name = name, args = args)
  pass <- function(depth) {
    if (depth == 0L) {
      return(holding_devices(below(entered, value)))
    }
    layer <- chain[[depth]]
    below(layer$serial, layer$intercept(op, function() pass(depth - 1L)))
  }
  pass(length(chain))
}

# The operation itself reports a device that cannot be opened, if it turns out to need one.
start_context_early <- function() {
  ids <- if (is.null(context_ids()) && ggml_vulkan_available()) 0L else context_ids()
  if (length(ids) && !failed(.Call(wrap__open_devices, ids))) use_devices(ids) else go_live()
}
