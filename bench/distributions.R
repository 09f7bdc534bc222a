# Distribution functions through their masks, from R's vector to R's result.

source("bench/common.R")
show_machine()

# The largest error of a cell, relative to that cell.
cell_error <- function(found, expected) {
  max(abs(found - expected) / pmax(abs(expected), .Machine$double.xmin))
}

# Base R runs once, and its result checks ours. Only the first row has a pause before each run.
compare <- function(call, idle = 0) {
  call <- substitute(call)
  data <- mget(all.vars(call), globalenv())
  gc(verbose = FALSE)
  started <- now()
  expected <- eval(call, data, asNamespace("stats"))
  in_base_r <- now() - started
  seconds <- time_paused(found <- eval(call, globalenv()), idle = idle)
  note <- sprintf("%.2g values, %s", length(found), ggml_vulkan_report()$route)
  show_row(deparse1(call), seconds, "base R", in_base_r, cell_error(found, expected), note)
}

set.seed(1)
ggml_accelerate()
z <- as.vector(normal_matrix(scaled(2e7), 1))
compare(pt(z, 5), idle = pause)
compare(pnorm(z, log.p = TRUE))
p <- stats::pnorm(z)
compare(qnorm(p, 0, 0.02))

z <- normal_matrix(scaled(15000), 1000)
df <- exp(seq(0, log(1e6), length.out = nrow(z)))
compare(pt(z, df))

x <- z[seq_len(scaled(1e7))]^2
p <- p[seq_along(x)]
compare(pchisq(x, 1, lower.tail = FALSE))
compare(pgamma(x, 2.5, 2))
compare(pf(x, 3, 200, lower.tail = FALSE, log.p = TRUE))
compare(pbeta(p, 2.5, 30))

g <- as_gpu_matrix(z)
show_row(sprintf("pt(g, df), resident %d x %d", nrow(g), ncol(g)), time_queued(pt(g, df)))
show_profile(pt(z, df))
