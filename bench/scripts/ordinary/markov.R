# A Markov chain in continuous time: its transitions, stationary law, gap and hitting times.
library(Matrix)
library(expm)
set.seed(1)
k <- 2200
Q <- matrix(rexp(k^2) * (runif(k^2) < 0.3), k) / k
diag(Q) <- 0
diag(Q) <- -rowSums(Q)

P <- expm(Q * 2)
e <- eigen(t(P))
stationary <- Re(e$vectors[, 1]) / sum(Re(e$vectors[, 1]))
result <- list(
  stationary[1:3], Mod(e$values[2]), (P %^% 50)[1, 1:3], mean(solve(-Q[-1, -1], rep(1, k - 1)))
)
