# Adds, starts and stops layers.

built_in_layers <- list(
  trace = function() trace_layer(),
  check = function() list(intercept = check_operation)
)

no_such_layer <- function(name) {
  paste0("\"", name, "\" is not a built-in layer (", toString(names(built_in_layers)), ").")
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

# Evaluates `code`, which needs the devices to stay open. A shutdown that a callback asks for
# meanwhile follows the outermost such code, unless that is not an operation's `last` step.
holding_devices <- function(code, last = TRUE) {
  before <- state$holds
  on.exit({
    state$holds <- before
    if (last && before == 0L && !is.null(state$deferred)) state$deferred()
  })
  state$holds <- before + 1L
  code
}
