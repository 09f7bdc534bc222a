# 90 genes in 48 samples, which is more than an adapter leaves to the package for its size.
limma_case <- function() {
  samples <- data.frame(group = gl(3, 16), age = rnorm(48))
  names <- list(paste0("g", 1:90), paste0("s", 1:48))
  y <- matrix(rnorm(90 * 48, 8, runif(90, 0.3, 2)), 90, dimnames = names)
  means <- outer(2^runif(90, 0, 10), runif(48, 0.5, 2))
  list(
    y = y, design = stats::model.matrix(~ group + age, samples), w = matrix(rexp(90 * 48), 90),
    counts = matrix(stats::rnbinom(90 * 48, size = 5, mu = means), 90, dimnames = names)
  )
}

test_that("lmFit() gives limma's object for each form of the weights", {
  set.seed(1)
  list2env(limma_case(), environment())
  local_adapter("limma::lmFit")
  expect_no_match(expect_as_package(lmFit(y, design, weights = w))$reason, "went to limma")
  expect_as_package(lmFit(y, design))
  expect_as_package(lmFit(unname(y)))
  expect_as_package(lmFit(counts, unname(design), weights = w[1, ], method = "ls"))
  expect_as_package(lmFit(y, design, weights = w[, 1]))
  expect_as_package(lmFit(y, design, weights = replace(w[1, ], 5, 0)))
  genes <- data.frame(id = 90:1, row.names = rownames(y))
  held <- methods::new("EList", list(E = y, weights = w, genes = genes, design = design))
  expect_as_package(lmFit(held))
  expect_as_package(lmFit(held, design[, 1:2], weights = w[1, ]))
  expect_as_package(topTable(eBayes(lmFit(held)), coef = 2, number = Inf), tolerance = 1e-8)
})

test_that("lmFit() has limma's gaps, aliased terms and warnings", {
  set.seed(2)
  list2env(limma_case(), environment())
  local_adapter("limma::lmFit")
  y[50, 7] <- NA
  expect_as_package(lmFit(y, design))
  y[10, ] <- NA
  y[20, 1:16] <- NA
  y[30, 3] <- -Inf
  y[40, -c(1, 2, 17, 33)] <- NA
  w[60, 33:48] <- 0
  w[70, 1:2] <- c(NA, -1)
  expect_match(expect_as_package(lmFit(y, design, weights = w))$reason, "5 of the 90 fits")
  twice <- cbind(design[, 1:2], again = design[, 2], design[, 3:4])
  expect_output(expect_as_package(lmFit(y[-(1:41), c(1:48, 1:48)], rbind(twice, twice))), "again")
})

test_that("voom() gives limma's values and weights", {
  set.seed(3)
  list2env(limma_case(), environment())
  local_adapter("limma::voom")
  expect_as_package(voom(counts, design))
  expect_as_package(voom(counts))
  counts[1:3, ] <- 0
  counts[5, ] <- counts[6, ]
  sizes <- 1e6 * runif(48, 1, 2)
  expect_as_package(voom(unname(counts), design, lib.size = sizes, span = 0.3))
  expect_as_package(voom(counts, design, lib.size = sizes))
  # limma knows edgeR's object by its class and its parts.
  samples <- data.frame(group = gl(3, 16), lib.size = sizes, norm.factors = runif(48, 0.8, 1.2))
  held <- structure(list(counts = counts, samples = samples), class = "DGEList")
  expect_as_package(voom(held, design))
  held$genes <- data.frame(id = 90:1)
  expect_as_package(voom(held, design, lib.size = rev(sizes)))
  expect_as_package(
    topTable(eBayes(lmFit(voom(counts, design))), coef = 4, number = Inf), tolerance = 1e-8
  )
})

test_that("other calls go to limma's own code", {
  set.seed(4)
  list2env(limma_case(), environment())
  local_adapter("limma::lmFit")
  expect_left_to_package(lmFit(y, design, ndups = 2), "ndups")
  expect_left_to_package(lmFit(y, design[-1, ]), "these arguments")
  expect_left_to_package(lmFit(y, design, weights = 1:5), "these arguments")
  expect_left_to_package(voom(counts, design, normalize.method = "scale"), "these arguments")
  expect_left_to_package(voom(replace(counts, 9, -1), design), "negative")
  expect_left_to_package(voom(replace(counts, 9, NA), design), "not finite")
})

test_that("lmFit() and voom() take lists whose parts cannot be subset by gene", {
  set.seed(5)
  list2env(limma_case(), environment())
  local_adapter("limma::lmFit")
  held <- function(...) methods::new("EList", list(...))
  expect_as_package(lmFit(held(E = y, weights = arrayWeights(y, design)), design))
  expect_as_package(lmFit(held(E = y, weights = w[, 1]), design))
  expect_as_package(lmFit(held(E = y, weights = 1:3), design, weights = w))
  for (genes in list(paste0("id", 1:90), data.frame(id = 1:90, row.names = 91:180))) {
    expect_as_package(lmFit(held(E = y, genes = genes), design))
    expect_as_package(lmFit(held(E = unname(y), genes = genes), design))
  }
  expect_as_package(lmFit(`rownames<-`(y, rep(1:45, 2)), design))
  samples <- data.frame(lib.size = colSums(counts), norm.factors = 1)
  listed <- structure(list(counts = counts, samples = samples, genes = 1:90), class = "DGEList")
  expect_as_package(lmFit(voom(listed, design)))
})

test_that("limma fits the genes whose residuals are only rounding", {
  set.seed(6)
  list2env(limma_case(), environment())
  local_adapter("limma::lmFit")
  y[21:80, ] <- runif(60)
  y[81, ] <- design %*% 1:4
  y[82, ] <- 0
  exact <- function(fit) list(fit$sigma[21:82], fit$coefficients[21:82, ])
  for (weights in list(NULL, w, 1e20 * w[1, ])) {
    report <- expect_as_package(lmFit(y, design, weights = weights), same = exact, tolerance = 0)
    expect_match(report$reason, "61 of the 90 fits")
  }
  expect_as_package(eBayes(lmFit(y, design))$p.value)
})

test_that("lmFit() and voom() take data frames, and lmFit() scaled values and spread weights", {
  set.seed(7)
  list2env(limma_case(), environment())
  local_adapter("limma::lmFit")
  for (frame in list(as.data.frame(counts), as.data.frame(unname(counts)))) {
    expect_as_package(lmFit(frame, design))
    expect_as_package(lmFit(methods::new("EList", list(E = frame)), design))
    expect_as_package(voom(frame, design))
    expect_as_package(voom(frame))
  }
  expect_left_to_package(lmFit(data.frame(id = rownames(y), y), design), "these arguments")
  expect_as_package(lmFit(scale(y), design))
  expect_as_package(lmFit(scale(y), design, weights = w))
  spread <- limma::asMatrixWeights(w[1, ], dim(y))
  expect_as_package(lmFit(y, design, weights = spread))
  expect_as_package(lmFit(replace(y, 7, NA), design, weights = spread))
  expect_as_package(lmFit(y, design, weights = asMatrixWeights(w[, 1], dim(y))))
  expect_left_to_package(lmFit(y, design, weights = spread * w), "these arguments")
})
