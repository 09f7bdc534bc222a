# Shows that the comparison passes rounding and nothing else, before it is trusted with any example.

source("tools/examples/differences.R", local = TRUE)

plain <- list(
  values = list(x = c(1, -2, 0, NA), n = 3L), output = c("a 0.125 0 7", "b"), warnings = "w",
  seed = 1L, kernels = 1L
)
parts_after <- function(...) names(differences(plain, utils::modifyList(plain, list(...))))

stopifnot(
  !length(parts_after(values = list(x = c(1 + 1e-12, -2, 1e-15, NA)))),
  !length(parts_after(output = c("a  1.26e-01 -2.2e-16 7", "b"))),
  identical(parts_after(values = list(x = c(1, 2, 0, NA))), "values"),
  identical(parts_after(values = list(x = c(1.001, -2, 0, NA))), "values"),
  identical(parts_after(values = list(x = c(1, -2, 0, NaN))), "values"),
  identical(parts_after(values = list(n = 3)), "values"),
  identical(parts_after(values = list(n = NULL)), "values"),
  identical(parts_after(output = c("a -0.125 0 7", "b")), "output"),
  identical(parts_after(output = c("a 0.127 0 7", "b")), "output"),
  identical(parts_after(output = c("a 0.125 0 8", "b")), "output"),
  identical(parts_after(output = "a 0.125 0 7"), "output"),
  identical(parts_after(warnings = NULL), "warnings"),
  identical(parts_after(error = "e"), "error"),
  identical(parts_after(seed = 2L), "seed"),
  identical(parts_after(kernels = 0L), "device")
)
