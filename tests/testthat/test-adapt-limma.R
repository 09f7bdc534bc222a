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
