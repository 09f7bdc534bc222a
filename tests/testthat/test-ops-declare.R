operands <- function() {
  set.seed(1)
  X <- random_matrix(37, 9)
  dimnames(X) <- list(paste0("r", 1:37), letters[1:9])
  S <- structure(crossprod(X), note = "kept")
  N <- structure(unname(S), names = 1:81)
  holed <- replace(X, c(3, 50, 51), c(NA, NaN, Inf))
  script_env(
    X = X, S = S, N = N, R = chol(S),
    y = rnorm(37), v = c(a = 1, b = 2, rnorm(7)), holed = holed,
    I = matrix(1:36, 4), L = X > 0, frame = as.data.frame(X), A = random_matrix(9, 9)
  )
}

test_that("products give base R's objects", {
  local_accelerated()
  expect_as_base_r(env = operands(), alist(
    X %*% S, X %*% v, y %*% X, y %*% y, v %*% t(v), I %*% S, L %*% S, holed %*% S, crossprod(X),
    crossprod(X, y), crossprod(y), crossprod(y = X, x = L), tcrossprod(X), tcrossprod(v),
    tcrossprod(v, y), tcrossprod(X, S), t(X), t(holed), t(S), outer(v, y), outer(1:3, 1:4),
    outer(1:3, c(a = 1L, b = NA), "+"), outer(y, v, "-"), outer(y, y, pmin), outer(1:3, 1:3, "=="),
    v %o% v, `%*%`(y = A, x = S), tcrossprod(y = X, x = S), crossprod(X, NULL)
  ))
})

test_that("factorisations and solves give base R's objects", {
  local_accelerated()
  expect_as_base_r(env = operands(), alist(
    chol(S), chol2inv(R), chol2inv(R, 4), solve(S), solve(A, v), solve(S, t(X)),
    solve(A, tol = 1e-3), solve(b = v, a = S), backsolve(R, v), backsolve(R, S, transpose = TRUE),
    backsolve(R, v, k = 3), forwardsolve(t(R), S), determinant(A), determinant(S, FALSE), det(A),
    qr(X), qr(X, LAPACK = TRUE), qr(cbind(X, X), tol = 1e-5)[c("rank", "pivot")], qr.solve(X, y),
    qr.Q(qr(X)), qr.coef(qr(X), y), qr.resid(qr(X), X[, 1:2] + y), qr.qty(qr(X), y),
    eigen(S, only.values = TRUE), svd(X, 0, 0), chol(N), t(N), qr(N), solve(N), qr(X, 0.9)$rank,
    qr.fitted(qr(X), y), qr.fitted(qr(cbind(X, X)), X[, 1:2] + y), chol(S, FALSE)
  ))
  expect_as_base_r(env = operands(), same = comparable, alist(
    eigen(S), eigen(A, symmetric = TRUE), eigen(A, TRUE), svd(X), svd(frame, nu = 2), La.svd(X)
  ))
})

test_that("statistics give base R's objects", {
  local_accelerated()
  expect_as_base_r(env = operands(), alist(
    cor(X), cor(frame), cov(X, y), var(X), var(holed[, 1, drop = FALSE], na.rm = TRUE),
    cor(X, method = "spear"), cor(holed[, -2], use = "pairwise"), cov(X, frame), dist(X),
    dist(frame, "man", upper = TRUE), as.matrix(dist(X)), as.matrix(dist(unname(holed))), scale(X),
    scale(frame, FALSE), scale(I, scale = FALSE), sweep(X, 2, v), sweep(X, 1, y, "/"),
    cor(cbind(1, y))
  ))
})

test_that("errors and warnings are base R's, with the user's call", {
  local_accelerated()
  expect_as_base_r(env = operands(), route = NULL, alist(
    X %*% X, frame %*% S, "a" %*% S, crossprod(X, S), chol(-S), chol(X), chol(holed[1:9, ]),
    solve(S * 0), solve(X), solve(S, y), solve(S, tol = 1), chol2inv(S * 0), backsolve(S * 0, v),
    det(X), eigen(X), eigen(S * NA), svd(holed), qr(holed), qr.solve(cbind(X, X), y), cor(X, S),
    cor(X, use = "some"), cor(holed, use = "all.obs"), dist(X, "far"), scale(X, 1:2),
    sweep(X, 2, 1:4), outer(2L^30L, 5:6), outer(.Machine$integer.max, 1:2, "+"),
    lm.fit(holed, y), lm.fit(X, y[-1]), chol(tcrossprod(v), pivot = TRUE)[0], `%*%`(X),
    tcrossprod(X, t(X)), identity(crossprod(X, S)), crossprod(X, "a")
  ))
})

test_that("what no device can take is left to R, and the report says so", {
  local_accelerated()
  expect_as_base_r(env = operands(), route = "cpu", alist(
    eigen(A), chol(S, pivot = TRUE), cor(X[1, , drop = FALSE]), dist(X, "minkowski"), t(I),
    outer(v, v, function(a, b) a + b), sweep(X, 2, v, function(a, b) a * b)
  ))
  expect_as_base_r(env = operands(), route = NULL, alist(
    solve(S + 1i), (S + 1i) %*% S, t(frame), as.matrix(frame), solve(qr(S), v), cor(y, y),
    matrix(0, 0, 3) %*% matrix(0, 3, 2), crossprod(table(1:3, 1:3)), diag(3), pmax(v, 0),
    ifelse(TRUE, 1, stop("never")), outer(I, v), scale(y), solve(2)
  ))
  withr::local_options(matprod = "internal")
  expect_as_base_r(env = operands(), route = "cpu", alist(X %*% S))
})

test_that("arguments are evaluated once, and in R's own order", {
  local_accelerated()
  draws <- quote({
    set.seed(1)
    x <- function() matrix(rnorm(20), 10)
    list(cor(x(), exp(x())), var(x(), exp(x())), crossprod(x(), exp(x())), runif(1))
  })
  expect_as_base_r(list(draws), script_env())
})

test_that("random shapes give base R's answers", {
  local_accelerated()
  set.seed(2)
  for (trial in 1:6) {
    n <- sample(c(2:5, 31:33, 70), 1)
    env <- script_env(X = random_matrix(n + sample(3:40, 1), n), B = random_matrix(n, sample(9, 1)))
    expect_as_base_r(env = env, alist(
      X %*% B, solve(crossprod(X), B), chol(crossprod(X)), cor(X), as.matrix(dist(X)), scale(X)
    ))
  }
})

test_that("the cost model sends large calls to the device, and leaves small ones", {
  local_accelerated(device = "auto")
  withr::local_envvar(GGMLVK_TEST_NOTHING_SMALL = NA)
  local_rates(c(1e-8, 1e-9, 1e-9), c(1e-13, 1e-10, 1e-10))
  set.seed(1)
  calls <- alist(X %*% X, solve(X), chol(crossprod(X) + diag(nrow(X))), cor(X), dist(X), svd(X)$d)
  expect_as_base_r(calls, script_env(X = random_matrix(270, 270)))
  expect_as_base_r(calls, script_env(X = random_matrix(9, 9)), "cpu")
  expect_identical(script_outcome(quote(t(diag(2))), script_env())$report$seconds, NA_real_)
})

test_that("a lack of room on the device moves a call to the host, with a message", {
  local_accelerated()
  withr::local_options(ggmlvk.memory_limit = 1e4)
  env <- script_env(A = diag(100) + 0.01)
  for (call in alist(solve(A), cor(A), eigen(A)$values)) {
    expect_message(found <- script_outcome(call, env), "on the host", class = "ggmlvk_message")
    expect_equal(found$value, outcome_in_base_r(call, env)$value)
    expect_identical(found$report$route, "cpu")
  }
})
