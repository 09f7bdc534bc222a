# Prepares the GLSL of a user's kernel, and explains its compile errors.

# Matches what holds no code, so that a pattern after it passes over comments and strings.
not_code <- '(?s)(?://[^\\n]*|/\\*.*?\\*/|"(?:[^"\\\\]|\\\\.)*")'

# `text` after `edit` has been applied to the matches of `pattern` in its code.
edit_code <- function(text, pattern, edit) {
  found <- gregexpr(paste0(not_code, "(*SKIP)(*FAIL)|", pattern), text, perl = TRUE)
  regmatches(text, found) <- lapply(regmatches(text, found), function(x) vapply(x, edit, ""))
  text
}

bracketed <- paste0("(\\((?:", not_code, "|[^()]|(?1))*+\\))")
printf_call <- paste0("\\bdebugPrintfEXT\\s*", bracketed)

without_printf <- function(code) edit_code(code, printf_call, function(call) "(0)")

# See m_printable() in names.glsl.
with_printable_arguments <- function(code) {
  argument <- paste0(",(?:", not_code, "|", bracketed, "|[^,()])++")
  edit_code(code, printf_call, function(call) {
    if (grepl("%[0-9.]*l", call)) {
      return(call)
    }
    edit_code(call, argument, function(text) paste0(", m_printable(", substring(text, 2L), ")"))
  })
}

# GLSL reads 0.1 as a float, which would make `0.1 * i` single precision.
with_double_literals <- function(code) {
  number <- "(?<![\\w.])((?:\\d+\\.\\d*|\\.\\d+)(?:[eE][-+]?\\d+)?|\\d+[eE][-+]?\\d+)(?![\\w.])"
  edit_code(code, number, function(literal) paste0(literal, "LF"))
}

# The formula that the native code takes, once it is known to compile.
compile_kernel <- function(code, args, prec) {
  as_formula <- function(code, args) {
    list(code = with_printable_arguments(code), quiet = without_printf(code), names = names(args))
  }
  check <- function(code, args) {
    .Call(wrap__check_kernel, as_formula(code, args), args == "matrix", prec)
  }
  use_user_cache()
  for (version in unique(c(if (prec == "f64") with_double_literals(code), code))) {
    reply <- check(version, args)
    if (!failed(reply)) {
      return(as_formula(version, args))
    }
  }
  if (reply$kind != "kernel") checked(reply)
  for (name in names(args)) {
    if (failed(check("return 0;", structure("scalar", names = name)))) refuse_kernel_name(name)
  }
  abort("kernel", "The kernel does not compile.\n", explain_compile_log(reply$message, code))
}

# Each of the compiler's errors, above the user's line.
explain_compile_log <- function(log, code) {
  entries <- strsplit(log, "\n", fixed = TRUE)[[1L]]
  entry <- "^ERROR: [0-9]+:([0-9]+): *(?:'' *: *)?(.*?) *$"
  found <- regmatches(entries, regexec(entry, entries, perl = TRUE))
  found <- Filter(function(parts) length(parts) && parts[3L] != "compilation terminated", found)
  if (!length(found)) {
    return(log)
  }
  lines <- strsplit(paste0(code, "\n"), "\n", fixed = TRUE)[[1L]]
  explained <- vapply(found, function(parts) {
    at <- max(1L, min(as.integer(parts[2L]), length(lines)))
    paste0("line ", at, ": ", parts[3L], "\n  ", at, " | ", lines[at])
  }, "")
  paste(unique(explained), collapse = "\n")
}

refuse_kernel_name <- function(name) {
  abort(
    "input", "`args` cannot have the name \"", name, "\".\n",
    "Use distinct names of letters, digits and _ that are not i, j, real or reserved in GLSL."
  )
}
