# kmeans() through its mask, from R's data to R's result.

source("bench/common.R")
show_machine()

# Points around some `groups` of centres.
grouped <- function(rows, cols, groups, spread) {
  centres <- normal_matrix(groups, cols)
  scale(centres[sample(groups, rows, TRUE), ] + spread * normal_matrix(rows, cols))
}

# Base R runs once. The error is 0 if the two results are identical, and otherwise 1.
compare <- function(work, call) {
  call <- bquote(suppressWarnings({
    set.seed(2)
    .(substitute(call))
  }))
  gc(verbose = FALSE)
  started <- now()
  expected <- eval(call, list(x = globalenv()$x), asNamespace("stats"))
  in_base_r <- now() - started
  seconds <- time_paused(found <- eval(call, globalenv()), idle = 0.2)
  report <- ggml_vulkan_report()
  error <- as.numeric(!identical(found, expected))
  show_row(work, seconds, "base R", in_base_r, error, paste(report$route, report$kernel))
}

set.seed(1)
ggml_accelerate()
x <- grouped(scaled(1e5), 40, 8, 2)
compare("kmeans, 100,000 x 40, k = 10, 10 starts", kmeans(x, 10, nstart = 10))
compare("  1 start", kmeans(x, 10))
compare("  1 start, Lloyd", kmeans(x, 10, 30, algorithm = "Lloyd"))
compare("  1 start, MacQueen", kmeans(x, 10, 30, algorithm = "MacQueen"))

x <- grouped(scaled(24000), 40, 8, 2)
compare("24,000 x 40, k = 2 to 10, 4 starts", lapply(2:10, function(k) kmeans(x, k, 50, 4)))
options(ggmlvk.threads = 1)
compare("  k = 10, on one thread", kmeans(x, 10, 50, 4))
options(ggmlvk.threads = NULL)

x <- grouped(scaled(12000), 20, 12, 0.3)
compare("12,000 x 20, k = 12, 5 starts", kmeans(x, 12, 50, 5))
x <- grouped(scaled(2e5), 3, 8, 1)
compare("200,000 x 3, k = 64, 1 start", kmeans(x, 64, 20))

for (rows in c(150, 1000)) {
  x <- grouped(rows, 4, 3, 0.5)
  work <- sprintf("%d x 4, k = 3, 5 starts, 200 calls", rows)
  compare(work, replicate(200, kmeans(x, 3, nstart = 5), simplify = FALSE))
}
