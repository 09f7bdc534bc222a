# The installed package against other builds of it, whose R libraries BENCH_OTHER_LIBRARY lists as
# PATH does. They take turns in processes of their own, so that all meet the same state of the card
# and host. Any arguments are patterns that choose among the rows.

source("bench/common.R")
show_machine()

rounds <- 5L
others <- strsplit(Sys.getenv("BENCH_OTHER_LIBRARY"), .Platform$path.sep, fixed = TRUE)[[1L]]
stopifnot(length(others) > 0L, dir.exists(file.path(others, "ggmlvk")))
libraries <- c(list(this = .libPaths()), lapply(stats::setNames(nm = others), c, .libPaths()))

# Each group has its `data`, and rows whose values are seconds.
groups <- list(
  alist(
    data = {
      W <- normal_matrix(scaled(8192), scaled(8192))
      X <- W * 0.5
      V <- normal_matrix(scaled(4096), scaled(4096))
      A <- normal_matrix(scaled(4096) + 1, scaled(4096) - 3)
      tall <- normal_matrix(scaled(1e5), scaled(1000))
      thin <- normal_matrix(scaled(2e6), 50)
      small <- normal_matrix(2048, 64)
      few <- normal_matrix(4, 64)
    },
    "product, 8192^2" = time_it(ggml_vulkan_split_mul_mat(W, X, device_ids = 0), 3L),
    "product, 8192^2, f32" = time_it(ggml_tcrossprod(X, W, 0, "f32"), 3L),
    "product, 4096^2" = time_it(ggml_tcrossprod(V, V, 0), 5L),
    "product, ragged" = time_it(ggml_tcrossprod(A, A, 0), 5L),
    "product, crossprod of 100000 x 1000" = time_it(ggml_crossprod(tall, device = 0), 3L),
    "product, crossprod of 2000000 x 50" = time_it(ggml_crossprod(thin, device = 0), 3L),
    "product, small" = time_it(ggml_tcrossprod(few, small, 0), 201L, collect = FALSE)
  ),
  alist(
    data = {
      W <- normal_matrix(scaled(8192), scaled(8192))
      w <- lapply(c(f64 = "f64", f32 = "f32", f16 = "f16"), as_gpu_matrix, x = W, device = 0)
      ordinary <- function(code) withr::with_options(list(ggmlvk.emulate = FALSE), code)
      spd <- crossprod(w$f64) + diag(nrow(W))
      b <- W[, 1L]
      points <- as_gpu_matrix(normal_matrix(scaled(5000), 200), 0)
    },
    "resident product, f64 kernel" = ordinary(time_queued(tcrossprod(w$f64, w$f64), 3L)),
    "resident product, f32 kernel" = ordinary(time_queued(tcrossprod(w$f32, w$f32), 3L)),
    "resident product, f64" = time_queued(tcrossprod(w$f64, w$f64), 3L),
    "resident product, f32" = time_queued(tcrossprod(w$f32, w$f32), 5L),
    "resident product, f16" = time_queued(tcrossprod(w$f16, w$f16)),
    "solver, chol" = time_queued(chol(spd), 3L),
    "solver, solve" = time_it(solve(w$f64, b), 3L, collect = FALSE),
    "statistics, distances" = time_queued(ggml_dist(points)),
    "statistics, cor" = time_queued(cor(w$f64), 3L)
  ),
  alist(
    data = {
      plain <- normal_matrix(scaled(16384), scaled(16384))
      x <- as_gpu_matrix(plain, 0)
      y <- x * 0.5
      single <- as_gpu_matrix(plain, 0, "f32")
      v <- plain[, 1L]
      resident_v <- as_gpu_matrix(v, 0)
      rm(plain)
      bump <- function(x, m, s) ifelse(x > m, exp(-(x - m)^2 / s), 0)
      fused <- ggml_fuse(bump)
      small <- as_gpu_matrix(normal_matrix(16, 16), 0)
    },
    "elementwise, x + y" = time_queued(x + y),
    "elementwise, x + vector" = time_queued(x + v),
    "elementwise, x / y" = time_queued(x / y),
    "elementwise, exp" = time_queued(exp(x)),
    "elementwise, fused" = time_queued(fused(x, 0.5, 3)),
    "elementwise, x + y, f32" = time_queued(single + single),
    "elementwise, fused, f32" = time_queued(fused(single, 0.5, 3)),
    "elementwise, 1000 small calls" = time_queued(for (call in 1:1000) small + small, 5L),
    "reduction, colSums" = time_it(colSums(x), 31L, collect = FALSE),
    "reduction, rowSums" = time_it(rowSums(x), 31L, collect = FALSE),
    "reduction, sum" = time_it(sum(x), 31L, collect = FALSE),
    "copy, t" = time_queued(t(x)),
    "product, matrix by vector" = time_queued(x %*% resident_v, 31L)
  )
)

patterns <- c(commandArgs(trailingOnly = TRUE), ".")
chosen <- paste(utils::head(patterns, max(1L, length(patterns) - 1L)), collapse = "|")
evaluate <- function(session, code) session$run(function(code) eval(code, globalenv()), list(code))

for (group in groups) {
  rows <- grep(chosen, names(group)[-1L], value = TRUE)
  sessions <- lapply(libraries[length(rows) > 0L], function(paths) {
    session <- callr::r_session$new(callr::r_session_options(libpath = paths))
    evaluate(session, bquote({
      source("bench/common.R")
      .(group$data)
      NULL
    }))
    session
  })
  for (row in rows) {
    seconds <- vapply(seq_len(rounds), function(round) {
      turns <- if (round %% 2L) names(sessions) else rev(names(sessions))
      vapply(sessions[turns], evaluate, 0, group[[row]])[names(sessions)]
    }, vapply(sessions, function(session) 0, 0))
    medians <- apply(seconds, 1L, stats::median)
    for (other in others) show_row(row, medians[["this"]], basename(other), medians[[other]])
  }
  for (session in sessions) session$close()
}
