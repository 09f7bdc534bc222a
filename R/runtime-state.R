# What the package remembers between calls.

state <- new.env(parent = emptyenv())

# The topics of messages that are given once.
state$said <- character()
state$knows_cache <- FALSE

# What ggml_vulkan_initialize() and ggml_vulkan_make_context() were last told.
# A shutdown keeps it.
state$settings <- list(debug_mode = FALSE, loader_debug_logs = FALSE, use_cpu = FALSE)
# The settings in force, from a context's start to its end, and otherwise NULL.
state$live <- NULL

# The layers by name, oldest first.
state$layers <- list()
state$layers_added <- 0
# Operations pass through the layers whose serial number is below this.
state$ceiling <- Inf
# Whether operations are known to have no layer to pass through.
state$bare <- FALSE
# How many running operations need the devices, and the shutdown that waits for them, if any.
state$holds <- 0L
state$deferred <- NULL
# What ggml_accelerate() has set up, or NULL, and whether it serves a preloaded BLAS.
state$masks <- NULL
state$preloaded <- FALSE
# How many calls the masks have not left to R at once.
state$jobs <- 0
# While ggml_profile() runs, the function that it watches a step with.
state$watch <- NULL
state$stopping <- FALSE
state$exiting <- FALSE

switch_is_on <- function(name) .Call(wrap__switch_is_on, name)

# The devices of an explicit context, or NULL.
context_ids <- function() state$settings$ids

# Evaluates `value` on the host's own BLAS and LAPACK, even if the package's are preloaded.
without_preload <- function(value) {
  if (state$preloaded) {
    before <- .Call(wrap__preload_pause, TRUE)
    on.exit(.Call(wrap__preload_pause, before))
  }
  value
}
