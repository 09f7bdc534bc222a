# What ggml_accelerate() costs a script that it cannot help, and how soon it helps one that it can.
source("bench/common.R")

# The median seconds of whole processes for each of the `scripts`, which take turns.
time_processes <- function(scripts, runs, commands = "Rscript") {
  files <- vapply(scripts, function(code) {
    writeLines(code, file <- tempfile(fileext = ".R"))
    file
  }, "")
  once <- function(command, file) {
    started <- now()
    stopifnot(system(paste(command, shQuote(file))) == 0L)
    now() - started
  }
  # The first turn fills the caches.
  turns <- replicate(runs + 1L, mapply(once, commands, files))
  apply(turns[, -1L], 1L, stats::median)
}

line <- "ggmlvk::ggml_accelerate()"
seconds <- time_processes(list(line, "invisible()"), 15L)
note <- sprintf("%+.0f ms", 1e3 * (seconds[1] - seconds[2]))
show_row("A process with the line alone", seconds[1], "bare R", seconds[2], note = note)

product <- sprintf("x <- matrix(0.5, %d, %1$d); y <- x %%*%% x", scaled(4000))
named <- sub("x %*% x", 'ggmlvk::ggml_matmul(x, x, "gpu")', product, fixed = TRUE)
seconds <- time_processes(list(c(line, product), named, product), 5L)
show_row("A process with the line and one product", seconds[1], "base R", seconds[3])
show_row("The same by ggml_matmul() on the GPU", seconds[2], "base R", seconds[3])

fits <- "cat(system.time({ lm(mpg ~ hp, mtcars); glm(am ~ hp, binomial, mtcars) }, FALSE)[[3]])"
first_fits <- function(code) {
  once <- function() as.numeric(system2("Rscript", c("-e", shQuote(code)), stdout = TRUE))
  stats::median(replicate(7L, once()))
}
seconds <- c(first_fits(paste(line, fits, sep = "; ")), first_fits(fits))
show_row("The first tiny lm() and glm()", seconds[1], "base R", seconds[2])
