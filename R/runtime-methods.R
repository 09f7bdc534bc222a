# Registers the package's S4 generics when they are first needed. R's own way to do that takes
# several times as long as the rest of loading, and most accelerated scripts need none of them.
#
# loadNamespace() registers whatever S4 objects it finds after .onLoad(), so they are kept aside
# until it has looked. A matrix may come from a file at any time, so the classes and the methods of
# R's own generics are then registered by a short way. The package's code can call its own generics
# as they are. They lack only other packages' methods, as those packages' generics lack ours.

# Attaching the package, taking one of its generics and as_gpu_matrix() all lead here.
use_methods <- function(...) {
  if (isTRUE(state$methods_wait) && state$loaded) {
    state$methods_wait <- FALSE
    suspendInterrupts(methods::cacheMetaData(topenv(), TRUE, topenv()))
  }
  invisible()
}

.onAttach <- function(libname, pkgname) {
  use_methods()
}

# The native code calls this as it makes its first resident matrix.
at_first_matrix <- function() {
  state$has_matrices <- TRUE
  state$awaits_matrix <- FALSE
  wake_masks()
  # R keeps what it first found for S3 dispatch, which may have been before the package was loaded.
  for (name in names(unasked_classes)) .cache_class(name, methods::extends(name, maybe = FALSE))
  if (isNamespaceLoaded("Matrix")) use_methods() else
    setHook(packageEvent("Matrix", "onLoad"), use_methods)
}

# .onLoad() calls this last. Tools that load the sources register the methods themselves, and R must
# see them if it has been asked to check them against the exports.
defer_methods <- function(path) {
  listing <- file.path(path, "Meta", "nsInfo.rds")
  if (!file.exists(listing) || nzchar(Sys.getenv("_R_LOAD_CHECK_S4_EXPORTS_"))) {
    return(invisible())
  }
  namespace <- topenv()
  info <- namespace$.__NAMESPACE__.
  exports <- info$exports
  objects <- grep("^[.]__[CT]__", names(namespace), value = TRUE)
  kept <- taken_from(namespace, objects)
  exported <- s4_exports(readRDS(listing), objects)
  state$methods_wait <- state$awaits_matrix <- TRUE
  .Call(wrap__await_first_matrix)

  # loadNamespace() reads this to add its exports, just before it seals the namespace. Whatever
  # reads it after that gets the rest.
  rm("exports", envir = info)
  makeActiveBinding("exports", env = info, function() {
    if (environmentIsLocked(namespace)) {
      rm("exports", envir = info)
      info$exports <- list2env(as.list(exported), exports)
    } else if (!exists(objects[1L], namespace, inherits = FALSE)) {
      put_back(kept, exported)
    }
    exports
  })
}

# Moves these `objects` to a new environment, without reading them from the disk.
taken_from <- function(namespace, objects) {
  kept <- new.env()
  exports <- getNamespaceInfo(namespace, "exports")
  list2env(as.list(`names<-`(objects, objects)), exports)
  importIntoEnv(kept, objects, namespace, objects)
  rm(list = objects, envir = exports)
  rm(list = objects, envir = namespace)
  kept
}

is_table_name <- function(names) startsWith(names, ".__T__")

generics_of <- function(tables) sub("^[.]__T__(.*):[^:]+$", "\\1", tables)

is_primitive_name <- function(names) {
  vapply(names, function(name) is.primitive(baseenv()[[name]]), NA)
}

# The names in the namespace of what loadNamespace() would export for S4, by their exported names.
# A generic has a second name there, so that the package's own calls register nothing.
s4_exports <- function(directives, objects) {
  tables <- objects[is_table_name(objects)]
  generics <- generics_of(tables)
  is_listed <- generics %in% c(directives$exportMethods, directives$exports)
  functions <- generics[is_listed & !is_primitive_name(generics)]
  # A few, such as as.vector(), dispatch inside R and have no generic to export.
  is_here <- function(env) vapply(functions, exists, NA, env, inherits = FALSE)
  functions <- functions[is_here(topenv()) | is_here(parent.env(topenv()))]
  others <- c(
    tables[is_listed | is_primitive_name(generics)], sprintf(".__C__%s", directives$exportClasses)
  )
  `names<-`(c(paste0(".exported_", functions), others), c(functions, others))
}

put_back <- function(kept, exported) {
  namespace <- topenv()
  lapply(names(kept), function(name) delayedAssign(name, kept[[name]], assign.env = namespace))
  lapply(names(exported)[names(exported) != exported], function(name) {
    delayedAssign(exported[[name]], assign.env = namespace, {
      use_methods()
      get(name, namespace)
    })
  })
  register_for_r(kept)
}

# Registers the classes that are `kept`, and the methods of generics that are not the package's.
register_for_r <- function(kept) {
  is_own <- is_table_name(names(kept)) & generics_of(names(kept)) %in% names(topenv())
  wanted <- names(kept)[!is_own]
  is_added <- vapply(wanted, function(name) {
    is_table_name(name) && add_methods(generics_of(name), kept[[name]])
  }, NA)
  rest <- list2env(mget(wanted[!is_added], kept), parent = topenv())
  methods::setPackageName("ggmlvk", rest)
  methods::cacheMetaData(rest, TRUE, rest)
}

# Adds the methods in `table` to the generic `name`, if its signatures have their length. Returns
# whether it did. R would also clear what the generic and its members have inherited so far, which
# takes most of the time, and which cannot concern a class that is new.
add_methods <- function(name, table) {
  generic <- methods::getGeneric(name)
  known <- methods::getMethodsForDispatch(generic)
  fits <- length(unique(lengths(strsplit(c(names(known), names(table)), "#", fixed = TRUE)))) == 1L
  if (fits) {
    list2env(as.list(table), known)
    list2env(as.list(table), methods::getMethodsForDispatch(generic, inherited = TRUE))
    wake(name, generic)
  }
  fits
}

# A primitive looks for no S4 method until it is told that it, or its group, has one.
wake <- function(name, generic = methods::getGeneric(name)) {
  if (is.primitive(f <- baseenv()[[name]])) {
    methods::setPrimitiveMethods(name, f, "set", generic, methods::getMethodsForDispatch(generic))
  }
  lapply(attr(generic, "groupMembers"), wake)
}
