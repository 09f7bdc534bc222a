# The matrices that R allocates for `code`, as the body of a function of the script's.
matrices_made <- function(code, env) allocations(as.function(list(code), env)(), 300^2)

reference_data <- function() {
  set.seed(1)
  X <- random_matrix(300, 300)
  script_env(X = X, S = crossprod(X) + diag(300), y = rnorm(300), d = dist(X))
}

test_that("R reuses a mask's result for the arithmetic on it", {
  local_accelerated()
  env <- reference_data()
  for (call in alist(
    X %*% S, crossprod(X), tcrossprod(X, S), chol(S), chol2inv(S), solve(S, X), backsolve(S, X),
    cor(X), scale(X), sweep(X, 2, y), t(X), outer(y, y, "-"), as.matrix(d)
  )) {
    expect_identical(script_outcome(call, env)$report$route, "gpu")
    # Under a handler, and in a loop, which R compiles.
    for (code in list(bquote(1 / .(call)), bquote(try(for (i in 1) exp(.(call)))))) {
      expect_identical(matrices_made(code, env), 1L, label = deparse1(code))
    }
  }
})

test_that("R changes a product's operands in place afterwards", {
  for (resident in c(FALSE, TRUE)) {
    local_accelerated(resident = resident)
    env <- reference_data()
    for (call in alist(A %*% y, y %*% A, crossprod(A, y), tcrossprod(y, A))) {
      code <- bquote({
        A <- X + 0
        for (i in 1:3) A[, i] <- .(call)
        A
      })
      expect_identical(matrices_made(code, env), 1L, label = deparse1(call))
      expect_as_base_r(list(code), env)
    }
  }
})

test_that("R changes them in place where the script has attached no package, too", {
  skip_if_not(capabilities("profmem"), "R cannot list its allocations")
  need_devices()
  found <- run_script({
    options(ggmlvk.device = "gpu")
    ggmlvk::ggml_accelerate()
    A <- matrix(1, 300, 300) + 0
    y <- rep(0.5, 300)
    place <- tracemem(A)
    A[, 1] <- crossprod(A, y)
    A[, 2] <- tcrossprod(y, A)
    cat(identical(tracemem(A), place), A[1, 1:2], ggmlvk::ggml_vulkan_report()$route, sep = "\n")
  })
  expect_identical(found$stdout, c("TRUE", "150", "224.5", "gpu"))
})

test_that("an operand and a result that share a name stay apart", {
  local_accelerated()
  expect_as_base_r(env = reference_data(), alist({
    A <- X + 0
    B <- A
    P <- Q <- A %*% A
    A[1, 1] <- 5
    P[2, 2] <- 7
    list(A, B, P, Q, -Q, crossprod(B))
  }))
})

test_that("a layer may keep the operands and the results that it is shown", {
  local_accelerated()
  env <- reference_data()
  seen <- NULL
  ggml_vulkan_add_layer("keeps", intercept = function(op, proceed) {
    seen <<- list(op$args$A, proceed())
    seen[[2L]]
  })
  withr::defer(ggml_vulkan_remove_layer("keeps"))
  found <- script_outcome(quote(1 / (X %*% S)), env)
  expect_identical(found$report$route, "gpu")
  expect_equal(seen, list(env$X, 1 / found$value))
})

test_that("an empty argument keeps its place, for masks and methods on any route", {
  need_devices()
  withr::local_seed(1)
  data <- list(a = random_matrix(5, 5), b = random_matrix(5, 5), one = matrix(4))
  data$s <- crossprod(data$a)
  # nolint start: missing_argument_linter, commas_linter, spaces_inside_linter.
  calls <- alist(
    solve(one, , 1e-3), solve(a, , 1e-3), solve(a, b, ), svd(a, , 2), chol2inv(a, ), chol(s, ),
    qr(a, , FALSE), qr(a, , LAPACK = FALSE)
  )
  # nolint end
  expect_all <- function(place, env) {
    for (call in calls) {
      found <- plain_throughout(eval(call, lapply(data, place), env))
      expect_equal(found, eval(call, data, baseenv()), label = deparse1(call))
    }
  }
  for (device in c("gpu", "cpu")) expect_all(function(x) as_gpu_matrix(x, device), environment())
  local_accelerated()
  for (place in c(identity, as_gpu_matrix)) expect_all(place, globalenv())
})

test_that("a step with plain operands runs on the devices of its job's resident one", {
  local_accelerated(device = "auto")
  withr::local_seed(2)
  env <- script_env(qr = base::qr(random_matrix(9, 2)), y = random_matrix(9, 3))
  found <- eval(quote(qr.fitted(qr, ggmlvk::as_gpu_matrix(y, 0L))), env)
  expect_on_devices(0L)
  expect_equal(found, base::qr.fitted(env$qr, env$y))
})
