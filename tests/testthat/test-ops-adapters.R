in_script <- function(code, ...) eval(substitute(code), script_env(...))

last_op <- function(code, ...) {
  ggml_matmul(1, 1, device = "cpu")
  eval(substitute(code), script_env(...))
  unlist(ggml_vulkan_report()[c("op", "route")], use.names = FALSE)
}

# Changes these fields of an adapter until the calling test ends.
local_vegdist <- function(..., env = parent.frame()) {
  known <- operations[["vegan::vegdist"]]
  withr::defer(assign(known$key, known, operations), envir = env)
  assign(known$key, utils::modifyList(known, list(adapter = list(...))), operations)
}

untouched <- c("ggml_matmul", "cpu")

test_that("a name that two packages have gets the adapter of the one in front", {
  local_adapter("WGCNA::cor")
  x <- withr::with_seed(1, matrix(runif(60), 12))
  expect_identical(last_op(cor(x), x = x), c("WGCNA::cor", "gpu"))
  expect_identical(in_script(cor), WGCNA::cor)
  in_script(detach("package:WGCNA"))
  expect_identical(last_op(cor(x), x = x), c("cor", "gpu"))
})

test_that("a full name is served only if `packages` names its package", {
  local_adapter("WGCNA::cor")
  x <- withr::with_seed(1, matrix(runif(60), 12))
  expect_false(exists("::", masks_name, inherits = FALSE))
  expect_identical(last_op(WGCNA::cor(x), x = x), untouched)
  ggml_accelerate(resident = TRUE)
  expect_identical(last_op(WGCNA::cor(x), x = x), untouched)
  ggml_accelerate(packages = "WGCNA")
  expect_identical(last_op(WGCNA::cor(x), x = x), c("WGCNA::cor", "gpu"))
  expect_identical(last_op(stats::cor(x), x = x), untouched)
  compiled <- compiler::cmpfun(in_script(function(x) WGCNA::cor(x)))
  expect_identical(last_op(f(x), f = compiled, x = x), c("WGCNA::cor", "gpu"))
  expect_identical(in_script(base::pi), pi)
  expect_identical(in_script(base::`::`), `::`)
})

test_that("the mask of `::` gives what R's own does, each time", {
  local_accelerated(resident = TRUE)
  # As code, these would make R CMD check look for such packages.
  odd <- str2expression(c('"stats"::"sd"', "`::`(1, 2)", "no.such.package::f"))
  calls <- c(as.list(odd), alist(
    stats::sd, datasets::women, graphics::plot, stats::no_such_name, stats::Pillai, `::`(stats, f())
  ))
  expect_as_base_r(rep(calls, 2L), script_env(women = 1), route = NULL)
  expect_identical(in_script(tools::toTitleCase), tools::toTitleCase)
  suppressMessages(trace("toTitleCase", quote(NULL), print = FALSE, where = asNamespace("tools")))
  withr::defer(suppressMessages(untrace("toTitleCase", where = asNamespace("tools"))))
  expect_s4_class(in_script(tools::toTitleCase), "functionWithTrace")
  expect_succeeded(run_script({
    ggmlvk::ggml_accelerate(resident = TRUE)
    for (turn in 1:3) before <- parallel::detectCores
    unloadNamespace("parallel")
    stopifnot(!identical(environment(parallel::detectCores), environment(before)))
  }))
})

test_that("accelerating loads no package that has an adapter, and serves one that comes later", {
  local_adapter("vegan::vegdist")
  expect_succeeded(run_script({
    ggmlvk::ggml_accelerate()
    stopifnot(!names(ggmlvk:::adapted_names) %in% loadedNamespaces())
    library(vegan)
    d <- vegdist(diag(3))
    stopifnot(ggmlvk::ggml_vulkan_report()$op == "vegan::vegdist")
  }))
})

test_that("a named package reaches the adapters from its own functions", {
  local_adapter("vegan::vegdist")
  x <- withr::with_seed(1, matrix(rpois(60, 4), 12))
  on_device <- function() {
    profile <- in_script(ggmlvk::ggml_profile(rankindex(x, x, "bray")), x = x)
    profile$op[profile$route == "gpu"]
  }
  expect_false("vegan::vegdist" %in% on_device())
  ggml_accelerate(packages = "vegan")
  expect_true("vegan::vegdist" %in% on_device())
  qualified <- get("::", twin_of(asNamespace("vegan")))
  expect_identical(last_op(f(vegan, vegdist)(x), f = qualified, x = x), c("vegan::vegdist", "gpu"))
})

test_that("short operands of any kind go back without a job", {
  local_adapter("vegan::vegdist", device = "auto")
  skip_if_not_installed("Matrix")
  has_job <- function(x) {
    jobs <- state$jobs
    try(in_script(vegdist(x, "none"), x = x), silent = TRUE)
    state$jobs > jobs
  }
  sparse <- function(n) Matrix::sparseMatrix(1:n, rep(1L, n), x = 1, dims = c(5000, 2))
  operands <- function(n) list(matrix(1, n), data.frame(a = rep(1, n)), list(list(1:n)), sparse(n))
  expect_identical(vapply(operands(4000), has_job, NA), rep(FALSE, 4))
  expect_identical(ggml_vulkan_report()$reason, "the work is small")
  expect_identical(vapply(operands(5000), has_job, NA), rep(TRUE, 4))
})

test_that("an unknown version goes to the package, or is an error if the script is strict", {
  local_adapter("vegan::vegdist")
  x <- diag(3)
  for (versions in list(c("0.1", "0.2"), c("99.0", "99.1"))) {
    local_vegdist(versions = versions)
    ggml_accelerate()
    expect_left_to_package(vegdist(x), "version .* of vegan")
  }
  withr::local_options(ggmlvk.strict = TRUE)
  expect_error(in_script(vegdist(x), x = x), "vegan::vegdist", class = "ggmlvk_error_fallback")
})

test_that("an adapter that declines after drawing leaves the seed to the package", {
  local_adapter("vegan::vegdist")
  x <- diag(3)
  for (end in c(declined, warning)) {
    local_vegdist(run = function() end(paste("drew", runif(1))))
    expect_left_to_package(vegdist(x), "drew")
  }
})

test_that("adapters take unasked results, and those that the script has placed", {
  local_adapter("vegan::vegdist", resident = TRUE)
  local_adapter("WGCNA::cor", resident = TRUE)
  x <- withr::with_seed(1, matrix(runif(96), 12))
  expect_true(is_unasked(in_script(x %*% diag(8), x = x)))
  expect_as_package(vegdist(x %*% diag(8)))
  expect_as_package(cor(x %*% diag(8)), same = as.matrix)
  expect_as_package(cor(cbind(x, 0) %*% diag(9), x), same = as.matrix)
  expect_true(is_unasked(in_script(cor(x), x = x)))
  expect_equal(in_script(cor(x), x = as_gpu_matrix(x)), stats::cor(x), ignore_attr = TRUE)
})

test_that("the profile has a row for an adapter, and says what would reach one", {
  local_adapter("vegan::vegdist")
  x <- diag(3)
  profile <- in_script(ggmlvk::ggml_profile({
    vegdist(x)
    vegdist(x, "horn")
  }), x = x)
  expect_identical(profile$route[profile$op == "vegan::vegdist"], c("gpu", "cpu"))
  expect_identical(advice_for("vegan::vegdist", "vegan", FALSE), "packages = \"vegan\"")
  expect_identical(advice_for(c("metaMDS", "vegdist"), "vegan", FALSE), "packages = \"vegan\"")
  ggml_accelerate(FALSE)
  expect_identical(advice_for("vegdist", "vegan", FALSE), "ggml_accelerate()")
})

test_that("each adapter evaluates its arguments in the package's order", {
  x <- withr::with_seed(1, matrix(runif(480), 40))
  design <- cbind(1, rep(0:1, 6))
  tested <- NULL
  check <- function(.name, ...) {
    tested <<- c(tested, .name)
    local_adapter(.name)
    expect_same_order(.name, ...)
  }
  check(
    "irlba::irlba", A = x, nv = 2, nu = 2, maxit = 99, work = 9, tol = 1e-5, svtol = 1e-5,
    v = x[1, ], scale = 1 + x[2, ], center = x[3, ], reorth = TRUE, right_only = FALSE,
    verbose = FALSE, shift = NULL, fastpath = TRUE, smallest = FALSE
  )
  check("irlba::irlba", A = x, nv = 2, nu = 2, maxit = 99, work = 9, tol = 1e-5, svtol = 1e-5)
  check(
    "irlba::prcomp_irlba", x = x, n = 2, retx = TRUE, center = TRUE, scale. = TRUE, work = 9,
    maxit = 99
  )
  check(
    "class::knn", train = x, test = x, cl = gl(2, 20), k = 2, l = 0, prob = TRUE, use.all = TRUE
  )
  check("FNN::get.knn", data = x, k = 2, algorithm = "brute")
  check("FNN::get.knnx", data = x, query = x + 1, k = 2, algorithm = "kd_tree")
  check(
    "RANN::nn2", data = x, query = x + 1, k = 2, treetype = "kd", searchtype = "standard",
    radius = 0, eps = 0
  )
  check("limma::lmFit", object = x, design = design, weights = x, method = "ls")
  check(
    "limma::voom", counts = 99 * x, design = design, lib.size = 1e4 + x[1, ],
    normalize.method = "none", span = 0.5, plot = FALSE
  )
  check(
    "vegan::vegdist", x = x, method = "bray", binary = FALSE, diag = FALSE, upper = FALSE,
    na.rm = FALSE
  )
  for (method in c("pearson", "spearman")) {
    check(
      "WGCNA::cor", x = x, y = x, use = "all.obs", method = method, weights.x = NULL,
      weights.y = NULL, quick = 0, cosine = FALSE, drop = FALSE, nThreads = 0, verbose = 0
    )
  }
  expect_setequal(tested, names(declared(is_adapter)))
})

test_that("an argument with no fixed place is taken only if evaluating it does nothing", {
  local_adapter("class::knn")
  x <- withr::with_seed(1, matrix(runif(120), 40))
  expect_as_package((function(p = TRUE) knn(x, x, gl(2, 20), 2, prob = p))())
  expect_left_to_package(
    (function(p) knn(x, x, gl(2, 20), 2, prob = p))(runif(1) < 2), "`prob` that is computed"
  )
})

test_that("an adapter that draws leaves a generator that cannot be put back to the package", {
  local_adapter("irlba::irlba")
  x <- withr::with_seed(1, matrix(runif(440), 40))
  withr::local_seed(1, .rng_normal_kind = "Box-Muller")
  after <- function(f) {
    set.seed(1)
    c(suppressWarnings(f(x, 2, maxit = 1, work = 3))$d, rnorm(2))
  }
  expect_identical(in_script(after(irlba), after = after), after(irlba::irlba))
  expect_match(ggml_vulkan_report()$reason, "this generator")
})
