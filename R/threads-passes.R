# Copies and sums of large plain matrices. Their plans let a small or unusual call go unreported.

#' @include ops-declare.R
NULL

declare_threaded(
  "base::matrix", c("data", "nrow", "ncol", "byrow"), is_quick = TRUE,
  left_to_r = c("data that is recycled, or a sequence such as `1:n`", "a call with `dimnames`")
)

declare_threaded(
  "base::diag<-", c("x", "value"), is_quick = TRUE, left_to_r = "an integer or logical matrix"
)

local(for (name in c("colSums", "rowSums", "colMeans", "rowMeans")) {
  declare_threaded(
    paste0("base::", name), c("x", "na.rm"), methods = "own", is_quick = TRUE,
    left_to_r = "integers, logicals, or a call with `dims`",
    proof = function() {
      x <- matrix(uneven_values(120), 12L)
      x[1:2, 1:2] <- c(NA, NaN, NaN, NA)
      list(list(x = x), list(x = x, na.rm = TRUE))
    }
  )
})
