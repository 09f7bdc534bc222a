samplers <- alist(
  runif(n), runif(n, -2, c(3.3, -2, 1e300)), rnorm(n), rnorm(n, c(a = 1.1, b = -5), c(0.3, 0, 7)),
  rexp(n), rexp(n, 1:7 / 3), rbinom(n, 2, 0.3), rbinom(n, 1, p), rbinom(n, 0:59, 0.5),
  rbinom(n, 1e9, c(1e-8, 1 - 1e-8, 0, 1)), rpois(n, 3), rpois(n, c(0, 9.999, p)), rpois(n, 1:9),
  sample(6, n, TRUE), sample(n, replace = TRUE), sample.int(65537, n, TRUE),
  sample.int(.Machine$integer.max, n, TRUE), sample.int(1, n, TRUE), sample(letters, n, TRUE),
  sample(c(a = 1.5, b = NA), n, replace = TRUE, prob = NULL), rpois(n, 10), rpois(n, 1e9),
  rpois(n, c(p, 25)), rpois(n, 40 * p), rlnorm(n), rlnorm(n, 1:3, p), rgamma(n, 0.4, 2),
  rgamma(n, 1), rgamma(n, 30 * p, scale = 1:3), rchisq(n, 5), rchisq(n, 1:30), rt(n, 5),
  rt(n, 3 * p + 0.5), rbeta(n, 2, 5), rbeta(n, 0.5, 0.5), rbeta(n, 3 * p, c(0.001, 1, 2, 50))
)

test_that("draws and the seed that they leave are R's, at any place in the generator's state", {
  local_threaded()
  set.seed(1)
  for (n in c(256, 312, 624, 1001, 70001)) {
    expect_same_bits(samplers, script_env(n = n, p = runif(333)))
  }
  expect_same_bits(alist(rnorm(1:300), rnorm(300.9), runif(300L, 1L, 5L), rnorm(300, TRUE)))
})

test_that("draws do not depend on the number of threads", {
  local_threaded()
  set.seed(2)
  for (threads in c(1, 3)) {
    withr::local_options(ggmlvk.threads = threads)
    some <- samplers[c(2, 4, 6, 8, 12, 14, 16, 21, 23, 26, 27, 32, 34)]
    expect_same_bits(some, script_env(n = 150001, p = runif(333)))
  }
})

test_that("the generator's rarest words give R's draws", {
  local_threaded()
  set.seed(3)
  # The states of the words 0, 1, 2^31, 2^20, 2^32 - 1 and 2^31 + 1.
  rare <- c(0L, 270681289L, -2146426364L, -1996283296L, 316513203L, -1875745075L)
  seed <- replace(.Random.seed, 2:122, c(1L, sample(rare, 120, TRUE)))
  # For the largest word, R starts a draw from a binomial of size 1e9 again.
  list2env(list(.Random.seed = seed), globalenv())
  expect_same_bits(samplers[10L], script_env(n = 300), route = NULL)
  for (call in samplers[-10L]) {
    list2env(list(.Random.seed = seed), globalenv())
    expect_same_bits(list(call), script_env(n = 300, p = 1:9 / 10))
  }
})

test_that("other generators and parameters are left to R, with its warnings and errors", {
  local_threaded()
  set.seed(4)
  expect_same_bits(route = "cpu", alist(
    rpois(300, 3e9), rpois(40000, c(rep(1, 39999), NA)), rbinom(300, 60, 0.5), rgamma(300, 0:1),
    rgamma(300, 2, 2, 0.5), rgamma(300, 2, 2, 2), rgamma(300, 2, 0), rgamma(300), rchisq(300, 2, 1),
    rt(300, Inf), rt(300, 3 + runif(1), runif(1)), rbeta(300, 0, 1), rbeta(300, 2, 3, 1),
    rlnorm(300, 0, -1), rchisq(300, -1), rbinom(300, 2.5, 0.5),
    rnorm(300, c(0, NA)), rnorm(300, 0, -1), rnorm(300, Inf), runif(300, 1, 0), rexp(300, c(1, 0)),
    rexp(300, Inf), rbinom(300, 2, c(0.5, 1.5)), sample(300), sample(5, 300, TRUE, 1:5), rnorm(255),
    sample(5.5, 300, TRUE), sample.int(2^31, 300, TRUE), sample(5, 300), rnorm(300, numeric()),
    rnorm(-1), rnorm(NA), rnorm("300"), rnorm(300, "a"), rpois(300), rnorm(), rnorm(0),
    sample(numeric(), 300, TRUE), sample(factor(1:3), 300, TRUE), sample(0.5, 300, TRUE),
    sample.int(5, 300, TRUE, useHash = TRUE), sample(list(1, 2), 300, TRUE), sample(5, 300, NA)
  ))
  kinds <- RNGkind()
  withr::defer(RNGkind(kinds[1], kinds[2], kinds[3]))
  suppressWarnings(set.seed(5, normal.kind = "Kinderman-Ramage", sample.kind = "Rounding"))
  others <- alist(rnorm(300), sample(6, 300, TRUE), rpois(300, c(1, 20)), rgamma(300, 2))
  expect_same_bits(others, route = "cpu")
  expect_same_bits(alist(runif(300), rexp(300), rbeta(300, 2, 3)))
  set.seed(6, "L'Ecuyer-CMRG")
  expect_same_bits(alist(runif(300), rpois(300, 1)), route = "cpu")
})

test_that("a seed that the script has kept is not changed, and a missing one is made", {
  local_threaded()
  set.seed(7)
  draw <- function() script_outcome(quote(runif(300)), script_env())
  draw()
  kept <- globalenv()$.Random.seed
  copy <- kept + 0L
  draw()
  expect_identical(kept, copy)
  rm(".Random.seed", envir = globalenv())
  expect_identical(draw()$report$route, "threads")
  expect_length(globalenv()$.Random.seed, 626L)
})

test_that("arguments that draw are evaluated in R's order", {
  local_threaded()
  set.seed(8)
  expect_same_bits(alist(
    rnorm(300 + rpois(1, 3), runif(400), rexp(500)), sample(runif(300), 300 + rpois(1, 3), TRUE)
  ))
})

test_that("compiled code that calls back into R goes on from the draws made there", {
  local_threaded()
  set.seed(9)
  # Simulated annealing holds the generator's state while it calls the function.
  expect_same_bits(route = NULL, alist(
    optim(0, function(x) x^2 + mean(rnorm(300)), method = "SANN", control = list(maxit = 20))$par
  ))
})

test_that("a loop of short draws moves to the threads, and gives R's throughout", {
  local_threaded(device = "auto")
  set.seed(10)
  draws <- quote(vapply(1:3000, function(i) sum(rpois(300, i %% 12), rexp(2), rnorm(300)), 0))
  expect_same_bits(list(draws))
})

test_that("a long loop of single draws gives R's throughout", {
  local_threaded(device = NULL)
  withr::local_options(ggmlvk.strict = TRUE)
  set.seed(14)
  draws <- list(quote(vapply(1:25000, function(i) rexp(1, i) + rbinom(1, 200, 0.5), 0)))
  expect_same_bits(draws, route = NULL)
})

test_that("a sampler that fails its proof is left to R", {
  local_threaded()
  set.seed(11)
  other <- operations$rnorm
  other$proof <- function() list(list(n = 300))
  expect_true(passes_proof(other))
  # This stands for an R that draws in another way.
  other$default <- "runif"
  expect_false(passes_proof(other))
  withr::defer(.Call(wrap__set_proven, "rnorm", NULL))
  .Call(wrap__set_proven, "rnorm", FALSE)
  expect_same_bits(alist(rnorm(300)), route = "cpu")
  expect_match(script_outcome(quote(rnorm(300)), script_env())$report$reason, "this build of R")
})
