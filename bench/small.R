# Small resident matrices against plain ones in base R.

source("bench/common.R")
show_machine()

calls <- alist(
  x + y, 2 * x, exp(x), x > 0, ifelse(m, x, 0), pmax(x, 0), pnorm(x), t(x), x %*% y, x %*% v,
  crossprod(x), solve(s), solve(s, v), chol(s), backsolve(s, v), det(s), chol2inv(s), colSums(x),
  sum(x), mean(x), anyNA(x), x[2L, 3L], x[rows, ], `[<-`(x, 2L, 3L, value = 0), diag(x), dim(x),
  cbind(x, v), rbind(x, y), scale(x), sweep(x, 2L, v), cor(x), var(x), dist(x), norm(x, "F"),
  which.max(x), apply(x, 1L, sum), as.matrix(x), as.vector(x), `colnames<-`(x, v)
)
plain <- list(x = normal_matrix(50, 50), y = normal_matrix(50, 50))
plain$s <- crossprod(plain$x) + diag(50)
plain$m <- plain$x > 0
vectors <- list(v = plain$x[, 1L], rows = sample(50L, replace = TRUE))
frames <- list(
  base = list2env(c(plain, vectors), parent = as.environment("package:stats")),
  resident = list2env(c(lapply(plain, as_gpu_matrix), vectors))
)

repeats <- 200L
per_call <- function(call, frame) {
  loop <- eval(bquote(function() for (turn in seq_len(.(repeats))) .(call)), frame)
  loop <- compiler::cmpfun(loop)
  started <- now()
  loop()
  (now() - started) / repeats
}

cat(sprintf("%-32s %10s %10s %10s\n", "50 x 50, in microseconds", "resident", "base R", "added"))
for (call in calls) {
  turns <- replicate(15L, vapply(frames, per_call, 0, call = call))
  medians <- 1e6 * apply(turns, 1L, stats::median)
  cat(sprintf(
    "%-32s %10.1f %10.1f %10.1f\n", deparse(call), medians[["resident"]], medians[["base"]],
    medians[["resident"]] - medians[["base"]]
  ))
}
