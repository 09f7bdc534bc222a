# Cholesky factors and solves in double precision, from an R matrix to an R result.

source("bench/common.R")
show_machine()

n <- scaled(8192)
set.seed(1)
# normal_matrix() repeats its values, which would make the matrix singular.
a <- matrix(stats::runif(n * n, -1, 1), n)
positive <- as.matrix(crossprod(as_gpu_matrix(a)))
diag(positive) <- diag(positive) + n
b <- stats::rnorm(n)

peers <- time_peers(paused = c("chol", "solve"), list(
  chol = c(
    sprintf("a = normal(%d, %d); g = cp.asarray(a); p = (g.T @ g + %d * cp.eye(%d)).get()",
            n, n, n, n),
    "cp.linalg.cholesky(cp.asarray(p)).get()"
  ),
  solve = c("b = a[0].copy()", "cp.linalg.solve(cp.asarray(a), cp.asarray(b)).get()"),
  resident_chol = c(
    "ta, tp, tb = (torch.from_numpy(x).cuda() for x in (a, p, b))", "torch.linalg.cholesky(tp)"
  ),
  resident_solve = c("pass", "torch.linalg.solve(ta, tb)")
))

# Each is given a plain matrix and a resident one in turn.
cases <- list(
  chol = list(input = positive, work = function(x) as.matrix(chol(x)), note = ""),
  solve = list(input = a, work = function(x) solve(x, b), note = "CuPy estimates no condition")
)
for (name in names(cases)) {
  case <- cases[[name]]
  seconds <- time_paused(case$work(as_gpu_matrix(case$input)))
  found <- case$work(as_gpu_matrix(case$input))
  stopifnot(ggml_vulkan_report()$route == "gpu")
  base_seconds <- time_paused(expected <- case$work(case$input), 1L)
  show_row(paste(name, n), seconds, "base R", base_seconds, relative_error(found, expected))
  show_row(paste(name, n), seconds, "CuPy", peers[[name]], note = case$note)
}

resident <- as_gpu_matrix(a)
gram <- as_gpu_matrix(positive)
r <- chol(gram)
show_row(paste("resident chol", n), time_queued(chol(gram), 3L), "PyTorch",
         peers[["resident_chol"]])
show_profile(chol(gram))
show_row(paste("resident chol2inv", n), time_queued(chol2inv(r), 3L))
show_row(paste("resident backsolve of a vector", n), time_queued(backsolve(r, b)))
show_row(paste("resident solve(a, b)", n), time_queued(solve(resident, b), 3L), "PyTorch",
         peers[["resident_solve"]])
show_row(paste("resident solve(a)", n), time_queued(solve(resident), 3L))
