# Divides the time that a profile spent in R among functions, by R's own profiler, and says what
# would help each.

sample_seconds <- 0.01

# Starts R's profiler. Returns the function that stops it and gives each sample's calls below
# ggml_profile(), the outermost first.
start_sampling <- function() {
  file <- tempfile()
  # Processor time counts every thread of a BLAS.
  event <- if ("event" %in% names(formals(utils::Rprof))) list(event = "elapsed")
  # On Windows, R's sampling thread may write to its file as that is closed, which crashes R.
  is_on <- isTRUE(capabilities("Rprof")) && .Platform$OS.type != "windows"
  if (is_on) do.call(utils::Rprof, c(list(file, interval = sample_seconds), event))
  function() {
    if (!is_on) {
      return(list())
    }
    utils::Rprof(NULL)
    is_on <<- FALSE
    on.exit(unlink(file))
    stacks <- strsplit(gsub('^"|" $', "", readLines(file, warn = FALSE)[-1L]), '" "', fixed = TRUE)
    lapply(stacks, function(calls) rev(calls[cumsum(endsWith(calls, "ggml_profile")) == 0L]))
  }
}

# A sample inside one of these is in a row of the profile, or is the profiler's own.
own_steps <- c("serve_mask", "layered", "counted", "unbilled", "start_profiler", "as_profile")

# These only run other code.
passing_on <- c(
  "source", "sys.source", "eval", "eval.parent", "evalq", "withVisible", "local", "with",
  "with.default", "lapply", "sapply", "vapply", "mapply", "Map", "Reduce", "replicate", "do.call",
  "try", "tryCatch", "withCallingHandlers", "suppressWarnings", "suppressMessages", "system.time",
  "c", "list", "print", "invisible"
)

# The package of the function that the code in `env` knows as `name`, or NA for the script's own.
package_of <- function(name, env) {
  if (grepl("::", name, fixed = TRUE)) {
    return(sub("::.*", "", name))
  }
  f <- if (nzchar(name)) get0(name, env, "function")
  home <- if (is.function(f)) topenv(if (is.primitive(f)) .BaseNamespaceEnv else environment(f))
  if (isNamespace(home)) environmentName(home) else NA_character_
}

# Whether a package's compiled code calls a routine that gpu-Rscript serves.
calls_blas <- function(package) {
  path <- getLoadedDLLs()[[package]][["path"]]
  is_there <- !package %in% c("base", "stats") && length(path) && file.exists(path)
  routines <- "d(gemm|syrk|trsm|potr[fi]|getrf|gesv|syev[dr]?|gesdd|geqrf|geqp3|qrdc2|qrls)_"
  is_there && length(grepRaw(routines, readBin(path, "raw", file.size(path))))
}

no_help <- "nothing that this package has"

can_preload <- function() !state$preloaded && Sys.info()[["sysname"]] == "Linux"

has_adapter <- function(call, package) sub(".*::", "", call) %in% adapted_in(package)

# Whether a `call` of a function of `package` finds a mask or a copy.
is_reached <- function(call, package) {
  is_bare <- !grepl("::", call, fixed = TRUE)
  is_named <- package %in% state$masks$packages
  if (has_adapter(call, package)) is_named || is_bare && !is.null(state$masks) else
    is_named && is_bare
}

# What would bring the masks to a `call` of a function of `package`, or NULL if they reach it.
advice_to_reach <- function(call, package) {
  if (is.null(state$masks)) {
    "ggml_accelerate()"
  } else if (is_reached(call, package)) {
    NULL
  } else if (grepl("::", call, fixed = TRUE) && !has_adapter(call, package)) {
    paste0("calling it without `", package, "::`", if (can_preload()) ", or gpu-Rscript")
  } else {
    sprintf('packages = "%s"', package)
  }
}

# What would help a sample with these `calls`, of which the first is to a function of `package`.
advice_for <- function(calls, package, has_downloads) {
  names <- sub(".*::", "", calls)
  adapted <- adapted_in(loadedNamespaces())
  heavy <- intersect(names, c(names(declared(function(op) op$leads)), "lm.fit", adapted))
  # These are accelerated only where the script itself calls them.
  heavy <- union(heavy, intersect(names[1L], names(declared(function(op) length(op$args)))))
  by_cell <- c(names(cell_signatures), names(declared(is_for_resident)))
  # Byte code does arithmetic with no call, so that in an operand shows as the function that takes
  # it.
  is_in_operand <- !is.null(as.list(operations)[[calls[length(calls)]]]$methods)
  would_stay <- has_downloads && identical(state$masks$mode, "plain")
  c(
    if (length(heavy)) advice_to_reach(calls[1L], package),
    if (can_preload() && ("%*%" %in% heavy || calls_blas(package))) "gpu-Rscript",
    if (would_stay && (calls[1L] %in% by_cell || is_in_operand)) "resident = TRUE",
    no_help
  )[1L]
}

# The `seconds` of a `profile` in R, by the function that the code in `env` called.
time_by_function <- function(stacks, profile, env, seconds) {
  stacks <- Filter(function(calls) !any(calls %in% own_steps), stacks)
  keys <- vapply(stacks, paste, "", collapse = "\n")
  rows <- lapply(stacks[!duplicated(keys)], function(calls) {
    packages <- vapply(calls, package_of, "", env)
    first <- match(TRUE, !is.na(packages) & !calls %in% passing_on)
    if (is.na(first)) {
      return(list(name = "the script's own code", package = NA_character_, advice = no_help))
    }
    calls <- calls[first:length(calls)]
    # R's own code for a masked call has a row too.
    on_host <- profile$op[profile$route == "cpu"]
    has_row <- any(calls %in% c(on_host, sub(".*::", "", on_host)))
    if (!has_row || !is_reached(calls[1L], packages[[first]])) {
      advice <- advice_for(calls, packages[[first]], any(profile$bytes_down > 0))
      list(name = calls[1L], package = packages[[first]], advice = advice)
    }
  })
  samples <- Filter(length, rows[match(keys, unique(keys))])
  column <- function(rows, name) vapply(rows, `[[`, "", name, USE.NAMES = FALSE)
  groups <- split(samples, column(samples, "name"))
  groups <- unname(groups[order(lengths(groups), decreasing = TRUE)])
  commonest <- function(rows) names(which.max(table(column(rows, "advice"))))
  firsts <- lapply(groups, `[[`, 1L)
  list2DF(list(
    name = column(firsts, "name"), package = column(firsts, "package"),
    seconds = lengths(groups) * min(sample_seconds, seconds / length(samples)),
    advice = vapply(groups, commonest, "")
  ))
}
