abundances <- function(sites, species, seed = 1) {
  withr::with_seed(seed, {
    counts <- matrix(rpois(sites * species, 0.6), sites)
    counts[cbind(seq_len(sites), sample(species - 1L, sites, replace = TRUE))] <- 3L
    counts * runif(length(counts))
  })
}

test_that("each index of vegdist() is vegan's", {
  local_adapter("vegan::vegdist")
  x <- cbind(abundances(70, 11), 0)
  x[2, ] <- x[1, ]
  # No site lacks the first species.
  dense <- cbind(1 + x[, 1], x)
  for (method in names(vegan_methods)) {
    expect_as_package(vegdist(x, method), tolerance = 1e-12)
    expect_as_package(vegdist(dense, method, binary = TRUE), tolerance = 1e-12)
  }
})

test_that("vegdist() has vegan's ties, zeros and attributes", {
  local_adapter("vegan::vegdist")
  x <- abundances(40, 5)
  for (method in c("bray", "jaccard", "canberra")) {
    expect_as_package(vegdist(x, method), tolerance = 0)
  }
  for (method in c("chord", "hellinger")) {
    expect_as_package(vegdist(x, method, binary = TRUE), "cpu", tolerance = 0)
  }
  expect_as_package(vegdist(rbind(1, 1 + 2^-50, 1 + 2^-49), "man"), tolerance = 0)
  frame <- data.frame(x, row.names = paste0("site", 1:40))
  expect_as_package(vegdist(frame, diag = TRUE, upper = TRUE, ignored = stop("not evaluated")))
  expect_as_package(vegdist(as.data.frame(x), "euclidian"))
  expect_as_package(vegdist(x > 0))
  expect_as_package(vegdist(x - 1, "gower"))
  expect_as_package(lapply(list(x), vegdist, method = "jac"))
})

test_that("vegdist() leaves out missing values, and takes many species in passes", {
  local_adapter("vegan::vegdist")
  x <- replace(abundances(20, 30), seq(1, 600, by = 13), NA)
  for (method in c("euclidean", "bray", "canberra")) {
    expect_as_package(vegdist(x, method, na.rm = TRUE))
  }
  wide <- abundances(5, 8200)
  expect_as_package(vegdist(wide))
  expect_as_package(vegdist(wide, "clark"))
})

test_that("vegan's own code takes what vegdist() warns of, or has no kernel for", {
  local_adapter("vegan::vegdist")
  x <- abundances(9, 5)
  expect_left_to_package(vegdist(x, "horn"), "the method \"horn\"")
  expect_left_to_package(vegdist(x, "none"), "has an error")
  expect_left_to_package(vegdist(x - 1), "negative")
  expect_left_to_package(vegdist(rbind(x, 0, 0)), "empty rows")
  expect_left_to_package(vegdist(replace(x, 1, NA)), "missing")
  expect_left_to_package(vegdist(replace(x, 1, Inf)), "infinite")
  expect_left_to_package(vegdist(rbind(c(1, NA), c(NA, 1)), na.rm = TRUE), "no column in common")
  expect_left_to_package(vegdist(x, "gower", range.global = 2 * x), "further arguments")
  expect_left_to_package(vegdist(data.frame(a = 1:2, b = c("u", "v"))), "these arguments")
})

test_that("vegdist() takes a table of counts", {
  local_adapter("vegan::vegdist")
  seen <- withr::with_seed(1, data.frame(site = gl(9, 20), species = sample(letters, 180, TRUE)))
  for (method in names(vegan_methods)) {
    expect_as_package(vegdist(table(seen), method))
  }
  expect_as_package(vegdist(xtabs(~ site + species, seen), binary = TRUE))
  expect_left_to_package(vegdist(table(seen$site)), "these arguments")
})
