# Keeps the masks at the front of the search path.

masks_name <- "ggmlvk:accelerate"

# Attaches the masks anew, for the search path as it is, less the package that is `leaving`.
attach_masks <- function(leaving = NULL) {
  detach_masks()
  # A mask leads to the package's own generics only for S4 objects, which is quicker.
  behind <- lapply(setdiff(search()[-1L], paste0("package:", c("ggmlvk", leaving))), as.environment)
  next_definition <- function(name, otherwise) {
    home <- Find(function(env) exists(name, env, inherits = FALSE), behind)
    if (is.null(home)) otherwise else home[[name]]
  }
  masks <- state$masks
  env <- attach(NULL, name = masks_name, warn.conflicts = FALSE)
  # Where another package gives a name another meaning, that stands.
  lapply(names(masked_operands), function(name) {
    f <- next_definition(name, r_function(name))
    if (is_maskable(f, name)) bind_lazily(env, name, function(name) new_mask(f, name, masks$mode))
  })
  for (twin in masks$twins) {
    lapply(exported_copies(twin), function(name, from = twin$env) {
      original <- parent.env(from)[[name]]
      f <- next_definition(name, original)
      if (identical(f, original)) {
        bind_lazily(env, name, function(name) returning_plain(from[[name]]))
      } else if (identical(f, original, ignore.environment = TRUE) && isNamespace(environment(f))) {
        # Matrix has R's det() in its own namespace, so that it finds Matrix's methods.
        bind_lazily(env, name, function(name) {
          returning_plain(new_twin(environment(f), name, list())$env[[name]])
        })
      }
    })
  }
  watch_packages()
}

exported_copies <- function(twin) {
  namespace <- parent.env(twin$env)
  if (isBaseNamespace(namespace)) twin$copied else
    intersect(twin$copied, getNamespaceExports(namespace))
}

detach_masks <- function() {
  while (masks_name %in% search()) {
    detach(masks_name, character.only = TRUE)
  }
}

after_attach <- function(package, path) if (!is.null(state$masks)) attach_masks()

# R detaches by position, which the masks keep as they are attached anew.
before_detach <- function(package, path) {
  if (!is.null(state$masks) && search()[2L] == masks_name) attach_masks(package)
}

package_hooks <- list(attach = after_attach, detach = before_detach)

# R has hooks for a package by its name only, so each installed package gets them.
watch_packages <- function() {
  fresh <- setdiff(list.files(c(.libPaths(), .Library)), state$masks$watched)
  state$masks$watched <- c(state$masks$watched, fresh)
  for (event in names(package_hooks)) {
    for (package in fresh) setHook(packageEvent(package, event), package_hooks[[event]])
  }
}

unwatch_packages <- function() {
  for (event in names(package_hooks)) {
    for (package in state$masks$watched) {
      name <- packageEvent(package, event)
      others <- Filter(function(hook) !identical(hook, package_hooks[[event]]), getHook(name))
      setHook(name, if (length(others)) others, "replace")
    }
  }
}
