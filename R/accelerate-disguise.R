# Makes copies of R's functions that nothing can tell from the originals.
#
# R compares, prints and deparses a compiled function by the source that its byte code carries. So a
# copy has the original's arguments, environment, attributes and source, and runs a small *shell* of
# byte code, which then runs the original's in the same frame. Errors and stored calls are R's own.

# Compiles a shell. `expression(code)` in it stands for what the copy is to run, and each of the
# names in `parts` for an object that disguise() is given.
new_shell <- function(shell, parts = character()) {
  markers <- sapply(parts, function(name) list2env(list(name = name)), simplify = FALSE)
  shell <- do.call(substitute, list(call("{", shell), markers))
  shell <- compiler::compile(shell, baseenv(), list(optimize = 3L, suppressAll = TRUE))
  serialize(shell, NULL, refhook = function(marker) marker$name)
}

bare_shell <- new_shell(quote(expression(code)))

# A function that looks like `f`, and runs a `shell` with the parts in `...`.
disguise <- function(f, shell, ..., code = code_of(f)) {
  parts <- list(...)
  .External(C_disguised, f, unserialize(shell, function(name) parts[[name]]), code)
}

code_of <- function(f) .External(C_code_of, f)

# An environment that R saves by name, as if it were the `namespace`. So a copy that is saved, or
# sent to another process, holds nothing of this package, and does just what the original does.
saved_as <- function(namespace, parent = namespace) {
  env <- new.env(parent = parent)
  base <- list2env(list(spec = c(name = "base")))
  # nolint start: object_name_linter. These names are R's.
  env$.__NAMESPACE__. <- if (isBaseNamespace(namespace)) base else namespace$.__NAMESPACE__.
  env$.packageName <- environmentName(namespace)
  # nolint end
  env
}

# What shells call. It is empty while acceleration is off, since a copy may outlive that.
shell_hooks <- function() {
  if (is.null(state$hooks)) {
    state$hooks <- saved_as(.BaseNamespaceEnv)
  }
  state$hooks
}
