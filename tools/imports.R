# Fails if files in R/ or in the bindings use each other in a circle, or if a module of the core
# uses a higher one.

# From the highest to the lowest. Other modules are small helpers, which use none of these.
core_layers <- c(
  "api", "host", "route", "stats", "lapack", "blas", "dense", "matrix", "kernels", "runtime",
  "vulkan", "plan"
)

# The members of `uses`, a list of what each one uses, that are left when those that use nothing or
# that nothing uses have been taken away, again and again.
in_circles <- function(uses) {
  repeat {
    uses <- lapply(uses, intersect, names(uses))
    kept <- lengths(uses) > 0L & names(uses) %in% unlist(uses)
    if (all(kept)) {
      return(uses)
    }
    uses <- uses[kept]
  }
}

r_uses <- function(files) {
  code <- lapply(stats::setNames(nm = files), parse)
  is_definition <- function(x) identical(x[[1L]], quote(`<-`)) && is.name(x[[2L]])
  defined <- lapply(code, function(code) {
    vapply(Filter(is_definition, Filter(is.call, code)), function(x) as.character(x[[2L]]), "")
  })
  Map(function(file, code) {
    whole <- as.function(list(as.call(c(quote(`{`), as.list(code)))))
    used <- codetools::findGlobals(whole)
    setdiff(names(Filter(function(names) any(names %in% used), defined)), file)
  }, files, code)
}

# The lines of a Rust file, up to its tests, that are not comments.
rust_code <- function(file) {
  lines <- readLines(file)
  tests <- c(grep("^mod tests \\{", lines), length(lines) + 1L)[1L]
  grep("^ *//", lines[seq_len(tests - 1L)], value = TRUE, invert = TRUE)
}

upward_uses <- function(root) {
  files <- list.files(root, "[.]rs$", recursive = TRUE)
  files <- grep("(^|/)(lib|testing|tests)[.]rs$", files, value = TRUE, invert = TRUE)
  unlist(lapply(files, function(file) {
    level <- match(sub("[/.].*", "", file), core_layers, nomatch = length(core_layers) + 1L)
    is_used <- function(layer) any(grepl(paste0("crate::", layer, "\\b"), code))
    code <- rust_code(file.path(root, file))
    sprintf("%s uses %s", file, Filter(is_used, core_layers[seq_len(level - 1L)]))
  }))
}

# The modules that each module of a crate names. A folder counts as one module.
module_uses <- function(root) {
  files <- setdiff(list.files(root, "[.]rs$", recursive = TRUE), "lib.rs")
  by_module <- split(file.path(root, files), sub("[/.].*", "", files))
  Map(function(module, files) {
    code <- paste(unlist(lapply(files, rust_code)), collapse = " ")
    paths <- unlist(regmatches(code, gregexpr("crate::(\\w+|\\{[^;]*)", code)))
    # In `crate::{a, b::{c, d}}`, the modules are a and b.
    heads <- gsub("::(\\{[^}]*\\}|\\w+)", "", sub("^crate::", "", paths))
    setdiff(intersect(unlist(strsplit(heads, "\\W+")), names(by_module)), module)
  }, names(by_module), by_module)
}

circles <- c(
  in_circles(r_uses(list.files("R", full.names = TRUE))),
  in_circles(module_uses("src/rust/bindings/src"))
)
problems <- c(
  sprintf("%s uses %s", names(circles), vapply(circles, toString, "")),
  upward_uses("src/rust/core/src")
)
writeLines(c(problems, sprintf("imports: %d problems", length(problems))))
quit(status = as.integer(length(problems) > 0L))
