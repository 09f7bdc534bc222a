test_that("under `ggmlvk.strict`, a fall back is an error that gives the reason", {
  local_accelerated()
  withr::local_options(ggmlvk.strict = TRUE)
  set.seed(1)
  env <- script_env(A = random_matrix(9, 9), S = diag(9))
  reasons <- alist(
    `not symmetric` = eigen(A), `single row` = cor(t(1:3)), pivot = chol(S, pivot = TRUE),
    minkowski = dist(A, "minkowski"), complex = solve(S + 1i), `missing or inf` = det(S / 0),
    `these arguments` = svd(A, 1.5), `this function` = outer(1:2, 1:2, atan2)
  )
  for (reason in names(reasons)) {
    expect_error(eval(reasons[[reason]], env), reason, class = "ggmlvk_error_fallback")
  }
  expect_identical(
    tryCatch(eval(quote(eigen(A)), env), ggmlvk_error = conditionCall), quote(eigen(A))
  )
  # R's own errors, and calls that are not for a matrix, are no fall back.
  expect_as_base_r(alist(chol(-S), A %*% 1:2, solve(A[-1, ]), t(cars), var(1:9)), env, route = NULL)
  expect_as_base_r(alist(solve(A)), env)
  withr::local_options(ggmlvk.strict = "yes")
  expect_error(eval(quote(eigen(A)), env), "ggmlvk.strict", class = "ggmlvk_error_input")
})

test_that("size, and the user's own wish for the host, are no fall back", {
  for (device in c("auto", "cpu")) {
    local_accelerated(device = device)
    withr::local_options(ggmlvk.strict = TRUE)
    local_rates(c(1e-13, 1e-10, 1e-10), c(1e-8, 1e-9, 1e-9))
    env <- script_env(A = random_matrix(9, 9), B = random_matrix(300, 300))
    expect_as_base_r(alist(solve(A), eigen(A), crossprod(B)), env, "cpu")
  }
})

test_that("a refusal comes before any data moves, and a call is routed once", {
  local_accelerated()
  env <- script_env(X = random_matrix(30, 30))
  for (call in alist(dist(X, "minkowski"), cor(X[1, , drop = FALSE]), eigen(X))) {
    profile <- eval(bquote(ggml_profile(.(call))), env)
    expect_identical(list(profile$route, profile$bytes_up), list("cpu", 0), label = deparse1(call))
  }
  routes <- 0
  real <- device_route
  local_stand_in("device_route", function(...) {
    routes <<- routes + 1
    real(...)
  })
  expect_identical(script_outcome(quote(qr(X)), env)$report$route, "gpu")
  expect_identical(routes, 1)
})

test_that("an argument that R would not evaluate is not evaluated", {
  local_accelerated()
  expect_as_base_r(env = script_env(X = random_matrix(9, 3)), route = NULL, alist(
    qr(X, LAPACK = TRUE)$rank, var(X, na.rm = stop("never"), use = "everything"),
    local({
      solve.lazy <- function(a, b, ...) substitute(b) # nolint: object_name_linter.
      solve(structure(1, class = "lazy"), stop("never"))
    }),
    apply(crossprod(X), 1, function(row) NULL)
  ))
})
