# Each has small inputs, and needs at least 8 GiB on the host.
huge_requests <- expression(
  ggml_dist(tall), ggml_dist(tall, tall), ggml_dist(held), dist(held), dist(held, "minkowski"),
  ggml_tcrossprod(tall), ggml_tcrossprod(tall, device = "cpu"),
  ggml_vulkan_split_mul_mat(tall, tall), tcrossprod(held), held %*% t(tall), cov(rbind(t(held), 2)),
  held[, rep(1, 1e5)], ggml_vulkan_split_row_ranges(10, 2^31 - 1), as_gpu_matrix(1:2e9, "cpu"),
  ggml_fuse(function(a) a + 1)(1:2e9), held[1:2e9], rep(held, 2e4), `length<-`(held, 2e9)
)

# The class and message of each request's error. If `blind`, the system tells nothing of its room.
refusals <- function(requests, blind, heap_mib = Inf) {
  if (blind) {
    utils::assignInNamespace("host_room", function() Inf, "ggmlvk")
  }
  mem.maxVSize(heap_mib)
  options(ggmlvk.device = "cpu")
  data <- list(tall = matrix(1, 1e5, 1), held = as_gpu_matrix(matrix(1, 1e5, 1)))
  t(vapply(requests, FUN.VALUE = c(class = "", message = ""), function(request) {
    e <- tryCatch(suppressMessages(eval(request, data)), error = identity)
    c(class(e)[1], if (inherits(e, "error")) conditionMessage(e) else "")
  }))
}

expect_refusals <- function(found) {
  testthat::expect_identical(
    as.character(huge_requests[found[, "class"] != "ggmlvk_error_memory"]), character()
  )
}

# The value of `work(...)` in a new R process under `ulimit`, with about 2 GiB.
under_ulimit <- function(flag, work, ...) {
  testthat::skip_on_cran()
  need_proc()
  file <- withr::local_tempfile()
  environment(work) <- globalenv()
  saveRDS(list(work, list(...)), file)
  code <- paste(
    "library(ggmlvk); file <- commandArgs(TRUE); job <- readRDS(file);",
    "saveRDS(do.call(job[[1]], job[[2]], quote = TRUE), file)"
  )
  # Each of a BLAS's threads takes address space.
  withr::local_envvar(
    R_LIBS = paste(.libPaths(), collapse = ":"), OPENBLAS_NUM_THREADS = "1", R_TESTS = ""
  )
  command <- shQuote(c(file.path(R.home("bin"), "Rscript"), "-e", code, file))
  status <- system(paste("ulimit", flag, "2000000 &&", paste(command, collapse = " ")))
  testthat::expect_identical(status, 0L)
  readRDS(file)
}

test_that("the host's room allows for ulimit", {
  for (flag in c("-v", "-d")) {
    expect_lt(under_ulimit(flag, function() ggmlvk:::host_room()), 2000000 * 1024)
  }
})

test_that("huge requests are refused, and huge results before any attempt", {
  found <- under_ulimit("-v", refusals, huge_requests, blind = FALSE)
  expect_refusals(found)
  expect_match(found[1:14, "message"], "needs .* and the host has")
  expect_match(found[13, "message"], "`n_devices`")
})

test_that("R's own failures to allocate are memory errors, in any language", {
  skip_on_cran()
  for (language in c("en", "de")) {
    expect_refusals(in_child(refusals, huge_requests, TRUE, 1000, env = c(LANGUAGE = language)))
  }
  expect_refusals(under_ulimit("-v", refusals, huge_requests, blind = TRUE))
})

test_that("native code that cannot allocate gives an error and does not abort", {
  found <- under_ulimit("-v", function() {
    utils::assignInNamespace("host_room", function() Inf, "ggmlvk")
    list(
      tryCatch(ggml_vulkan_split_row_ranges(10, 8e7), error = identity),
      tryCatch(ggmlvk:::noise(1e9, 16, 0L), error = identity)
    )
  })
  for (e in found) {
    expect_s3_class(e, "ggmlvk_error_memory")
    expect_match(conditionMessage(e), "working memory")
  }
})

test_that("a huge result is refused without blaming the device", {
  need_devices()
  local_stand_in("host_room", function() 2^20)
  said <- capture_messages(
    expect_error(ggml_dist(matrix(1, 1e5, 1)), "74.5 GiB", class = "ggmlvk_error_memory")
  )
  expect_identical(said, character())
})
