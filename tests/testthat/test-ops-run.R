resident_data <- function() {
  set.seed(1)
  X <- random_matrix(40, 6)
  script_env(X = X, S = crossprod(X), y = rnorm(40))
}

test_that("with resident = TRUE, matrix results stay on the device", {
  local_accelerated(resident = TRUE)
  env <- resident_data()
  for (call in alist(
    X %*% S, scale(X), scale(X) %*% S,
    X %*% chol(S), solve(chol(S), S), backsolve(chol(S), S), cor(X),
    sweep(X, 2, 1:6), outer(y, y, "-"), as.matrix(dist(X)), abs(eigen(S)$vectors), abs(svd(X)$u),
    diag(512), abs(eigen(crossprod(X))$vectors), abs(svd(scale(X))$v),
    exp(-outer(y, y, "-")^2) + diag(40)
  )) {
    found <- script_outcome(call, env)
    expect_s4_class(found$value, "ggmlvk_matrix")
    expect_true(is_unasked(found$value), label = deparse1(call))
    expect_identical(found$report[c("route", "downloaded")], list(route = "gpu", downloaded = 0))
    expect_equal(as.matrix(found$value), outcome_in_base_r(call, env)$value, tolerance = 1e-9)
  }
  expect_as_base_r(env = env, alist(
    X %*% S[, 1], crossprod(scale(X), y), t(X), qr(scale(X))$rank, dist(scale(X)),
    colSums(scale(X)), diag(chol(S)), apply(scale(X), 2, var), eigen(cor(X))$values
  ))
  expect_as_base_r(alist(diag(3), diag(2, 512), diag(512, 2), diag(c(512, 1))), env, route = NULL)
})

test_that("a matrix that has the class on ordinary cells works in every mask", {
  calls <- alist(
    X %*% S, S %*% y[1:6], crossprod(X, y), crossprod(y, X), tcrossprod(diag(6), X), crossprod(X),
    solve(S, y[1:6]), solve(diag(6), S), solve(S), backsolve(S, y[1:6]), forwardsolve(diag(6), S),
    chol(S), chol2inv(S), det(S), eigen(S), svd(X), La.svd(X), qr(X)$qr, c(dist(X)), cor(X, y),
    lm.fit(X, y)$coefficients, lm.fit(diag(40), X)$coefficients, prcomp(X)$x, scale(X), t(X),
    sweep(X, 2, 1:6)
  )
  for (resident in c(FALSE, TRUE)) {
    local_accelerated(resident = resident)
    plain <- resident_data()
    read_back <- function(x) unserialize(serialize(as_gpu_matrix(x), NULL))
    env <- script_env(X = read_back(plain$X), S = read_back(plain$S), y = plain$y)
    for (call in calls) {
      ggml_matmul(1, 1, device = "cpu")
      found <- script_outcome(call, env)
      expected <- outcome_in_base_r(call, plain)$value
      expect_equal(comparable(found$value), comparable(expected), label = deparse1(call))
      expect_identical(found$report$route, "gpu", label = deparse1(call))
    }
  }
})

test_that("where the package chooses, only large results stay", {
  local_accelerated(resident = TRUE, device = "auto")
  withr::local_envvar(GGMLVK_TEST_NOTHING_SMALL = NA)
  local_rates(c(1e-8, 1e-9, 1e-9), c(1e-13, 1e-10, 1e-10))
  env <- script_env(X = random_matrix(300, 200))
  large <- eval(quote(tcrossprod(X)), env)
  expect_s4_class(large, "ggmlvk_matrix")
  expect_named(attributes(large), c("dim", "class"), ignore.order = TRUE)
  expect_as_base_r(alist(crossprod(X)), env)
})

test_that("a plain operand that C code changes in place is read again", {
  skip_if_not_installed("data.table")
  local_accelerated(resident = TRUE)
  env <- script_env(X = matrix(1, 4, 4))
  first <- eval(quote(sum(X %*% X)), env)
  data.table::set(data.table::setDT(list(x = env$X)), 1L, 1L, 5)
  expect_identical(c(first, eval(quote(sum(X %*% X)), env)), c(64, sum(env$X %*% env$X)))
})

test_that("a matrix that a loop indexes cell by cell becomes plain", {
  local_accelerated(resident = TRUE, device = "auto")
  withr::local_envvar(GGMLVK_TEST_NOTHING_SMALL = NA)
  local_rates(c(1e-8, 1e-9, 1e-9), c(1e-13, 1e-10, 1e-10))
  env <- script_env(X = random_matrix(300, 50))
  loops <- quote({
    read <- written <- tcrossprod(X)
    busy <- tcrossprod(X)
    written <- written + 1
    total <- 0
    for (i in 1:70) total <- total + read[i, i]
    for (i in 1:70) written[i, ] <- i
    for (i in 1:70) total <- total + busy[i, 1] + sum(busy)
    list(total = total, read = read, written = written, busy = busy)
  })
  found <- eval(loops, env)
  expected <- outcome_in_base_r(loops, env)$value
  expect_identical(
    vapply(found, isS4, NA), c(total = FALSE, read = FALSE, written = FALSE, busy = TRUE)
  )
  expect_equal(found[1:3], expected[1:3], tolerance = 1e-12)
})

test_that("forked children get the host's answers, and can read resident results", {
  skip_on_windows("fork()")
  need_devices()
  expect_succeeded(run_script({
    ggmlvk::ggml_accelerate(resident = TRUE)
    options(ggmlvk.device = "gpu")
    X <- matrix(1:12 / 2, 4)
    K <- tcrossprod(X) + diag(4)
    is_big <- K > 30
    work <- function(K, is_big) list(K[2, ], sum(K), solve(K), c(is_big), qnorm(1 / K[1]), cor(X))
    in_child <- function(i) rapply(work(K, is_big), c, how = "list")
    found <- parallel::mclapply(1:2, in_child, mc.cores = 2)
    stopifnot(isS4(K), ggmlvk:::needs_download(K))
    stopifnot(all.equal(sum(K + 1), 16 + 4 + sum(colSums(X)^2)))
    ggmlvk::ggml_accelerate(FALSE)
    K <- tcrossprod(X) + diag(4)
    stopifnot(all.equal(found, rep(list(rapply(work(K, K > 30), c, how = "list")), 2)))
  }))
})

test_that("a device with no doubles does products only, and keeps nothing", {
  local_restart(GGMLVK_TEST_MASK = "fp64")
  local_accelerated(resident = TRUE)
  expect_as_base_r(alist(X %*% S, crossprod(X)), resident_data())
  expect_as_base_r(alist(solve(S), cor(X), scale(X), dist(X), lm.fit(X, y)), resident_data(), "cpu")
})

test_that("a resident result is in the way of no script", {
  skip_if_not_installed("Matrix")
  local_accelerated(resident = TRUE, device = "auto")
  withr::local_envvar(GGMLVK_TEST_NOTHING_SMALL = NA)
  local_rates(c(1e-8, 1e-9, 1e-9), c(1e-13, 1e-10, 1e-10))
  set.seed(1)
  env <- script_env(X = random_matrix(300, 50), y = rnorm(300), M = Matrix::Diagonal(300, 2))
  calls <- alist(
    K[1:3, 1:2], cor(K[, 1:250]), diff(ts(K)), I(K), K %*% (y * 1i), crossprod(y * 1i, K), M %*% K,
    solve(K * 0), chol(-K), K %*% K[-1, ], crossprod(K, K[-1, ]), eigen(K / 0),
    aov(y ~ K)$model[-1], structure(K, class = "mine"), scale(K, scale = FALSE)[1:3, 1:2],
    structure(K, class = c("mine", class(K))), scale(K, y, abs(y))[1:3, 1:2],
    local(`{`(mine <- function(x) x[2], apply(K, 1, "mine"))),
    local(`{`(mine <- function(a, b) a - 2 * b, sweep(K, 1, y, "mine")[1:3, 1:2])),
    local(`{`(mine <- function(a, b) a - 2 * b, outer(K, 1:2, "mine")[1:3]))
  )
  expect_s4_class(eval(quote(tcrossprod(X)), env), "ggmlvk_matrix")
  with_k <- function(call) bquote(local(`{`(K <- tcrossprod(X), .(call))))
  expect_as_base_r(lapply(calls, with_k), env, route = NULL)
  expect_false(isS4(eval(with_k(quote(structure(K, class = "mine"))), env)))
  expect_s4_class(eval(with_k(quote(structure(K, note = 1))), env), "ggmlvk_matrix")
  expect_s4_class(eval(with_k(quote(solve(K + diag(300), M))), env), "dgeMatrix")
  expect_error(eval(with_k(quote(K[301, 1])), env), class = "subscriptOutOfBoundsError")
})

test_that("Matrix's methods stay out of a script that has not attached Matrix", {
  skip_if_not_installed("Matrix")
  need_devices()
  expect_succeeded(run_script({
    M <- Matrix::Matrix(c(2, 1, 1, 3), 2)
    calls <- expression(
      solve(M, 1:2), solve(M, tcrossprod(diag(2))), drop(M %*% 1:2), colSums(M), diag(M), norm(M)
    )
    outcome <- function(call) tryCatch(eval(call, globalenv()), error = conditionMessage)
    expected <- lapply(calls, outcome)
    options(ggmlvk.device = "gpu")
    for (resident in c(FALSE, TRUE)) {
      ggmlvk::ggml_accelerate(resident = resident)
      stopifnot(identical(lapply(calls, outcome), expected))
    }
  }))
})

test_that("a script's own method or operator is not passed over", {
  local_accelerated()
  expect_as_base_r(env = script_env(X = diag(2)), route = NULL, alist(
    local({
      scale.matrix <- function(x, ...) "mine" # nolint: object_name_linter.
      scale(X)
    }),
    local({
      pmax <- function(a, b) a * 0
      outer(1:2, c(1, 2), "pmax")
    })
  ))
})
