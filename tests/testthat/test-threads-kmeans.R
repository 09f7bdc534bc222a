algorithms <- list("Hartigan-Wong", "Lloyd", "MacQueen")

# Points around some `groups` of centres, which overlap unless `spread` is small.
grouped_points <- function(rows, cols, groups = 4, spread = 1) {
  centres <- matrix(stats::rnorm(groups * cols), groups)
  centres[base::sample(groups, rows, TRUE), , drop = FALSE] + stats::rnorm(rows * cols, sd = spread)
}

test_that("each algorithm gives R's object and seed, for any shape and number of centres", {
  local_threaded()
  set.seed(1)
  for (k in c(2, 4, 5, 8, 9, 13, 16, 17, 50)) {
    cols <- base::sample(c(1, 2, 3, 5, 16, 17, 37), 1L)
    x <- grouped_points(base::sample(260:500, 1L), cols, spread = base::sample(c(0.05, 1), 1L))
    calls <- with_each(quote(kmeans(x, k, 40)), nstart = list(1, 3), algorithm = algorithms)
    expect_same_bits(calls, script_env(x = x, k = k))
  }
})

test_that("ties, duplicate rows and extreme scales are settled as in R", {
  local_threaded()
  set.seed(2)
  grid <- function(cols, levels) matrix(base::sample(levels, 300 * cols, TRUE), 300)
  awkward <- list(
    grid(1, 1:25), grid(2, 1:5), grid(5, c(TRUE, FALSE)), grid(3, c(0, -0, 0.1, 0.2, 0.3)),
    grid(2, 1:6) / 7 + 1e9, grouped_points(300, 3) * 1e-158, grouped_points(300, 3) * 1e95,
    grouped_points(300, 2, spread = 1e-14), matrix(stats::rcauchy(600)^3, 300)
  )
  calls <- c(
    with_each(quote(kmeans(x, 20, 30)), algorithm = algorithms),
    alist(kmeans(x, 2, nstart = 5), kmeans(x, 20, 30, 2))
  )
  for (x in awkward) expect_same_bits(calls, script_env(x = x))
})

test_that("data frames, vectors, names and given centres are taken as R takes them", {
  local_threaded()
  set.seed(3)
  x <- grouped_points(300, 3)
  named <- `dimnames<-`(x, list(rows = paste0("r", 1:300), columns = letters[1:3]))
  frame <- data.frame(a = x[, 1], b = 1:300, c = x[, 3] > 0)
  expect_same_bits(env = script_env(x = x, named = named, frame = frame), alist(
    kmeans(named, 3), kmeans(base::scale(named), 4L, nstart = 2L), kmeans(frame, 3, nstart = 2),
    kmeans(frame[300:1, ], frame[c(1, 99, 200), ]), kmeans(named[, 1], 5), kmeans(1:300, c(4, 9)),
    kmeans(x, named[1:4, ], nstart = 5), kmeans(x, x[1:5, ], 50.5, algorithm = "F"),
    kmeans(frame[2], matrix(1:3), algorithm = "Mac"), kmeans(x, 299), kmeans(x, 3, algorithm = "H"),
    kmeans(x, 3, iter.max = sample(20:30, 1), nstart = sample(2:4, 1))
  ))
  withr::local_seed(1, .rng_kind = "L'Ecuyer-CMRG")
  expect_same_bits(alist(kmeans(x, 6, nstart = 3)), script_env(x = x))
})

test_that("R's warnings come in their order, each with the seed of its time", {
  local_threaded()
  set.seed(4)
  env <- script_env(
    x = grouped_points(400, 4), far = rbind(diag(4), 99), line = (1:3000)^2, ends = (1:60)^2
  )
  warned <- c(
    with_each(quote(kmeans(x, 9, nstart = 4)), iter.max = list(1, 2), algorithm = algorithms),
    with_each(quote(kmeans(x, far)), iter.max = list(2, 99), algorithm = algorithms[-1L])
  )
  for (call in warned) expect_gt(length(script_outcome(call, env)$conditions), 0L)
  expect_same_bits(warned, env)
  expect_same_bits(alist(tryCatch(kmeans(x, 9, 1, 4), warning = identity)), env)
  expect_warning(eval(quote(kmeans(line, ends)), env), "Quick-TRANSfer")
  expect_same_bits(alist(kmeans(line, ends), kmeans(line, 30, nstart = 3)), env)
})

test_that("errors, one centre and anything doubtful are left to R, with the seed as it was", {
  local_threaded()
  set.seed(5)
  x <- grouped_points(300, 2)
  expect_same_bits(env = script_env(x = x), route = "cpu", alist(
    kmeans(x, 1), kmeans(x, 0), kmeans(x, 300), kmeans(x, 301), kmeans(x, 2.5), kmeans(x, NA),
    kmeans(x), kmeans(x, 3, 0), kmeans(x, 3, NA), kmeans(x, 3, "9"), kmeans(x, 3, nstart = 0),
    kmeans(x, 3, nstart = 2.5), kmeans(x, 3, algorithm = "Elkan"), kmeans(x, 3, trace = FALSE),
    kmeans(rbind(x, NA), 3), kmeans(rbind(x, Inf), 3, nstart = 2), kmeans(x * 1e200, 3),
    kmeans(x > 0, 5), kmeans(x > 0, 5, nstart = 2), kmeans(x, x[c(1, 1, 2), ]), kmeans(x, diag(3)),
    kmeans(x, rbind(diag(2), 99)), kmeans(x, rbind(diag(2), NA)), kmeans(x, diag(2), nstart = "a"),
    kmeans(x[, 1], data.frame(a = 1:3)), kmeans(data.frame(x, "a"), 2), kmeans(ts(x), 2)
  ))
})

test_that("the report says that a count is not whole", {
  local_threaded()
  found <- script_outcome(quote(kmeans(matrix(sin(1:600), 300), sqrt(10))), script_env())
  expect_match(found$report$reason, "not whole")
})

test_that("long work gives the same with any number of threads, and by default gets them", {
  local_threaded(device = "auto")
  set.seed(6)
  env <- script_env(x = grouped_points(8000, 20, spread = 0.7))
  calls <- alist(kmeans(x, 5, nstart = 3), kmeans(x, 9), kmeans(x, 18, 3, algorithm = "Lloyd"))
  # The first job of a process needs more work than these.
  withr::with_options(list(ggmlvk.device = "gpu"), eval(calls[[2L]], env))
  for (threads in 1:2) {
    withr::with_options(list(ggmlvk.threads = threads), expect_same_bits(calls, env))
  }
  expect_same_bits(alist(kmeans(x[1:100, 1:4], 3)), env, "cpu")
})

test_that("a time limit stops the starts and leaves the seed as it was", {
  local_threaded()
  set.seed(7)
  # The first start has been drawn by then, and all of them would take minutes.
  late <- function(value) {
    setTimeLimit(elapsed = 0.2, transient = TRUE)
    value
  }
  withr::defer(setTimeLimit())
  env <- script_env(x = grouped_points(20000, 10), late = late)
  for (threads in 1:2) {
    withr::local_options(ggmlvk.threads = threads)
    seed <- globalenv()$.Random.seed
    expect_error(eval(quote(kmeans(x, 300, late(999), 300)), env), "time limit")
    setTimeLimit()
    expect_identical(globalenv()$.Random.seed, seed)
  }
})
