# Finds how two records of an example differ, beyond what rounding explains.

# An optimiser stops within about this of its answer, wherever rounding has led it.
relative <- 1e-5
# What should be 0 is noise of at most this size, or this share of the largest value beside it.
noise <- 1e-9

is_near <- function(a, b, slack = 0) {
  both <- is.finite(a) & is.finite(b)
  same <- is.na(a) & is.na(b) & is.nan(a) == is.nan(b) | !is.na(a) & !is.na(b) & a == b
  same | both & abs(a - b) <= relative * abs(a) + noise + slack
}

shape_of <- function(x) {
  extents <- if (is.null(dim(x))) length(x) else dim(x)
  if (is.null(x)) "missing" else paste(typeof(x), paste(extents, collapse = " x "))
}

# A line about how the plain vector `a` and the accelerated `b` differ, or NULL.
vector_difference <- function(a, b) {
  if (shape_of(a) != shape_of(b)) {
    return(paste(shape_of(a), "became", shape_of(b)))
  }
  near <- function(a, b) is_near(a, b, 100 * noise * max(0, abs(a[is.finite(a)])))
  is_inexact <- is.double(a) || is.complex(a)
  wrong <- which(!if (is_inexact) near(a, b) else (a == b) %in% TRUE | is.na(a) & is.na(b))
  if (is.character(a)) {
    wrong <- Filter(function(at) !is.null(text_difference(a[at], b[at])), wrong)
  }
  if (length(wrong)) {
    first <- wrong[1L]
    sprintf(
      "%d of %d cells differ%s; [%d] %s became %s", length(wrong), length(a),
      if (is_inexact && all(near(abs(a), abs(b)))) ", in sign alone" else "", first,
      format(a[first], digits = 10L), format(b[first], digits = 10L)
    )
  }
}

value_differences <- function(a, b) {
  found <- unlist(lapply(union(names(a), names(b)), function(at) {
    if (!identical(a[[at]], b[[at]])) sprintf("%s: %s", at, vector_difference(a[[at]], b[[at]]))
  }))
  c(utils::head(found, 5L), if (length(found) > 5L) sprintf("and %d more", length(found) - 5L))
}

number <- "-?([0-9]+[.]?[0-9]*|[.][0-9]+)(e[-+]?[0-9]+)?"

# The size of the last digit of each printed number. A whole number is taken to be exact.
last_digit <- function(text) {
  exponent <- as.numeric(ifelse(grepl("e", text), sub(".*e", "", text), "0"))
  decimals <- nchar(sub("^[^.]*[.]?", "", sub("e.*", "", text)))
  ifelse(grepl("[.e]", text), 10^(exponent - decimals), 0)
}

# Whether two lines have the same words, and numbers that may be roundings of the same values.
is_same_line <- function(a, b) {
  if (anyNA(c(a, b))) {
    return(FALSE)
  }
  lines <- iconv(c(a, b), "UTF-8", "ASCII", sub = "byte")
  words <- gsub("[[:space:]]", "", gsub(number, "#", lines))
  printed <- regmatches(lines, gregexpr(number, lines))
  if (words[1L] != words[2L] || length(printed[[1L]]) != length(printed[[2L]])) {
    return(FALSE)
  }
  slack <- (last_digit(printed[[1L]]) + last_digit(printed[[2L]])) / 2
  all(is_near(as.numeric(printed[[1L]]), as.numeric(printed[[2L]]), slack))
}

# The first line in which the texts differ, or NULL.
text_difference <- function(a, b) {
  a <- as.character(a)
  b <- as.character(b)
  show <- function(x) if (is.na(x)) "(nothing)" else substr(gsub("\\s+", " ", x), 1L, 200L)
  for (at in seq_len(max(length(a), length(b)))) {
    if (!identical(a[at], b[at]) && !is_same_line(a[at], b[at])) {
      return(c(
        sprintf("line %d (%d lines became %d)", at, length(a), length(b)),
        paste("plain:      ", show(a[at])), paste("accelerated:", show(b[at]))
      ))
    }
  }
}

# For each part of the records that differs, the lines that say how.
differences <- function(plain, accelerated) {
  texts <- c(error = "error", warnings = "warnings", messages = "messages", output = "output")
  found <- c(
    lapply(texts, function(part) text_difference(plain[[part]], accelerated[[part]])),
    list(
      values = value_differences(plain$values, accelerated$values),
      seed = if (!identical(plain$seed, accelerated$seed)) "other random numbers were drawn",
      device = if (!isTRUE(accelerated$kernels > 0)) "no kernel ran on a device"
    )
  )
  # All else follows from an error.
  if (length(found$error)) found["error"] else Filter(length, found)
}
