# What the known-answer tests add to a first use, beyond compiling, against the whole self-test.

source("bench/common.R")
show_machine()

# The first transfers pin the host memory that every later one uses.
invisible(as.matrix(as_gpu_matrix(normal_matrix(1024, 1024), 0)))
started <- now()
results <- ggml_vulkan_selftest(0)
whole <- now() - started
stopifnot(results$passed)

times <- .Call(ggmlvk:::wrap__device_test_times, 0L)
for (row in seq_along(times$family)) {
  show_row(paste("longest test of", times$family[row]), times$seconds[row], "self-test", whole)
}
