test_that("large vectors reuse freed memory, which gc() and switching off give back", {
  skip_if_not(R.version$os == "linux-gnu", "the reuse is for glibc")
  skip_if(host_room() < 8e9 || is.infinite(host_room()), "the host has too little to spare")
  expect_succeeded(run_script(arguments = test_path("helper-memory.R"), {
    source(commandArgs(TRUE))
    # The memory that the process keeps of a vector of 153 MiB, which is gone after `collect()`.
    kept <- function(collect) {
      gc()
      before <- resident_mib()
      sum(numeric(2e7))
      collect()
      resident_mib() - before
    }
    stopifnot(kept(base::gc) < 50)
    ggmlvk::ggml_accelerate()
    stopifnot(kept(base::gc) > 100, kept(gc) < 50, identical(dim(gc(FALSE)), dim(base::gc(FALSE))))
    stopifnot(kept(function() list(base::gc(), ggmlvk::ggml_accelerate(FALSE))) < 50)
    options(ggmlvk.reuse_memory = FALSE)
    ggmlvk::ggml_accelerate()
    stopifnot(kept(base::gc) < 50)
  }))
})

test_that("the room for reuse takes no memory until it is used, even with huge pages", {
  skip_if_not(R.version$os == "linux-gnu", "the reuse is for glibc")
  tunables <- c(GLIBC_TUNABLES = "glibc.malloc.hugetlb=1")
  expect_succeeded(run_script(env = tunables, arguments = test_path("helper-memory.R"), {
    source(commandArgs(TRUE))
    reuse <- ggmlvk:::wrap__reuse_memory
    before <- list(mib = resident_mib(), pages = process_status("^THP"))
    .Call(reuse, TRUE)
    stopifnot(resident_mib() - before$mib < 12, identical(process_status("^THP"), before$pages))
  }))
})

test_that("a wrong option for the reuse is an input error", {
  withr::local_options(ggmlvk.reuse_memory = "yes")
  expect_error(ggml_accelerate(), "ggmlvk.reuse_memory", class = "ggmlvk_error_input")
  expect_false(masks_name %in% search())
})
