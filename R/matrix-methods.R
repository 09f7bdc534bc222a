#' R's matrix code on resident matrices
#'
#' The result of [as_gpu_matrix()] is an R matrix, so any function that takes a matrix takes it. The
#' functions below run on its devices, with base R's values, types, attributes, warnings and errors.
#' Any other function, in R or in C, downloads the matrix once and runs on the CPU. The matrix then
#' has a copy in both places. `as.matrix()` keeps no such copy, so save its result.
#'
#' [ggml_vulkan_report()] tells where the last operation ran, and how much R has downloaded since.
#' The methods work with the Matrix package attached before or after this one.
#'
#' @section On the device:
#' A result that is a matrix stays resident, and a vector or a scalar is plain.
#' * [Products][ggmlvk_matrix-products]: `%*%`, `crossprod()`, `tcrossprod()`, `t()`.
#' * [Elementwise operations][ggmlvk_matrix-elementwise]: the operators, `exp()` and its kin,
#'   `is.na()`, `is.finite()`, `ifelse()`, `pmax()`, `pmin()`, `plogis()`, `pnorm()`, `dnorm()`,
#'   `sweep()`.
#' * [Distribution functions][ggmlvk_matrix-distributions]: `pnorm()`, `qnorm()`, `pt()`,
#'   `pchisq()`, `pgamma()`, `pf()`, `pbeta()`.
#' * [Factorisations][ggmlvk_matrix-solve]: `chol()`, `solve()`, `backsolve()`, `chol2inv()`,
#'   `det()`, and `rcond()` of a square matrix.
#' * [Decompositions][ggmlvk_matrix-decompositions]: `eigen()`, `svd()`, `qr()`, `lm.fit()`,
#'   `lm.wfit()`, `prcomp()`. These return base R's objects, with plain contents.
#' * [Covariances][ggmlvk_matrix-covariance] and [distances][ggml_dist]: `var()`, `cov()`, `cor()`,
#'   `dist()`.
#' * Margins: `rowSums()`, `colSums()`, `rowMeans()`, `colMeans()`, `scale()`, `max.col()`, and
#'   `apply()` of `sum`, `mean`, `min`, `max`, `var` or `sd`, with or without `na.rm`.
#' * Summaries: `sum()`, `prod()`, `mean()`, `min()`, `max()`, `range()`, `any()`, `all()`,
#'   `anyNA()`, `which()`, `which.max()`, `which.min()`, and `norm()` of any type but `"2"`.
#' * Indexing: `[`, `[[`, `diag()`, their replacement forms, `head()`, `tail()`, `subset()`.
#' * Shape: `cbind()`, `rbind()`, `dim<-`.
#' * `outer()` and `kronecker()` with an arithmetic operator, `pmin` or `pmax`. These two return a
#'   plain array.
#'
#' In `log()`, `plogis()`, `dnorm()`, the distribution functions and the summaries, the resident
#' matrix must be the first argument: `max(x, 0)` runs on the device, and `max(0, x)` on the CPU.
#'
#' `dim()`, `length()`, `typeof()`, attributes and dimnames are read and set without touching a
#' cell. `print()` and `str()` say where the matrix is, and fetch only a corner. vctrs, and so
#' tibble, dplyr, tidyr and ggplot2, work on the plain matrix.
#'
#' Sums are added in a fixed order and carry their rounding error along, so long ones lose no
#' digits. In `"f32"` and `"f16"` they have the range of `"f32"`.
#'
#' An index may be of any kind that base R takes, or a resident matrix. An assignment copies the
#' matrix, so replace many cells at once, not one in each turn of a loop.
#'
#' Several of these are S4 generics that this package attaches. Called by its full name, as in
#' `stats::cor(x)`, or from inside another package, such a function runs on the CPU. As with any S4
#' generic, an error in an argument loses its class, so compute the argument first if you want to
#' catch that error by its class.
#'
#' @section Small matrices:
#' If a matrix was made with `device = "auto"`, work runs in base R whenever no operand and no
#' result has more than 65,536 cells. A GPU would take longer to answer. Such a matrix is uploaded
#' only when larger work needs it.
#'
#' @section What differs from a plain matrix:
#' This is about a matrix from [as_gpu_matrix()], and what is computed from it.
#' [The results of an accelerated script][ggmlvk-resident] differ in less.
#' * `class()`, `isS4()`, `is.object()`, `attributes()` and `identical()` see the class. So does S3
#'   dispatch, which finds a package's method for `"matrix"` but not one for `"numeric"`.
#' * A function that refuses every class it does not know needs `as.matrix(x)`. Such are
#'   `Matrix::Diagonal()`, `data.table::fifelse()`, `data.table::fcoalesce()` and, in some versions,
#'   `Matrix::drop0()`, `dplyr::if_else()` and `dplyr::case_when()`.
#' * `I()` and `noquote()` work, but R warns that the result is no longer an S4 object. After
#'   `class(x) <- "mine"` it is still one, so the console ignores a print method for that class.
#' * R's S4 dispatch can refuse `x[i, j]` in a function whose caller has left out an index or
#'   `drop`.
#' * `unclass(x)` is still marked as an S4 object, which `dput()` and `str()` cannot show. Use
#'   `as.matrix(x)`.
#' * A function that keeps attributes, such as `qlogis()`, leaves the class on its result. That is a
#'   valid matrix in main memory, and is uploaded each time that a device needs it. So is a matrix
#'   to which C code has had a pointer that it could write through, as `fft()` has. Pass it through
#'   [as_gpu_matrix()] to upload it only once.
#'
#' @return What base R returns, with a resident matrix in place of a plain one.
#' @examples
#' x <- as_gpu_matrix(as.matrix(iris[1:4]))
#' colMeans(x)
#' x[x > 7] <- NA
#' range(x, na.rm = TRUE)
#' cbind(intercept = 1, scale(x)[1:3, ])
#' coef(lm(x[, 3] ~ x[, 1:2]))
#' @name ggmlvk_matrix-methods
#' @aliases colSums rowSums colMeans rowMeans which diag drop all.equal
#' @aliases colSums,ggmlvk_matrix-method rowSums,ggmlvk_matrix-method which,ggmlvk_matrix-method
#' @aliases colMeans,ggmlvk_matrix-method rowMeans,ggmlvk_matrix-method diag,ggmlvk_matrix-method
#' @aliases drop,ggmlvk_matrix-method show,ggmlvk_matrix-method
#' @aliases all.equal,ANY,ggmlvk_matrix-method all.equal,ggmlvk_matrix,ggmlvk_matrix-method
#' @aliases norm rcond outer which.max which.min max.col apply
#' @aliases norm,ANY,missing-method rcond,ANY,missing-method
#' @aliases norm,ggmlvk_matrix,ANY-method norm,ggmlvk_matrix,missing-method
#' @aliases norm,ggmlvk_matrix,character-method rcond,ggmlvk_matrix,character-method
#' @aliases rcond,ggmlvk_matrix,ANY-method rcond,ggmlvk_matrix,missing-method
#' @aliases outer,ggmlvk_matrix,ANY-method outer,ANY,ggmlvk_matrix-method
#' @aliases outer,ggmlvk_matrix,ggmlvk_matrix-method kronecker,ggmlvk_matrix,ggmlvk_matrix-method
#' @aliases kronecker,ggmlvk_matrix,ANY-method kronecker,ANY,ggmlvk_matrix-method
#' @aliases which.max,ggmlvk_matrix-method which.min,ggmlvk_matrix-method
#' @aliases max.col,ggmlvk_matrix-method apply,ggmlvk_matrix-method
#' @aliases coerce,ggmlvk_matrix,logical-method
NULL
