# The operations that run on the host's threads, through their masks, from R's vectors to R's
# result.
source("bench/common.R")
detach("package:ggmlvk")

# The process's peak memory during `code`, in MiB above what it had before.
peak_mib <- function(code) {
  gc(verbose = FALSE)
  writeLines("5", "/proc/self/clear_refs")
  before <- resident_mib("VmRSS")
  force(code)
  resident_mib("VmHWM") - before
}

# Base R runs once, and its result checks ours. Only a row with an `idle` time pauses before each
# run.
compare <- function(call, idle = 0) {
  call <- substitute(call)
  data <- mget(intersect(all.vars(call), ls(globalenv())), globalenv())
  run <- function(env) {
    set.seed(1)
    eval(call, data, env)
  }
  gc(verbose = FALSE)
  started <- now()
  expected <- run(asNamespace("stats"))
  in_base_r <- now() - started
  peak <- peak_mib(found <- run(globalenv()))
  route <- ggmlvk::ggml_vulkan_report()
  error <- if (identical(found, expected)) 0 else relative_error(found, expected)
  largest <- max(vapply(c(data, list(found)), utils::object.size, 0)) / 2^20
  rm(found, expected)
  seconds <- time_paused(run(globalenv()), idle = idle)
  note <- sprintf("%s, %.1f times the memory", route$kernel, peak / largest)
  show_row(strtrim(deparse1(call), 44L), seconds, "base R", in_base_r, error, note)
  invisible(seconds)
}

ggmlvk::ggml_accelerate()
n <- scaled(5e7)
p <- stats::runif(1000)
compare(rnorm(n), pause)
compare(rbinom(n, 2, p), pause)
compare(runif(n))
compare(rexp(n))
compare(rpois(n, 3))
compare(rpois(n, 30))
compare(rgamma(n, 2.5))
compare(rbeta(n, 2, 5))
compare(sample(1000, n, replace = TRUE))

x <- rnorm(n)
compare(order(x), pause)
x <- x[seq_len(n / 5)]
p <- runif(n / 5)
compare(sort(x))
compare(rank(x))
compare(median(x))
compare(quantile(x))
compare(mad(x))
compare(p.adjust(p, "BH"))

x <- matrix(rnorm(n), ncol = scaled(5000))
compare(apply(x, 2, rank), pause)
compare(apply(x, 1, median), pause)
compare(apply(x, 1, sd))
x <- x[seq_len(min(dim(x))), seq_len(min(dim(x)))]
compare(as.dist(x))
compare(t(x))
compare(scale(x))
compare(sweep(x, 1, x[, 1]))
compare(rowSums(x))
compare(colMeans(x))
compare(matrix(x, 1))
compare(`diag<-`(x, 0))
d <- stats::dist(x[, seq_len(ncol(x) / 100)])
compare(hclust(d, "average")$height)
compare(hclust(d, "ward.D2")$height)

edge <- scaled(4096)
x <- matrix(rnorm(edge^2), edge)
seconds <- compare(fft(x), pause)
cupy <- time_peers(paused = "fft", list(
  fft = c(sprintf("a = normal(%d, %1$d)", edge), "cp.fft.fft2(cp.asarray(a)).get()")
))
show_row("fft(x)", seconds, "CuPy", cupy[["fft"]])
x <- rnorm(scaled(1e7))
compare(fft(x))

# These are the threads' only if no device gets them.
ggmlvk::ggml_vulkan_shutdown()
Sys.setenv(GGML_VK_VISIBLE_DEVICES = "99")
x <- matrix(rnorm(scaled(4000) * 500), ncol = 500)
gaps <- replace(x, seq(1, length(x), 101), NA)
compare(cor(x))
compare(cor(gaps, use = "pairwise"))
compare(dist(x))
