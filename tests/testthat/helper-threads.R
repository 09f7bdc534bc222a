# Turns acceleration on until the calling test ends. It needs no device, and by default sends every
# call of 256 values or more to the host's threads.
local_threaded <- function(..., device = "gpu", env = parent.frame()) {
  withr::local_options(ggmlvk.device = device, .local_envir = env)
  withr::local_preserve_seed(env)
  ggml_accelerate(...)
  withr::defer(ggml_accelerate(FALSE), envir = env)
}

# Each of the `calls` gives base R's very bits, conditions and seed, by this `route` unless that is
# NULL.
expect_same_bits <- function(calls, env = script_env(), route = "threads") {
  force(env)
  for (call in calls) {
    ggml_matmul(1, 1, device = "cpu")
    before <- globalenv()$.Random.seed
    found <- c(script_outcome(call, env), list(seed = globalenv()$.Random.seed))
    list2env(list(.Random.seed = before), globalenv())
    expected <- c(outcome_in_base_r(call, env), list(seed = globalenv()$.Random.seed))
    is_same <- function(part) {
      identical(found[[part]], expected[[part]], num.eq = FALSE, attrib.as.set = FALSE)
    }
    differing <- Filter(Negate(is_same), c("value", "conditions", "seed"))
    label <- strtrim(deparse1(call), 200L)
    testthat::expect_identical(differing, character(), label = paste("What differs in", label))
    if (!is.null(route)) testthat::expect_identical(found$report$route, route, label = label)
  }
}

# The `call` for each combination of the values in `...`, as further arguments.
with_each <- function(call, ...) {
  choices <- list(...)
  rows <- expand.grid(lapply(choices, seq_along))
  lapply(seq_len(nrow(rows)), function(n) {
    as.call(c(as.list(call), Map(`[[`, choices, rows[n, ])))
  })
}

# `n` numbers with ties, both zeros, infinities, a wide range and, if wanted, `gaps`.
awkward_values <- function(n, gaps = TRUE) {
  x <- stats::rnorm(n) * 10^base::sample(c(0, 0, 0, -300, 300, 9), n, TRUE)
  odd <- c(0, -0, Inf, -Inf, 1, 1 + 2^-52, x[1:3], if (gaps) c(NA, NaN))
  replace(x, base::sample(n, n %/% 3), base::sample(odd, n %/% 3, TRUE))
}
