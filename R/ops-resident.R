# The functions that run on a device for resident matrices only. They have no plan, and are masked
# so that such a matrix finds its method where the package is not attached.

#' @include ops-declare.R
NULL

local({
  operands <- list(
    `base::drop` = "x", `base::norm` = "x", `base::rcond` = "x", `base::which` = "x",
    `base::which.max` = "x", `base::which.min` = "x", `base::max.col` = "m",
    `base::all.equal` = c("target", "current"), `base::ifelse` = "test", `base::pmax` = "...",
    `base::pmin` = "...", `stats::dnorm` = "x", `stats::plogis` = "q"
  )
  for (name in names(operands)) {
    is_single <- length(operands[[name]]) == 1L && operands[[name]] != "..."
    declare_op(
      name, args = NULL, operands[[name]], methods = "own", leads = FALSE, is_quick = TRUE,
      glance = if (is_single) "class"
    )
  }
})

declare_op("ggmlvk::fetch", "x", methods = NULL, leads = FALSE, marks = function(x) marks_like(x))
