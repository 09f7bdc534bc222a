factors <- function() {
  set.seed(1)
  X <- random_matrix(37, 9)
  script_env(
    X = X, Y = random_matrix(37, 5), Z = random_matrix(4, 9), v = rnorm(37), L = X > 0,
    N = structure(X, dimnames = list(a = paste0("r", 1:37), b = letters[1:9]), note = "kept"),
    H = replace(X, c(3, 50), c(NA, Inf)), row = random_matrix(1, 9), column = random_matrix(37, 1)
  )
}

fused <- alist(
  t(X) %*% Y, X %*% t(Z), t(X) %*% X, X %*% t(X), t(N) %*% Y, t(Y) %*% N, t(N) %*% N, N %*% t(N),
  Z %*% t(N), t(N) %*% v, t(L) %*% H, t(X + 1) %*% (Y * 2), t(column) %*% column, t(N) %*% column
)

test_that("a product takes the place of its operand's transpose", {
  local_accelerated()
  env <- factors()
  expect_as_base_r(fused, env)
  for (call in fused) {
    jobs <- state$jobs
    expect_identical(script_outcome(call, env)$report$op, "%*%")
    # One is for t() and one for the product, and only the second has gone to a device.
    expect_identical(state$jobs - jobs, 2)
  }
  ggml_vulkan_add_layer("trace")
  withr::defer(ggml_vulkan_remove_layer("trace"))
  script_outcome(fused[[1L]], env)
  events <- ggml_vulkan_trace()
  expect_true(any(startsWith(events$name, "gemm")) && !"transpose" %in% events$name)
})

test_that("any other product of a transpose is R's, with its conditions", {
  local_accelerated()
  env <- factors()
  env$own <- function(a, b) {
    t <- function(x) x * 2
    t(a) %*% b
  }
  expect_as_base_r(env = env, route = NULL, alist(
    t(X) %*% t(Y), t(Z) %*% t(random_matrix(2, 4) * 0), t(X) %*% Z, t(row) %*% v, t(row) %*% 2,
    v[1:9] %*% t(X), t(X) %*% "a", t(X) %*% (Y + 1i), t(t(X)) %*% t(Z),
    (t(X) * 2) %*% t(t(X)), (t(Z %*% t(Z)) + 1) %*% t(Z %*% t(Z)), own(Z, t(X)), t(X) %*% NULL,
    t(X) %*% as.data.frame(Y), t(X) %*% array(v), t(X[0, ]) %*% Y[0, ], `%*%`(y = t(X), x = Y),
    as.matrix(t(X) %*% as_gpu_matrix(Y)), as.matrix(as_gpu_matrix(X) %*% t(Z)),
    array(1:9) %*% t(X), array(1, c(1, 1, 1)) %*% t(column), as.data.frame(X) %*% t(Z)
  ))
  skip_if_not_installed("Matrix")
  expect_as_base_r(env = env, route = NULL, alist(
    Matrix::Diagonal(9) %*% t(X), t(X) %*% Matrix::Diagonal(37)
  ))
})

test_that("R's own product gets the transpose if no device takes the work", {
  local_accelerated()
  env <- factors()
  withr::local_options(matprod = "internal")
  expect_as_base_r(fused, env, route = "cpu")
  for (call in fused[1:4]) {
    expect_identical(script_outcome(call, env)$value, outcome_in_base_r(call, env)$value)
  }
})

test_that("the operands can be changed in place afterwards", {
  local_accelerated()
  skip_if_not(capabilities("profmem"))
  local_rates(c(1e-13, 1e-12, 1e-12), c(1e-6, 1e-6, 1e-6))
  set.seed(2)
  env <- script_env(X = random_matrix(800, 700), Y = random_matrix(800, 2), v = rnorm(800))
  for (device in c("gpu", "auto", "cpu")) {
    withr::local_options(ggmlvk.device = device)
    printed <- capture.output(eval(envir = env, quote({
      A <- X + 0
      B <- Y + 0
      for (turn in 1:9) t(A)
      product <- t(A) %*% B
      product <- t(A) %*% v
      product <- B %*% t(B)
      tracemem(A)
      tracemem(B)
      A[1] <- B[1] <- 0
    })))
    expect_identical(grep("->", printed, value = TRUE), character())
  }
})
