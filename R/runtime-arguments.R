# Checks of the arguments that many functions share.

is_count <- function(x, least = 0) {
  is.numeric(x) && !anyNA(x) && all(x >= least & x <= .Machine$integer.max & x == trunc(x))
}

check_count <- function(x, arg, least = 1) {
  if (length(x) != 1L || !is_count(x, least)) {
    abort("input", "`", arg, "` must be one whole number, at least ", least, ".")
  }
  as.integer(x)
}

is_flag <- function(x) isTRUE(x) || isFALSE(x)

check_flag <- function(x, arg) {
  if (!is_flag(x)) {
    abort("input", "`", arg, "` must be TRUE or FALSE.")
  }
  isTRUE(x)
}

# As match.arg(): the whole set of choices means the first.
check_choice <- function(x, arg, choices) {
  if (identical(x, choices)) {
    return(choices[1L])
  }
  chosen <- if (is.character(x) && length(x) == 1L) pmatch(x, choices) else NA
  if (is.na(chosen)) {
    abort("input", "`", arg, "` must be one of ", paste0('"', choices, '"', collapse = ", "), ".")
  }
  choices[chosen]
}

precisions <- c("f64", "f32", "f16")

check_prec <- function(prec) {
  if (identical(prec, "f64")) prec else check_choice(prec, "prec", precisions)
}
