# Random numbers. A proof draws from the seed as it stands, and puts that back.

#' @include ops-declare.R
NULL

# `parameters` are the names of those after `n`, and `...` has the arguments for each call of the
# proof but `n`.
declare_sampler <- function(name, parameters, ..., left_to_r = NULL) {
  calls <- list(...)
  proof <- function() lapply(calls, c, n = 2000)
  if ("ncp" %in% parameters) left_to_r <- "a call with `ncp`"
  declare_threaded(
    name, c("n", parameters), is_quick = TRUE, proof = proof, left_to_r = left_to_r, glance = NULL
  )
}

declare_sampler("stats::runif", c("min", "max"), list(), list(min = c(-0.3, 2), max = c(2, 9.7, 5)))
declare_sampler("stats::rnorm", c("mean", "sd"), list(), list(mean = c(0.3, -7), sd = c(1.7, 0, 9)))
declare_sampler("stats::rlnorm", c("meanlog", "sdlog"), list(meanlog = c(0.3, -7), sdlog = 1.7))
declare_sampler("stats::rexp", "rate", list(), list(rate = c(0.3, 7)))
declare_sampler(
  "stats::rgamma", c("shape", "rate", "scale"), list(shape = c(0.03, 0.7), scale = 1.3),
  list(shape = c(1, 2.2, 7, 50), rate = c(0.3, 1, 7))
)
declare_sampler("stats::rchisq", c("df", "ncp"), list(df = c(1, 2, 5, 30.5)))
declare_sampler("stats::rt", c("df", "ncp"), list(df = c(1, 2, 5, 30.5)))
declare_sampler(
  "stats::rbeta", c("shape1", "shape2", "ncp"),
  list(shape1 = c(0.01, 0.5, 1, 2.3, 70), shape2 = c(0.5, 1, 2.3, 9))
)
declare_sampler(
  "stats::rbinom", c("size", "prob"), list(size = 2, prob = 0.3),
  list(size = c(1, 0, 17, 59), prob = c(0.5, 0, 0.93, 1, 0.07)), list(size = 1e9, prob = 2e-8),
  left_to_r = "a mean of 30 or more for the rarer outcome"
)
declare_sampler(
  "stats::rpois", "lambda", list(lambda = 3), list(lambda = c(0.01, 0, 1, 9.99)),
  list(lambda = c(10, 13.7, 2, 80, 1e6))
)

# `first` is the name of the first argument, which has each of the values `among` in the proof.
declare_sample <- function(name, first, among) {
  arguments <- function(value) c(`names<-`(list(value), first), size = 300, replace = TRUE)
  proof <- function() lapply(among, arguments)
  declare_threaded(
    name, c(first, "size", "replace", "prob"), glance = NULL, is_quick = TRUE, proof = proof,
    left_to_r = c("sampling without replacement", "a call with `prob`")
  )
}

declare_sample("base::sample.int", "n", c(1, 6, 2^16, 2^16 + 1, 2^31 - 1))
declare_sample("base::sample", "x", list(6, 1e5, c(a = 0.5, b = 2, c = 3)))
