# Passes the operations that users call through the layers.

# The `value` of an operation. `args` is a named list, evaluated only if a layer needs it.
operation <- function(name, args, value) if (state$bare) value else layered(name, args, value)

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
