# Every generic that the package attaches is called, in a fresh R, on plain and resident matrices
# and on one of Matrix's.
run_with_packages <- function(packages) {
  skip_on_cran()
  skip_if_not_installed("callr")
  skip_if_not_installed("Matrix")
  callr::r(args = list(packages), function(packages) {
    said <- utils::capture.output(type = "message", for (name in packages) {
      library(name, character.only = TRUE)
    })
    plain <- matrix(c(4, 1, 0.5, 1, 3, 0.2, 0.5, 0.2, 2), 3)
    shared <- expression(
      x %*% x, crossprod(x), tcrossprod(x, x), crossprod(1:3, x), t(x), x + 1, exp(x), colSums(x),
      rowSums(x), colMeans(x), rowMeans(x), mean(x), sum(x), which(x > 1), diag(x), x[2:3, ],
      `diag<-`(x, 0), drop(x[, 1, drop = FALSE]), cbind(x, x), rbind(x, x), head(x, 2),
      isSymmetric(x), all.equal(x, x), unname(x), as.vector(x), diff(x), zapsmall(x), chol(x),
      solve(x), solve(x, x), det(x), determinant(x), chol2inv(chol(x))
    )
    own <- expression(
      var(x), cov(x), cor(x), c(dist(x)),
      ifelse(x > 1, x, 0), pmax(x, 1), pmin(1, x), plogis(x), sweep(x, 2, 1:3), scale(x),
      all.equal(as.matrix(x), x), summary(x), format(x), kronecker(x, x), as.array(x), qr(x)$rank,
      backsolve(x, 1:3), forwardsolve(x, x)
    )
    wrong <- function(calls, x) {
      fetch <- function(value) if (isS4(value)) unname(as.matrix(value)) else value
      differs <- function(call) {
        expected <- eval(call, list(x = plain), as.environment("package:stats"))
        found <- tryCatch(fetch(eval(call, list(x = x), globalenv())), error = conditionMessage)
        !isTRUE(base::all.equal(found, expected))
      }
      as.character(Filter(differs, calls))
    }
    list(
      said = said,
      plain = wrong(c(shared, own), plain),
      resident = wrong(c(shared, own), ggmlvk::as_gpu_matrix(plain, "cpu")),
      Matrix = if ("Matrix" %in% packages) wrong(shared, Matrix::Matrix(plain)) else character()
    )
  })
}

test_that("attaching is silent, and methods work with Matrix absent, before or after", {
  nothing <- sapply(c("said", "plain", "resident", "Matrix"), function(name) character())
  for (packages in list("ggmlvk", c("Matrix", "ggmlvk"), c("ggmlvk", "Matrix"))) {
    expect_identical(run_with_packages(packages), nothing, label = toString(packages))
  }
})
