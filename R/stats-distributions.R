# Distribution functions of plain and resident numbers.

#' @include ops-declare.R
NULL

#' Distribution functions on the GPU
#'
#' `pnorm()`, `qnorm()`, `pt()`, `pchisq()`, `pgamma()`, `pf()` and `pbeta()` run on a GPU (a
#' device) if their first argument is a [resident][ggmlvk-package] matrix. After
#' [ggml_accelerate()], they also do so for a large plain vector, matrix or array. They have the
#' arguments of the functions in stats, with `lower.tail` and `log.p`, and recycle their parameters
#' as those do. Beside a resident matrix, a parameter may be a resident matrix of the same shape.
#' Write `pt(x, 5)` and not `stats::pt(x, 5)`, which always runs on the CPU.
#'
#' @section Accuracy:
#' The error is at most 1e-12 of each value, however far into a tail it lies, down to 2.2e-308,
#' below which doubles lose digits. For `qnorm()` with a `mean`, that holds before the mean is
#' added.
#'
#' A matrix in `"f32"` or `"f16"` is worked on in double precision, and the result is rounded to the
#' matrix's own. Only `pnorm()` is an [elementwise operation][ggmlvk_matrix-elementwise] like any
#' other, which works in single precision there and can be part of [ggml_fuse()].
#'
#' @section What runs on the CPU:
#' R's own code computes the whole call, with its own warnings and errors, if any cell has a
#' parameter outside these ranges. [ggml_vulkan_report()] then says so.
#'
#' | Function | Parameters that a device takes |
#' |---|---|
#' | `pnorm()`, `qnorm()` | A finite `mean`, and an `sd` from 1e-300 to 1e300 |
#' | `pt()` | `df` from 0.1 to 2e8 |
#' | `pchisq()` | `df` from 0.1 to 2000 |
#' | `pgamma()` | `shape` from 0.05 to 1000, and a `rate` or a `scale` from 1e-300 to 1e300 |
#' | `pf()` | `df1` and `df2` from 0.1 to 2e8, of which one is at most 2000 |
#' | `pbeta()` | `shape1` and `shape2` from 0.05 to 1e8, of which one is at most 1000 |
#'
#' Missing values, infinite arguments and the ends of the support stay on the device. These go to R
#' too:
#'
#' * A call with `ncp`, or with a parameter that is longer than the first argument.
#' * A plain vector that has a class, or fewer than 256 values.
#' * In `qnorm()`, a number that is no probability, or a logarithm below -745.
#' * In `pchisq()`, `pgamma()`, `pf()` and `pbeta()`, an argument inside the support that is below
#'   about 1e-280 or above 1e280 once it is scaled. In `pt()`, a finite one beyond about 1e140.
#' * In `pbeta()` with one shape between 1 and 40 and the other above 40, a tail below about 1e-235
#'   on the side away from the bulk. R's own values may underflow there, with a warning, and a
#'   script keeps both. The same holds in `pf()`, whose shapes are half its degrees of freedom.
#' * Any call on a device that has no double precision.
#'
#' @return What the function in stats gives, with the attributes of the first argument. It is
#'   resident if that is.
#' @examples
#' t <- as_gpu_matrix(matrix(c(-40, -2, 0, 0.5, 3, NA), 2))
#' as.matrix(2 * pt(-abs(t), df = 10))
#' as.matrix(pchisq(t^2, 1, lower.tail = FALSE, log.p = TRUE))
#' as.matrix(qnorm(pt(t, 5), sd = 0.02))
#' @name ggmlvk_matrix-distributions
#' @evalRd method_aliases("qnorm", "pt", "pchisq", "pgamma", "pf", "pbeta")
#' @importFrom stats qnorm pt pchisq pgamma pf pbeta
NULL

# `args` are the first argument and the parameters. Only the first is an operand, so that a small
# call evaluates no other before R's own code does.
declare_distribution <- function(name, args, check, methods = "S4") {
  declare_op(
    paste0("stats::", name), c(args, "lower.tail", "log.p"), methods = methods, stays = any,
    leads = FALSE, glance = "length", is_quick = TRUE, checks = list(elementwise = check),
    left_to_r = paste0(
      if ("ncp" %in% names(formals(getExportedValue("stats", name)))) "`ncp`, and ",
      "extreme parameters or values"
    ),
    marks = function(job) marks_like(job[[args[1L]]]),
    run = function(job) {
      resident <- Filter(function(name) is_resident(job[[name]]), args[-1L])
      for (name in resident) job[[name]] <- current_form(job[[name]])
      if (!ready(c(resident_operands(job), mget(resident, job)))) {
        return(declined(in_main_memory))
      }
      start_job(job)
    }
  )
}

# The names in the checks are those of selftest_data().
# nolint start: object_usage_linter.
local({
  near <- function(...) {
    lapply(checks_of(..., roundoffs = 4096, by_cell = TRUE), c, only_in_doubles = TRUE)
  }
  # A resident matrix has an elementwise method, which runs the same functions of the library.
  declare_distribution("pnorm", c("q", "mean", "sd"), near(pnorm(b)), methods = "own")
  declare_distribution("qnorm", c("p", "mean", "sd"), near(qnorm(abs(x))))
  declare_distribution("pt", c("q", "df"), near(pt(a, 5)))
  declare_distribution("pchisq", c("q", "df"), near(pchisq(a, 3, lower.tail = FALSE)))
  declare_distribution("pgamma", c("q", "shape", "rate", "scale"), near(pgamma(a, 2.5, 2)))
  declare_distribution("pf", c("q", "df1", "df2"), near(pf(a, 3, 20, lower.tail = FALSE)))
  declare_distribution("pbeta", c("q", "shape1", "shape2"), near(pbeta(x, 2.5, 0.5, log.p = TRUE)))
})
# nolint end
