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
  env <- attach_in_front(NULL)
  is_r_own <- function(name) identical(next_definition(name), baseenv()[[name]])
  changing_path <- Filter(is_r_own, c("library", "require", "detach"))
  list2env(sapply(changing_path, behind_masks, simplify = FALSE), env)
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
        bind_lazily(env, name, function(name) returning_plain(from[[name]], f))
      } else if (identical(f, original, ignore.environment = TRUE) && isNamespace(environment(f))) {
        # Matrix has R's det() in its own namespace, so that it finds Matrix's methods.
        bind_lazily(env, name, function(name) {
          returning_plain(new_twin(environment(f), name, list())$env[[name]], f)
        })
      }
    })
  }
  watch_packages()
}

attach_in_front <- function(what) attach(what, name = masks_name, warn.conflicts = FALSE)

# A version of R's function `name` that finds the search path as the script has made it. So
# library() reports no conflict with a mask, and detach() takes what the script attached last.
behind_masks <- function(name) {
  force(name)
  function(...) {
    call <- sys.call()
    call[[1L]] <- as.name(name)
    if (!is.null(state$masks) && masks_name %in% search()) {
      before <- search()
      masks <- as.environment(masks_name)
      # Any other position may have been found with search(), and so counts the masks.
      hides <- name != "detach" || all(as.character(call[-1L]) %in% c("2", "2L"))
      if (hides) detach_masks()
      on.exit(if (hides || masks_name %in% search()) restore_masks(masks, before))
    }
    eval(call, mget(name, baseenv()), parent.frame())
  }
}

# Puts the `masks` back in front, or new ones if the search path is not as it was `before`.
restore_masks <- function(masks, before) {
  if (is.null(state$masks) || identical(search(), before)) {
    return(NULL)
  }
  is_same <- identical(append(search(), masks_name, 1L), before)
  if (is_same) attach_in_front(masks) else attach_masks()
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

# These hooks see the calls that no mask does, such as those in other packages.
after_attach <- function(package, path) {
  if (!is.null(state$masks) && masks_name %in% search()) attach_masks()
}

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
