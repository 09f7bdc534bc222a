sweep_data <- function() {
  x <- with_labels(matrix(withr::with_seed(1, round(stats::rnorm(24), 1)), 6))
  x[2, ] <- x[1, ]
  list(
    x = x, s = crossprod(x) + diag(4), m = x > 0, k = matrix(c(1:3, 1:3, 4:9), 4),
    g = replace(x, 9, NA), v = unname(x[, 1, drop = FALSE])
  )
}

seeded <- function(call) bquote(withr::with_seed(1, .(call)))

test_that("base R's other functions give the plain matrix's answer", {
  calls <- expression(
    svd(x), prcomp(x)$sdev, princomp(x[-1, 1:3])$sdev, apply(x, 1, max), eigen(s), qr(x),
    qr.solve(s, 1:4), norm(x, "2"), kappa(s), outer(v, v), v %o% 1:2, kronecker(s, k), s %x% k,
    unique(x), duplicated(x), anyDuplicated(x), rev(x), sort(x), order(x), rank(x), median(x),
    quantile(x), sd(x), mad(x), IQR(x), fivenum(x), summary(x), rep(x, 2), rep_len(x, 3),
    rep.int(x, 2), seq_along(x), seq(x), lapply(k, sqrt), sapply(k, sqrt), vapply(k, sqrt, 0),
    Map(`+`, k, k), mapply(max, k, 2), Reduce(`+`, k), Filter(function(a) a > 2, k), is.matrix(x),
    isSymmetric(s), upper.tri(s), lower.tri(x), row(x), col(x), aperm(x), table(k), tabulate(k),
    factor(k), as.factor(k), format(x), prettyNum(x), toString(k), paste(k), paste0("a", k),
    as.character(k), as.vector(x), as.numeric(k), as.integer(x), as.logical(x), as.complex(k),
    as.list(k), as.array(x), as.table(x), as.data.frame(x), data.frame(x), data.frame(a = 1:6, x),
    data.matrix(x), c(x), c(x, 1, k), unlist(x), append(x, 1), matrix(x, 2), array(x, 2:4), NROW(x),
    NCOL(x), lengths(x), names(x), rownames(x), row.names(x), labels(x), diff(x), cumsum(x),
    cummax(x), max.col(x), rowsum(x, rep(1:2, 3)), split(x, 1:2), cut(x, 3), findInterval(x, 0),
    union(k, 1), intersect(k, 1:2), setdiff(k, 1), is.element(1, k), subset(x, c(TRUE, FALSE)),
    subset(x, select = c2), na.omit(g), weighted.mean(x, abs(x)), weighted.mean(1:24, abs(x)),
    cov2cor(s), mahalanobis(x, 1:4, s), dist(x)[1:3], cmdscale(dist(x)), kmeans(x, 2)$size,
    cancor(x[, 1:2], v)$cor, prop.table(k), addmargins(k), zapsmall(x), jitter(x), sample(k),
    replace(x, 2, 0), embed(x, 2), toeplitz(k[, 1]), as.ts(v), acf(v, plot = FALSE)$acf,
    filter(v, 1), ecdf(x)(0), density(x)$bw, t.test(x)$p.value, Re(x), Im(x), Mod(x), Conj(x),
    xor(m, m), isTRUE(m[1, 1, drop = FALSE]), is.unsorted(k), tapply(k, rep(1:2, 6), sum),
    ave(v, rep(1:2, 3)), aggregate(x, list(rep(1:2, 3)), sum), by(x, rep(1:2, 3), sum)[1],
    merge(k, k), asplit(x, 1), slice.index(x, 1), expand.grid(v, 1:2), trimws(k), rev(k)[1],
    setNames(k, 1:12), `length<-`(k, 3), `is.na<-`(x, 2), provideDimnames(k), base::diag(x),
    base::sweep(x, 2, 1:4), base::ifelse(m, x, 0), base::pmax(x, 0), is.vector(x), is.list(x),
    hist(x, plot = FALSE)$counts, boxplot(x, plot = FALSE)$stats, boxplot.stats(x)$stats,
    xy.coords(x)$y, medpolish(x, trace.iter = FALSE)$overall, poly(v, 2)[1], approx(v, n = 3),
    nlevels(x), relist(1:12, k), as.dist(s)[1:2], ftable(k)[1], rowMeans(x)[1],
    lsfit(v, 1:6)$coefficients, optim(c(1, 1), function(b) sum((x[, 1:2] %*% b)^2))$convergence,
    do.call(sum, as.list(k)), crossprod(1:6, x), mapply(identity, k), anyNA(list(g), TRUE),
    rev(as.list(v)), rapply(list(k), sum), sort.int(k), combn(v, 2), rowSums(is.na(g)), ppoints(v),
    scale(x, FALSE, FALSE), ksmooth(1:6, v)$y, lag(v), cumprod(k), trunc(x),
    format(v, nsmall = 2), make.names(k), nchar(format(x)), array(1:24, dim(x)) + x, mean(x[x > 0]),
    as.single(v), is.finite(x), tcrossprod(v), unsplit(split(v, 1:2), rep(1:2, 3)), diffinv(x),
    wilcox.test(v, exact = FALSE)$p.value, friedman.test(x)$p.value, qqnorm(v, plot.it = FALSE)$x,
    na.exclude(g)
  )
  compare_on <- function(device) {
    resident <- function(x) as_gpu_matrix(x, device)
    expect_like_base(lapply(calls, seeded), sweep_data(), resident, 1e-12, on_devices = FALSE)
  }
  compare_on("cpu")
  need_devices(2L)
  # A method that is missing is missing anywhere, and each further operator costs a compilation.
  calls <- calls[vapply(calls, function(call) length(all.names(call)) == 2L, NA)]
  compare_on(0:1)
})

test_that("functions that cannot read a resident matrix stop, and never answer wrongly", {
  calls <- expression(
    norm(x), rcond(s), coef(lm(v ~ x[, 2])), coef(lm(1:6 ~ v)), lm.fit(x, 1:6)$coefficients,
    model.matrix(~v), formatC(x), sprintf("%d", k), nchar(k), which.max(x), which.min(x),
    match(k, 1:3), k %in% 1:3, 2 %in% k, na.fail(x), complete.cases(g), cov.wt(x), stats::cor(x),
    stats::var(x), fft(x), mvfft(x), proportions(k, 1), chisq.test(k)$p.value, dnorm(x), pnorm(x),
    besselJ(abs(x), 1), atan2(x, 1), choose(k, 2), max(0, x), sum(1, x), range(0, x),
    `storage.mode<-`(x, "integer"), `mode<-`(k, "double"), base::colSums(x), base::which(m),
    chol2inv(s), backsolve(s, 1:4), det(s), solve(s), chol(s), capture.output(write.csv(k)),
    capture.output(write.table(k)), capture.output(cat(k)), capture.output(write(k, "")),
    as.raster(m)[1], bitwAnd(k, 1L), (1:24)[m], .colSums(x, 6, 4), seq_len(k[1, 1, drop = FALSE]),
    if (m[1, 1, drop = FALSE]) 1 else 2, I(x)[1], noquote(k)[1], as.Date(k, "1970-01-01"), var(v),
    fisher.test(k)$p.value
  )
  data <- sweep_data()
  residents <- lapply(data, as_gpu_matrix, "cpu")
  for (call in calls) {
    expected <- outcome_of(eval(call, data))$value
    found <- outcome_of(eval(call, residents))
    right <- !is.null(found$error) || isTRUE(all.equal(found$value, expected))
    expect_true(right, label = deparse(call))
  }
})

test_that("Matrix() does not flatten a resident matrix", {
  skip_if_not_installed("Matrix")
  expect_error(Matrix::Matrix(as_gpu_matrix(diag(2), "cpu")))
})
