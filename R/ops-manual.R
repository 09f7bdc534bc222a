# The help page of what is accelerated, whose tables are made from the declarations.

#' What is accelerated, and what is left to R
#'
#' @description
#' After [ggml_accelerate()], the functions on this page run on the GPU or on the CPU's threads
#' wherever that is expected to be faster. Beside each are the calls that it leaves to R's own code.
#' Every function, even one with nothing beside it, also leaves these:
#'
#' * Work that is too small to gain, such as `solve(diag(10))`.
#' * Data that is not real numbers, such as `sort(letters)` or a complex matrix. Only the Fourier
#'   transforms take complex values, and only `sample()` takes text.
#' * An object that has its own method, such as a matrix from the package Matrix in `x %*% y`. For a
#'   sparse product, call [ggml_matmul()].
#' * A call that is wrong, so that its error is R's.
#'
#' A call that is left to R gives the same answer as ever. [ggml_vulkan_report()] says where the
#' last call ran, and why. It passes over calls that plainly belong to R, such as `sort(letters)` or
#' `rnorm(1)`.
#'
#' Some functions are in two tables. The threads take `cor()`, `cov()`, `var()` and `dist()` if
#' there is no GPU, or if the work would not repay it. They take the others unless the result would
#' stay on the GPU, or the option `ggmlvk.device` is `"gpu"`.
#'
#' @section On the GPU:
#' `r function_table(function(op) length(op$args) && !is_adapter(op) && !op$on_threads)`
#'
#' The functions of base R and stats that lead to these gain too, such as [lm()], [glm()], [aov()],
#' [predict()], [prcomp()], [cmdscale()], [factanal()], [det()] and [kappa()]. So does an S4 generic
#' that has one as its default.
#'
#' R also gets work for which the GPU has no room, and all but the products if the GPU has no double
#' precision. The [page on distribution functions][ggmlvk_matrix-distributions] says which
#' parameters and values are extreme.
#'
#' @section On the GPU, for a matrix that is already there:
#' Copying a plain matrix to the GPU takes longer than one pass over it. So arithmetic, indexing and
#' these functions run there only for a [resident result][ggmlvk-resident]:
#' `r listed_functions(is_for_resident)`.
#' The [page on resident matrices][ggmlvk_matrix-methods] lists the rest.
#'
#' @section On the CPU's threads:
#' These need no GPU. With any number of threads, their results and the `.Random.seed` after them
#' are identical to R's. Only the Fourier transforms differ, by rounding.
#'
#' `r function_table(function(op) op$on_threads)`
#'
#' Copies, sums, `scale()` and `sweep()` never use the threads for fewer than about half a million
#' values, and the first few larger calls may be left to R as well. In `t(x) %*% y` and
#' `x %*% t(y)`, the GPU needs no transpose.
#'
#' Draws need the default kinds of [RNGkind()], except for the starts of `kmeans()`. The functions
#' that order values leave factors, dates and other classes to R. Before its first use, a function
#' whose bits depend on the build of R is compared with R's own, and is left to R if they differ.
#'
#' @section Other packages' functions:
#' These have *adapters*, which do the heavy part on the GPU. They return the package's own object,
#' with its ties, warnings and use of random numbers.
#'
#' `r function_table(is_adapter, "Left to the package")`
#'
#' An adapter serves the bare name, such as `vegdist()`, once its package is attached. With
#' `ggml_accelerate(packages = "vegan")` it also serves `vegan::vegdist()`. The functions of any
#' package that you name reach the adapters of the functions that it has or imports.
#'
#' For the same seed, irlba's functions take the same iterations and give the same values. Their
#' vectors have irlba's signs, except where rounding decides those. That happens for many of the
#' later vectors, whose signs in irlba itself change with the last digit of one cell.
#'
#' An argument is *computed* if the call has an expression for it, as in `prob = k > 1`, and not a
#' constant or a name. The package's own code also gets any argument that an adapter does not know,
#' and every call if its version is outside this range:
#'
#' `r version_table()`
#'
#' @seealso [ggml_fit_many()], [ggml_knn()], [ggml_svd()] and [ggml_dist()], which go beyond base
#'   R's functions. [gpu-Rscript] for compiled code.
#' @name ggmlvk-functions
NULL

# The operations for functions of R and other packages that are to `keep`, in alphabetical order.
documented <- function(keep) {
  ops <- declared(function(op) op$package != "ggmlvk")
  ops <- Filter(keep, c(ops, Filter(length, lapply(ops, `[[`, "for_plain"))))
  ops[order(tolower(names(ops)), method = "radix")]
}

function_label <- function(name) {
  paste0("`", name, ifelse(name %in% c("%*%", "diag<-"), "", "()"), "`")
}

listed_functions <- function(keep) {
  shown <- function_label(names(documented(keep)))
  paste(c(if (length(shown) > 1L) toString(shown[-length(shown)]), shown[length(shown)]),
        collapse = " and ")
}

# The columns in `...` have their headings as their first elements.
markdown_table <- function(...) {
  rows <- paste("|", paste(..., sep = " | "), "|")
  paste(append(rows, paste0("|", strrep("---|", ...length())), 1L), collapse = "\n")
}

# Help in a console or a PDF never wraps a cell. So each phrase of `left_to_r` gets a row, and a
# long one goes on in further rows that start with dots.
function_table <- function(keep, heading = "Left to R") {
  phrases <- lapply(documented(keep), function(op) {
    rows <- lapply(op$left_to_r, strwrap, width = 52L, prefix = "... ", initial = "")
    if (length(rows)) unlist(rows) else ""
  })
  names <- rep(names(phrases), lengths(phrases))
  markdown_table(
    c("**Function**", ifelse(duplicated(names), "", function_label(names))),
    c(paste0("**", heading, "**"), unlist(phrases))
  )
}

version_table <- function() {
  ranges <- lapply(documented(is_adapter), function(op) c(op$package, op$adapter$versions))
  column <- function(n) vapply(unique(ranges), `[[`, "", n)
  markdown_table(
    c("**Package**", column(1L)), c("**From**", column(2L)), c("**Before**", column(3L))
  )
}
