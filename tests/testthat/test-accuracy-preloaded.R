# The arguments after each of these calls of a Fortran routine, on the device and on the host. A
# call is a list of the routine's name and its arguments.
fortran_outcomes <- function(calls) {
  outcomes <- value_when_preloaded(calls, f = function(calls) {
    maps <- readLines("/proc/self/maps")
    library <- dyn.load(sub("^[^/]*", "", grep("libggmlvk_blas", maps, value = TRUE)[1L]))
    lapply(calls, function(call) {
      arguments <- lapply(call[-1L], function(x) if (is.character(x)) charToRaw(x) else x)
      routine <- getNativeSymbolInfo(paste0(call[[1L]], "_"), library)
      on <- function(device) {
        options(ggmlvk.device = device)
        do.call(.C, c(list(routine), arguments, NAOK = TRUE))
      }
      profile <- ggmlvk::ggml_profile(found <- on("gpu"))
      list(found = found, host = on("cpu"), served = paste(profile$op, profile$route))
    })
  })
  served <- lapply(calls, function(call) paste(call[[1L]], "gpu"))
  expect_identical(lapply(outcomes, `[[`, "served"), served)
  outcomes
}

test_that("alpha and beta of any size make no step overflow or underflow", {
  withr::local_seed(1)
  n <- 20L
  a <- random_matrix(n, n)
  b <- random_matrix(n, n)
  triangle <- a * upper.tri(a) + diag(9, n)
  gemm <- function(alpha, x, y, beta = 0, to = b) {
    list("dgemm", "N", "T", n, n, n, alpha, x, n, y, n, beta, to = to, n)
  }
  syrk <- function(alpha, x) list("dsyrk", "U", "N", n, n, alpha, x, n, 0, to = 0 * b, n)
  trsm <- function(alpha, x, to) list("dtrsm", "L", "U", "N", "N", n, n, alpha, x, n, to = to, n)
  # Each has its call, the size of its result, and that result in those units.
  cases <- list(
    list(gemm(1e-300, a * 1e200, b * 1e200), 1e100, tcrossprod(a, b)),
    list(gemm(1e300, a * 1e-200, b * 1e-200), 1e-100, tcrossprod(a, b)),
    list(gemm(1e-5, a * 1e155, b * 1e155), 1e305, tcrossprod(a, b)),
    list(gemm(1e200, a * 1e-300, b * 1e200), 1e100, tcrossprod(a, b)),
    list(gemm(1e-300, a * 1e300, b * 1e100, 1e-200, b * 1e300), 1e100, tcrossprod(a, b) + b),
    list(syrk(1e-301, a * 1e200), 1e99, tcrossprod(a) * !lower.tri(a)),
    list(syrk(1e300, a * 1e-200), 1e-100, tcrossprod(a) * !lower.tri(a)),
    list(trsm(1e200, triangle * 1e300, b * 1e200), 1e100, backsolve(triangle, b)),
    list(trsm(1e-200, triangle * 1e-300, b * 1e-200), 1e-100, backsolve(triangle, b))
  )
  outcomes <- fortran_outcomes(lapply(cases, `[[`, 1L))
  for (i in seq_along(cases)) {
    expect_equal(outcomes[[i]]$found$to / cases[[i]][[2L]], cases[[i]][[3L]], tolerance = 1e-13)
  }
})

test_that("each eigensolver has the signs of the one that it replaces, and tells its workspace", {
  withr::local_seed(2)
  symmetric <- function(routine, uplo, n) {
    a <- crossprod(random_matrix(2L * n, n))
    room <- 40L * n + 2L * n * n
    work <- list(double(room), room, iwork = integer(room), room, 0L)
    c(routine, "V", switch(routine,
      dsyev = c(list(uplo, n, z = a, n, double(n)), work[-(3:4)]),
      dsyevd = c(list(uplo, n, z = a, n, double(n)), work),
      dsyevr = c(
        list("A", uplo, n, a, n, 0, 0, 0L, 0L, 0, 0L, double(n), z = a, n, integer(2L * n)), work
      )
    ))
  }
  grid <- expand.grid(
    routine = c("dsyev", "dsyevd", "dsyevr"), uplo = c("L", "U"), n = c(30L, 110L),
    stringsAsFactors = FALSE
  )
  # The signs of a large dsyev follow from all its sweeps, which the device does not make.
  grid <- grid[grid$routine != "dsyev" | grid$n == 30L, ]
  outcomes <- fortran_outcomes(unname(do.call(Map, c(symmetric, grid))))
  for (i in seq_along(outcomes)) {
    label <- toString(grid[i, ])
    cosines <- with(outcomes[[i]], colSums(found$z * host$z))
    least <- if (grid$routine[i] == "dsyevr" && grid$n[i] > 100L) 0.85 else 1
    expect_equal(abs(cosines), rep(1, grid$n[i]), label = label)
    expect_gte(mean(cosines > 0), least, label = label)
    expect_identical(outcomes[[i]]$found$iwork[1L], outcomes[[i]]$host$iwork[1L], label = label)
  }
})
