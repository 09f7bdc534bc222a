# Runs examples in one mode, and saves what each did. Its arguments are the mode, the package, the
# folder for the records, and the files of the examples' code.

# An example may show `.Last.value`, which would be whatever the start of R has left there.
invisible()

# The examples have the global environment to themselves, and no mask reaches the code here.
local(envir = new.env(parent = baseenv()), { # nolint: cyclocomp_linter.
  # A value as a flat list of plain vectors, named by where they were.
  leaves <- function(x, at, depth = 0L) {
    if (inherits(x, "ggmlvk_matrix")) x <- as.matrix(x)
    # pls keeps a timing in each fit.
    is_timing <- inherits(x, "proc_time") || endsWith(at, "$fit.time")
    if (is.language(x)) {
      x <- deparse(x, nlines = 20L)
    } else if (is.null(x) || is.environment(x) || is.function(x) || is_timing) {
      x <- class(x)
    }
    marks <- attributes(x)
    marks <- marks[setdiff(sort(names(marks)), "dim")]
    if (is.list(x) || is.atomic(x)) attributes(x) <- list(dim = attr(x, "dim", exact = TRUE))
    parts <- if (is.list(x)) as.list(c(x))
    labels <- if (is.null(marks[["names"]])) seq_along(parts) else marks[["names"]]
    places <- c(sprintf("%s$%s", at, labels[seq_along(parts)]), sprintf("%s@%s", at, names(marks)))
    inner <- if (depth < 8L) Map(leaves, unname(c(parts, marks)), places, depth + 1L)
    c(if (is.atomic(x)) `names<-`(list(x), at), unlist(unname(inner), recursive = FALSE))
  }

  # Addresses and temporary files' names differ from run to run.
  steady <- function(text) gsub("0x[0-9a-f]+|Rtmp\\w+|file[0-9a-f]{8,}", "", text, useBytes = TRUE)

  describe <- function(condition) {
    call <- deparse(conditionCall(condition), nlines = 1L)
    steady(paste(conditionMessage(condition), "| in", call))
  }

  # Runs `code` as the console would, with its output going to the file `printed`.
  run <- function(code, printed) {
    seen <- list()
    shown <- list()
    sink(printed)
    grDevices::pdf(NULL)
    on.exit({
      while (sink.number()) sink()
      grDevices::graphics.off()
    })
    set.seed(1, "default", "default", "default")
    on_warning <- function(w) {
      seen$warnings <<- c(seen$warnings, describe(w))
      tryInvokeRestart("muffleWarning")
    }
    on_message <- function(m) {
      seen$messages <<- c(seen$messages, steady(conditionMessage(m)))
      tryInvokeRestart("muffleMessage")
    }
    run_line <- function(line) {
      result <- withVisible(eval(line, globalenv()))
      if (result$visible) {
        shown[sprintf("(%s)", strtrim(deparse1(line), 60L))] <<- list(result$value)
        eval(quote(base::print(x)), list(x = result$value), globalenv())
      }
    }
    tryCatch(error = function(e) seen$error <<- describe(e), {
      withCallingHandlers(lapply(code, run_line), warning = on_warning, message = on_message)
    })
    c(seen, list(shown = shown, seed = globalenv()$.Random.seed))
  }

  record <- function(file, folder, is_accelerated) {
    stem <- file.path(folder, sub("[.]R$", "", basename(file)))
    before <- list(search = search(), options = options())
    if (is_accelerated) ggmlvk::ggml_vulkan_add_layer("trace")
    seen <- run(parse(file, keep.source = FALSE), paste0(stem, ".txt"))
    values <- c(as.list(globalenv(), sorted = TRUE), seen$shown)
    seen$shown <- NULL
    seen$values <- unlist(unname(Map(leaves, values, names(values))), recursive = FALSE)
    if (length(seen$values)) names(seen$values) <- make.unique(names(seen$values))
    seen$output <- steady(readLines(paste0(stem, ".txt"), warn = FALSE))
    if (is_accelerated) {
      seen$kernels <- sum(ggmlvk::ggml_vulkan_trace()$kind == "kernel")
      ggmlvk::ggml_vulkan_remove_layer("trace")
    }
    saveRDS(seen, paste0(stem, ".rds"), compress = FALSE)
    rm(list = ls(globalenv(), all.names = TRUE), envir = globalenv())
    for (name in setdiff(search(), before$search)) detach(name, character.only = TRUE, force = TRUE)
    options(before$options)
  }

  given <- commandArgs(trailingOnly = TRUE)
  mode <- given[1L]
  package <- given[2L]
  # Rounding can change a column's width, which must not change where a table is broken.
  options(width = 10000L, ggmlvk.device = "gpu")
  if (mode %in% c("line", "resident")) {
    ggmlvk::ggml_accelerate(resident = mode == "resident", packages = package)
  }
  suppressMessages(eval(call("library", package), globalenv()))
  setwd(tempdir())
  for (file in given[-(1:3)]) {
    message("Running ", basename(file))
    record(file, given[3L], mode != "plain")
  }
})
