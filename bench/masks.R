# What ggml_accelerate() adds to calls on small matrices, which stay with base R.
source("bench/common.R")
# The package's own generics would slow base R's side.
detach("package:ggmlvk")

set.seed(1)
x <- matrix(stats::rnorm(100), 10)
s <- crossprod(x) + diag(10)
r <- chol(s)
v <- x[, 1]
calls <- alist(
  x %*% x, x %*% v, crossprod(x), tcrossprod(x, x), t(x), outer(v, v), chol(s), chol2inv(r),
  solve(s), solve(s, v), backsolve(r, v), determinant(s), det(s), eigen(s, TRUE), svd(x), qr(x),
  cor(x), cov(x), dist(x), sweep(x, 2, v), as.matrix(x), diag(x), colSums(x), ifelse(x > 0, x, 0),
  lm.fit(x, v), runif(1), rnorm(1), rexp(1), rpois(1, 3), rbinom(1, 5, 0.5), sample(10, 1), sort(v),
  order(v), rank(v), median(v), quantile(v), apply(x, 1, sum), fft(v), pnorm(0.3), pt(0.3, 5),
  matrix(v, 2), `diag<-`(x, 0), scale(x)
)

# A function that gives the seconds of one `call`, as a script in `env` would make it.
timer <- function(call, env, times = 1000L) {
  loop <- compiler::cmpfun(eval(bquote(function() for (i in seq_len(.(times))) .(call)), env))
  function() {
    started <- now()
    loop()
    (now() - started) / times
  }
}

ggmlvk::ggml_accelerate()
without_masks <- list2env(mget(c("x", "s", "r", "v")), parent = as.environment(3L))
for (call in calls) {
  timers <- list(timer(call, globalenv()), timer(call, without_masks))
  seconds <- apply(replicate(25L, vapply(timers, function(time) time(), 0)), 1L, min)
  note <- sprintf("%+.2f us", 1e6 * (seconds[1] - seconds[2]))
  show_row(deparse(call), seconds[1], "base R", seconds[2], note = note)
}
