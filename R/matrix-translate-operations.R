# The operations that a program is made of, and the R calls that stand for them.

# `glsl` names a function in kernels/math/. `host` does the same in R, and so also decides the
# result's type, which differs between versions of R.
cell_operation <- function(glsl, host) list(glsl = paste0("r_", glsl), host = host)

base_operations <- function(glsl) {
  names(glsl) <- ifelse(nzchar(names(glsl)), names(glsl), glsl)
  Map(cell_operation, glsl, mget(names(glsl), baseenv()))
}

unary_operations <- base_operations(c(
  "abs", "sign", "sqrt", "floor", "ceiling", "trunc", "exp", "expm1", "log", "log2", "log10",
  "log1p", "sin", "cos", "tan", "sinpi", "cospi", "tanpi", "asin", "acos", "atan", "sinh", "cosh",
  "tanh", "asinh", "acosh", "atanh", "gamma", "lgamma", "digamma", "trigamma", "identity",
  "!" = "not", is.na = "is_na", is.nan = "is_nan", is.finite = "is_finite",
  is.infinite = "is_infinite", as.double = "identity", as.numeric = "identity",
  as.integer = "as_integer", as.logical = "as_logical"
))

binary_operations <- base_operations(c(
  "+" = "add", "-" = "subtract", "*" = "multiply", "/" = "divide", "^" = "pow", "%%" = "modulo",
  "%/%" = "quotient", "==" = "equal", "!=" = "unequal", "<" = "less", "<=" = "less_equal",
  ">" = "greater", ">=" = "greater_equal", "&" = "and", "|" = "or", "xor", "round", "signif",
  "atan2", "pmax", "pmin"
))

# Unlike ifelse(), its length and type do not depend on `test`.
choose_cells <- function(test, yes, no) {
  type <- typeof(c(yes[0L], no[0L]))
  chosen <- base::ifelse(rep_len(test, max(length(test), length(yes), length(no))), yes, no)
  as.vector(chosen, type)
}

# The z whose lower tail is that of `q`. With no spread, a distribution is all at its mean.
normal_score <- function(q, mean, sd) {
  z <- (q - mean) / sd
  edge <- which(!is.finite(z))
  z[edge] <- stats::qnorm(suppressWarnings(stats::pnorm(q, mean, sd))[edge])
  replace(z, which(rep_len(sd < 0, length(z))), NaN)
}

cell_operations <- c(unary_operations, binary_operations, list(
  negate = cell_operation("negate", function(x) -x),
  affirm = cell_operation("identity", function(x) +x),
  square = cell_operation("square", function(x) x^2),
  rint = cell_operation("rint", function(x) round(x)),
  log_base = cell_operation("log_base", function(x, base) log(x, base)),
  ifelse = cell_operation("ifelse", choose_cells),
  pmax_present = cell_operation("pmax_present", function(x, y) base::pmax(x, y, na.rm = TRUE)),
  pmin_present = cell_operation("pmin_present", function(x, y) base::pmin(x, y, na.rm = TRUE)),
  standardise = cell_operation("standardise", function(q, location, scale) {
    (q - location) / replace(scale, which(scale <= 0), NaN)
  }),
  logistic = cell_operation("logistic", function(x) stats::plogis(x)),
  log_logistic = cell_operation("log_logistic", function(x) stats::plogis(x, log.p = TRUE)),
  normal_score = cell_operation("normal_score", normal_score),
  normal = cell_operation("normal", function(z) stats::pnorm(z)),
  log_normal = cell_operation("log_normal", function(z) stats::pnorm(z, log.p = TRUE)),
  dnorm = cell_operation("normal_density", function(x, mean, sd) stats::dnorm(x, mean, sd)),
  log_dnorm = cell_operation("log_normal_density", function(x, mean, sd) {
    stats::dnorm(x, mean, sd, log = TRUE)
  })
))

# R warns when one of these makes NaN of numbers, or NA of integers. kernels/math/bounds.rs has the
# arguments for which they cannot, and must have a line for each of them.
partial_operations <- c(
  "sqrt", "log", "log2", "log10", "log1p", "log_base", "sin", "cos", "tan", "sinpi", "cospi",
  "tanpi", "asin", "acos", "acosh", "atanh", "gamma", "digamma", "standardise", "normal_score",
  "dnorm", "log_dnorm"
)
overflowing_operations <- c("+", "-", "*")

# R may warn that it has lost accuracy in the cells that these functions of kernels/math/ pick out.
doubtful_operations <- c(
  "%%" = "m_doubtful_modulo", gamma = "m_doubtful_gamma", lgamma = "m_doubtful_lgamma"
)

extreme_signature <- function(name) {
  function(..., na.rm = FALSE) {
    if (...length() == 0L) stop("it has no arguments")
    operation <- if (na.rm) paste0(name, "_present") else name
    Reduce(function(x, y) call(operation, x, y), list(...))
  }
}

plogis_signature <- function(q, location = 0, scale = 1, lower.tail = TRUE, log.p = FALSE) {
  if (!missing(location) || !missing(scale)) q <- call("standardise", q, location, scale)
  call(if (log.p) "log_logistic" else "logistic", if (lower.tail) q else call("negate", q))
}

pnorm_signature <- function(q, mean = 0, sd = 1, lower.tail = TRUE, log.p = FALSE) {
  if (!missing(mean) || !missing(sd)) q <- call("normal_score", q, mean, sd)
  call(if (log.p) "log_normal" else "normal", if (lower.tail) q else call("negate", q))
}

# Each has the arguments of the R function, and returns a nest of `cell_operations`.
cell_signatures <- local({
  unary <- lapply(names(unary_operations), function(name) function(x) call(name, x))
  binary <- lapply(names(binary_operations), function(name) function(x, y) call(name, x, y))
  signatures <- structure(c(unary, binary), names = names(c(unary_operations, binary_operations)))
  special <- list(
    "+" = function(x, y) if (missing(y)) call("affirm", x) else call("+", x, y),
    "-" = function(x, y) if (missing(y)) call("negate", x) else call("-", x, y),
    "^" = function(x, y) if (identical(y, 2)) call("square", x) else call("^", x, y),
    "&&" = function(x, y) call("&", x, y),
    "||" = function(x, y) call("|", x, y),
    atan2 = function(y, x) call("atan2", y, x),
    log = function(x, base) if (missing(base)) call("log", x) else call("log_base", x, base),
    round = function(x, digits) if (missing(digits)) call("rint", x) else call("round", x, digits),
    signif = function(x, digits = 6) call("signif", x, digits),
    ifelse = function(test, yes, no) call("ifelse", test, yes, no),
    pmax = extreme_signature("pmax"),
    pmin = extreme_signature("pmin"),
    plogis = plogis_signature,
    pnorm = pnorm_signature,
    dnorm = function(x, mean = 0, sd = 1, log = FALSE) {
      call(if (log) "log_dnorm" else "dnorm", x, mean, sd)
    }
  )
  signatures[names(special)] <- special
  signatures
})
