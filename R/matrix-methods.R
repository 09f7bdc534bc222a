#' R's matrix code on resident matrices
#'
#' Most code for plain matrices runs unchanged on the result of [as_gpu_matrix()], with base R's
#' values, types, names, warnings and errors. A result that is a matrix stays resident, and a vector
#' or a scalar is plain. [ggml_vulkan_report()] tells where the last operation ran. The methods
#' work with the Matrix package attached before or after this one.
#'
#' @section On the device:
#' * [Products][ggmlvk_matrix-products]: `%*%`, `crossprod()`, `tcrossprod()`, `t()`.
#' * [Elementwise operations][ggmlvk_matrix-elementwise]: the operators, `exp()` and its kin,
#'   `is.na()`, `is.finite()`, `ifelse()`, `pmax()`, `pmin()`, `plogis()`, `sweep()`.
#' * Factorisations: `chol()`, `solve()`, `backsolve()`, `chol2inv()`, `det()`.
#' * Margins: `rowSums()`, `colSums()`, `rowMeans()`, `colMeans()`, `scale()`.
#' * Summaries: `sum()`, `prod()`, `mean()`, `min()`, `max()`, `range()`, `any()`, `all()`,
#'   `anyNA()`, `which()`.
#' * Indexing: `[`, `[[`, `diag()`, their replacement forms, `head()`, `tail()`, `subset()`.
#' * Shape: `cbind()`, `rbind()`, `dim<-`.
#'
#' `dim()`, `length()`, `dimnames()`, `rownames()`, `colnames()`, the setters of names,
#' `is.matrix()` and `is.numeric()` touch no cell. `print()` and `str()` fetch only a corner.
#'
#' Sums are added in a fixed order and carry their rounding error along, so long ones lose no
#' digits. In `"f32"` and `"f16"` they have the range of `"f32"`.
#'
#' An index may be of any kind that base R takes, or a resident matrix. An assignment copies the
#' matrix on the device, so replace many cells at once, not one in each turn of a loop.
#'
#' @section On the host:
#' These fetch the matrix themselves, and then run base R's code.
#' * Conversions: `as.matrix()`, `as.vector()`, `as.numeric()` and its kin, `as.data.frame()`,
#'   `c()`, `drop()`, `format()`.
#' * Comparisons: `all.equal()` and testthat's `expect_equal()`, with a plain matrix on either side.
#' * `apply()`, `lapply()`, `outer()`, `kronecker()`, `svd()`, `eigen()`, `qr()`, `prcomp()`.
#' * `sort()`, `order()`, `median()`, `quantile()`, `summary()`, `unique()`, `diff()`, `rowsum()`,
#'   `table()`, a trimmed `mean()`, and many more.
#'
#' @section What needs as.matrix() first:
#' R lets no package extend the following. They stop with an error:
#' * Model fitting: `lm.fit()`, or a resident term in a formula.
#' * Functions that hand their argument straight to compiled code, such as `norm()`, `fft()`,
#'   `dnorm()`, `match()`, `which.max()`, `atan2()`, `complete.cases()`, `qr.coef()`, `cat()`,
#'   `runmed()`, `write.csv()` and `Matrix::Matrix()`.
#' * A plain function where this package attaches a generic: `stats::cor()` or `base::colSums()`
#'   by its full name, or inside another package.
#' * `max(0, x)` and other summaries whose first argument is plain. Write `max(x, 0)`.
#' * `plain[x]`, `plain[i, j] <- x`, `storage.mode<-`, `if (x)`, `&&` and `for (cell in x)`. Write
#'   `stopifnot(x > 0)` with `all()`.
#'
#' These see the object and not its cells:
#' * `typeof()`, `class()`, `inherits()`, `is.double()`, `is.integer()`, `is.logical()`,
#'   `identical()`, `attr()` and `attributes()`.
#' * `isTRUE()` and `isFALSE()`, which are always `FALSE`. For a 1 by 1 matrix, write
#'   `isTRUE(drop(x))`.
#' * `c(1, x)`, `append()`, `unlist()`, `sapply()` and `apply()`, which leave resident matrices in a
#'   list.
#' * `base::drop()` by its full name, which returns the matrix, and `all.equal()` of lists that hold
#'   resident matrices.
#' * `ts()`, `I()`, `mode<-`, `marginSums()` and `proportions()`, which put a class on an object
#'   that then cannot be used.
#'
#' A resident matrix has no attributes but its dimnames and those that `scale()` sets. The latter
#' last through assignment, arithmetic, `t()` and `as.matrix()`, as in base R.
#'
#' @return What base R returns, with a resident matrix in place of a plain one.
#' @examples
#' x <- as_gpu_matrix(as.matrix(iris[1:4]))
#' colMeans(x)
#' x[x > 7] <- NA
#' range(x, na.rm = TRUE)
#' cbind(intercept = 1, scale(x)[1:3, ])
#' lm.fit(as.matrix(x[1:50, 1:2]), x[1:50, 3])$coefficients
#' @name ggmlvk_matrix-methods
#' @aliases colSums rowSums colMeans rowMeans which diag drop all.equal
#' @aliases colSums,ggmlvk_matrix-method rowSums,ggmlvk_matrix-method which,ggmlvk_matrix-method
#' @aliases colMeans,ggmlvk_matrix-method rowMeans,ggmlvk_matrix-method diag,ggmlvk_matrix-method
#' @aliases drop,ggmlvk_matrix-method show,ggmlvk_matrix-method
#' @aliases all.equal,ANY,ggmlvk_matrix-method all.equal,ggmlvk_matrix,ggmlvk_matrix-method
#' @aliases coerce,ggmlvk_matrix,logical-method
NULL
