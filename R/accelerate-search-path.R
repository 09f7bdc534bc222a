# Keeps the masks at the front of the search path.

masks_name <- "ggmlvk:accelerate"

# How the masks of R's functions that manage the session are made. All but gc() must find the search
# path as the script has made it. So library() reports no conflict with a mask, detach() takes what
# the script attached last, and trace() finds a function in its package.
session_masks <- function() {
  list(
    library = hiding_masks, require = hiding_masks, detach = hiding_masks, trace = hiding_masks,
    untrace = hiding_masks, gc = releasing_memory
  )
}

# Attaches the masks anew, for the search path as it is, less the package that is `leaving`.
attach_masks <- function(leaving = NULL) {
  detach_masks()
  masks <- state$masks
  packages <- setdiff(intersect(paste0("package:", masks$packages[-1:-2]), search()), leaving)
  makers <- session_masks()
  names <- unique(c(
    masks$names, unlist(leading_to_masks, use.names = FALSE), names(masks$plain), names(makers),
    unlist(lapply(packages, ls)), adapted_in(loadedNamespaces())
  ))
  # A mask leads to the package's own generics only for resident matrices, which is quicker.
  behind <- lapply(setdiff(search()[-1L], c("package:ggmlvk", leaving)), as.environment)
  env <- attach(NULL, name = masks_name, warn.conflicts = FALSE)
  adapt <- function(f, name, watch = NULL) {
    is_own <- name %in% names(makers) && isBaseNamespace(environment(f))
    if (is_own) makers[[name]](f, name) else accelerated(f, name, masks$mode, watch)
  }
  for (home in behind) {
    is_here <- names %in% names(home)
    # A script's own data stays where it can be changed.
    is_package <- identical(home, baseenv()) || startsWith(environmentName(home), "package:")
    lapply(names[is_here & is_package], follow, env, home, adapt)
    names <- names[!is_here]
  }
  mask_qualified(env, adapt, names(masks$plain))
  watch_packages()
}

# A script that calls gc() wants the system to have its memory back: see heap.rs.
releasing_memory <- function(f, name) {
  routine <- call("$", shell_hooks(), quote(.release))
  disguise(f, bare_shell, code = bquote({
    on.exit(if (!is.null(.(routine))) .(call(".Call", routine)))
    .(code_of(f))
  }))
}

hiding_masks <- function(f, name) {
  hooks <- shell_hooks()
  disguise(f, bare_shell, code = bquote(
    if (is.null(.(hooks)$.behind)) .(code_of(f)) else
      .(hooks)$.behind(.(name), sys.call(), parent.frame())
  ))
}

# Evaluates the `call` of R's function `name` in `frame`, with the masks out of its way.
behind_masks <- function(name, call, frame) {
  call[[1L]] <- as.name(name)
  if (masks_name %in% search()) {
    before <- search()
    # Any other position may have been found with search(), and so counts the masks.
    hides <- name != "detach" || all(as.character(call[-1L]) %in% c("2", "2L"))
    if (hides) detach_masks()
    on.exit(if (!is.null(state$masks) && (hides || masks_name %in% search())) {
      if (!identical(search(), before)) attach_masks()
    })
  }
  eval(call, mget(name, baseenv()), frame)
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
  if (!is.null(state$masks) && search()[2L] == masks_name) attach_masks(paste0("package:", package))
}

package_hooks <- list(attach = after_attach, detach = before_detach)

# The names of the hooks for this `event` of each of the `packages`.
hook_names <- function(packages, event) sprintf(packageEvent("%s", event), packages)

# R has hooks for a package by its name only, so each installed package gets them.
watch_packages <- function() {
  fresh <- setdiff(list.files(c(.libPaths(), .Library)), state$masks$watched)
  state$masks$watched <- c(state$masks$watched, fresh)
  for (event in names(package_hooks)) {
    lapply(hook_names(fresh, event), setHook, package_hooks[[event]])
  }
}

unwatch_packages <- function() {
  for (event in names(package_hooks)) {
    for (name in hook_names(state$masks$watched, event)) {
      others <- Filter(function(hook) !identical(hook, package_hooks[[event]]), getHook(name))
      setHook(name, if (length(others)) others, "replace")
    }
  }
}
