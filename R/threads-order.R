# Sorting, ranks, and the statistics that stand on them.

#' @include ops-declare.R
NULL

declare_threaded(
  "base::order", c("...", "na.last", "decreasing", "method"), glance = NULL,
  left_to_r = c("more than 8 keys", "a `decreasing` for each key", "`method = \"shell\"`")
)

declare_threaded(
  "base::sort", c("x", "decreasing", "na.last", "method"), default = "sort.default",
  left_to_r = c("`partial` or `index.return`", "the methods `\"shell\"` and `\"quick\"`")
)

declare_threaded(
  "base::rank", c("x", "na.last", "ties.method"), left_to_r = "`ties.method = \"random\"`"
)

declare_threaded(
  "stats::median", c("x", "na.rm"), default = "median.default", left_to_r = "logical values",
  proof = function() {
    vectors <- list(uneven_values(8), c(1 + 2^-52, 2^-64), c(3L, 1L, 2L), c(1L, NA))
    lapply(vectors, function(x) list(x = x))
  }
)

declare_threaded(
  "stats::mad", c("x", "center", "constant", "na.rm", "low", "high"), left_to_r = "logical values",
  proof = function() {
    list(list(x = uneven_values(8)), list(x = c(5L, NA, 1L, 2L, 9L), na.rm = TRUE, high = TRUE))
  }
)

declare_threaded(
  "stats::p.adjust", c("p", "method", "n"), left_to_r = "the methods `\"hommel\"` and `\"none\"`",
  proof = function() {
    p <- c(a = NA, abs(uneven_values(40)) / 100)
    methods <- c("holm", "hochberg", "bonferroni", "BH", "BY")
    lapply(methods, function(how) list(p = p, method = how))
  }
)

# Runs a job that may have quantile()'s arguments, and gives it the `.names` of the quantiles.
start_quantiles <- function(job) {
  given <- mget(intersect(c("probs", "names", "digits"), names(job)), job)
  # R's own code checks those, and has a warning or an error for any that is wrong.
  of_one <- tryCatch(do.call(stats::quantile, c(0, given)), condition = identity)
  if (!is.numeric(of_one)) {
    return(declined("base R has an error for these arguments", is_fault = TRUE))
  }
  start_on_threads(
    job, .names = names(of_one),
    .keeps_integers = is.integer(stats::quantile(0L, 0, names = FALSE, type = 1L)),
    .is_fuzz_relative = "fuzz" %in% names(formals(r_function(operations$quantile, worker = TRUE)))
  )
}

declare_threaded(
  "stats::quantile", c("x", "probs", "na.rm", "names", "type", "digits"),
  left_to_r = "logical values, or a missing value in `probs`",
  default = "quantile.default", run = function(job) start_quantiles(job),
  marks = function(job) if (length(job$.names)) list(names = job$.names),
  proof = function() {
    # Many of these levels fall a rounding away from a value.
    levels <- list(probs = c(seq(0, 1, 0.01), 0.005 + 0:99 / 100, 1 / 3), names = FALSE)
    c(
      lapply(1:9, function(type) c(list(x = uneven_values(100), type = type), levels)),
      lapply(c(1, 2, 6, 7), function(type) list(x = c(7L, 1:6), probs = 0.5, type = type))
    )
  }
)
