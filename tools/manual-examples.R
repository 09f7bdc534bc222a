# Runs the examples of the installed manual, in the folder that the first argument names.

setwd(commandArgs(trailingOnly = TRUE)[[1]])
library(ggmlvk)
stopifnot(ggml_vulkan_available())

pages <- tools::Rd_db("ggmlvk")
ran <- 0
for (page in names(pages)) {
  script <- sub("Rd$", "R", basename(page))
  tools::Rd2ex(pages[[page]], script, commentDonttest = FALSE)
  if (!file.exists(script)) next
  cat(page, "\n")
  capture.output(source(script, local = new.env(), print.eval = TRUE))
  ran <- ran + 1
}
stopifnot(ran > 0)
cat("The examples of", ran, "pages ran.\n")
