# What ggml_vulkan_selftest() compares with base R.

#' @include ops-declare.R
NULL

# Matrices of awkward sizes, whose cells `prec` holds exactly.
selftest_data <- function(prec, large) {
  edges <- c(0, 1, -1, 0.5, -0.5, 2.5, 49, -7, Inf, -Inf, NaN, NA)
  u <- noise(150L, 150L, 1L) / 24
  u[lower.tri(u)] <- 0
  data <- list(
    x = noise(131L, 67L, 2L), y = noise(67L, 129L, 3L), v = noise(67L, 1L, 4L),
    deep = noise(3001L, 5L, 5L), big = noise(large, large, 6L),
    a = matrix(c(rep(edges, each = 12L), 20 * noise(356L, 1L, 7L)), 100L),
    b = matrix(c(rep(edges, 12L), 3 * noise(356L, 1L, 8L)), 100L),
    gaps = replace(noise(70L, 9L, 9L), c(3L, 80L), NA),
    u = u + diag(150L), spd = crossprod(u + diag(150L)), shuffled = (u + diag(150L))[150:1, ],
    rhs = noise(150L, 5L, 10L)
  )
  lapply(data, function(x) array(checked(.Call(wrap__round_to, x, prec, TRUE)), dim(x)))
}

# The names in these calls are those of selftest_data().
# nolint start: object_usage_linter.
selftest_methods <- list(
  copies = checks_of(x[131:1, c(5, 2)], cbind(a, b)),
  elementwise = c(
    checks_of(a + b, a - b, a * b, a / b, sqrt(a), floor(a), round(a), ifelse(a < b, a, b)),
    checks_of(exp(b), log(a), roundoffs = 8, by_cell = TRUE)
  ),
  reductions = c(
    checks_of(colSums(x), rowMeans(gaps, na.rm = TRUE), sum(deep^2), roundoffs = 8),
    checks_of(range(a, finite = TRUE), max(x), which(a > b))
  )
)

# Half precision computes as single does, so it skips these, and all but two of each family.
selftest_functions <- c(
  checks_of(a %/% b, ceiling(a), trunc(a)),
  checks_of(
    a %% b, expm1(b), log1p(a), log10(a), sin(a), cos(a), tan(a), asin(x), acos(x), atan(a),
    sinh(b), cosh(b), tanh(b), asinh(a), acosh(a), atanh(x), abs(a)^b,
    roundoffs = 16, by_cell = TRUE
  ),
  # R's own values are no better than this.
  checks_of(gamma(b), lgamma(a), digamma(a), roundoffs = 4096, by_cell = TRUE, floor = 1)
)

selftest_units <- checks_of(product(x, y), product(t(deep), deep), roundoffs = 64, resident = FALSE)
# nolint end

# The checks by family: those of the operations' declarations, and then those of the other methods.
selftest_checks <- function() {
  all <- c(do.call(c, unname(lapply(declared(), `[[`, "checks"))), selftest_methods)
  families <- c("copies", "products", "elementwise", "reductions", "distances", "solvers")
  lapply(split(unname(all), factor(names(all), families)), do.call, what = c)
}

# The `checks` of each `family` in each `prec` that a device has, with their `data`.
selftest_groups <- function(info) {
  # A card's products change their kernel above 512 rows and columns.
  large <- if (info$kind == "software") 91L else 1031L
  groups <- lapply(precisions[c(TRUE, TRUE, info$fp16)], function(prec) {
    checks <- if (prec != "f64" || info$fp64) selftest_checks()
    if (prec != "f64") {
      checks <- lapply(checks, Filter, f = function(check) is.null(check$only_in_doubles))
    }
    if (length(checks) && prec != "f16") {
      checks$elementwise <- c(checks$elementwise, selftest_functions)
    } else {
      checks <- lapply(checks, utils::head, 2L)
    }
    if (prec == "f64" || info$coopmat_support) {
      checks[["matrix units"]] <- selftest_units
    }
    data <- selftest_data(prec, large)
    Map(function(family, checks) list(family = family, prec = prec, checks = checks, data = data),
        names(checks), checks, USE.NAMES = FALSE)
  })
  unlist(groups, recursive = FALSE)
}

# Numbers between -1 and 1 that depend on `seed` alone, and leave R's generator alone.
noise <- function(rows, cols, seed) {
  matrix(checked(.Call(wrap__noise, as.double(rows) * cols, seed)), rows, cols)
}
