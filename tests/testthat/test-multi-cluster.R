# Workers whose output, and last words, go to a file.
local_cluster <- function(workers, env = parent.frame()) {
  testthat::skip_on_cran()
  log <- withr::local_tempfile(.local_envir = env)
  cl <- parallel::makePSOCKcluster(workers, outfile = log)
  # A dead worker's connection would otherwise be closed, with a warning, by some later gc().
  stop_one <- function(i) {
    is_open <- function(con) identical(attr(getConnection(con), "conn_id"), attr(con, "conn_id"))
    try(parallel::stopCluster(cl[i]), silent = TRUE)
    try(if (is_open(cl[[i]]$con)) close(cl[[i]]$con), silent = TRUE)
  }
  withr::defer(lapply(seq_along(cl), stop_one), envir = env)
  structure(cl, log = log)
}

read_rows <- local(function(rows) datasets::mtcars[rows, ], baseenv())
chunks <- list(1:5, 6:20, integer(), 21, 22:32)

test_that("workers on one host sum their chunks on different devices, and exit cleanly", {
  need_devices(4)
  cl <- local_cluster(2)
  expect_equal(ggml_cluster_crossprod(cl, chunks, read_rows), crossprod(as.matrix(mtcars)))
  expect_on_devices(c(0, 2, 1, 3))
  reports <- parallel::clusterEvalQ(cl, ggmlvk::ggml_vulkan_report())
  expect_equal(lapply(reports, function(report) report$bands$device), list(c(0, 2), c(1, 3)))

  pids <- unlist(parallel::clusterEvalQ(cl, Sys.getpid()))
  folders <- unlist(parallel::clusterEvalQ(cl, tempdir()))
  parallel::stopCluster(cl)
  is_running <- function(pid) {
    status <- suppressWarnings(system2("ps", c("-o", "stat=", "-p", pid), stdout = TRUE))
    length(status) && !startsWith(trimws(status), "Z")
  }
  skip_on_windows("`ps` command")
  for (wait in 1:600) if (any(vapply(pids, is_running, NA))) Sys.sleep(0.1)
  expect_false(any(vapply(pids, is_running, NA)))
  expect_false(any(dir.exists(folders)))
  expect_false(any(grepl("caught|abort|fault", readLines(attr(cl, "log")))))
})

test_that("devices are dealt out host by host", {
  deal <- ggmlvk:::share_devices
  expect_identical(deal(c("a", "b", "a"), list(0:2, 0:1, 0:2)), list(c(0L, 2L), 0:1, 1L))
  expect_identical(deal(rep("a", 3), rep(list(0:1), 3)), list(0L, 1L, 0L))
  expect_identical(deal("a", list(integer())), list(integer()))
})

test_that("chunks whose columns come in another order are refused", {
  cl <- local_cluster(1)
  read <- local(function(columns) datasets::mtcars[columns], baseenv())
  expect_error(
    suppressMessages(ggml_cluster_crossprod(cl, list(1:3, c(1, 3, 2)), read)),
    "`cyl` and with `disp` as column 2", class = "ggmlvk_error_input"
  )
})

ways <- c("with parallel's own halves", "with exported functions alone")

local_way <- function(way, env = parent.frame()) {
  if (way == ways[2]) local_stand_in("cluster_halves", function() NULL, env)
}

for (way in ways) {
  test_that(paste("a worker that fails, lacks the package or dies is named,", way), {
    local_way(way)
    cl <- local_cluster(2)
    run <- function(cl, read) suppressMessages(ggml_cluster_crossprod(cl, 1:2, read))
    libraries <- parallel::clusterEvalQ(cl[2], .libPaths())[[1]]
    parallel::clusterEvalQ(cl[2], assign(".lib.loc", character(), environment(.libPaths)))
    expect_error(run(cl, read_rows), "Worker 2.*lacks the package", class = "ggmlvk_error")
    parallel::clusterCall(cl[2], eval, call(".libPaths", libraries))

    unreadable <- local(function(i) if (i == 2) stop("no such file") else diag(2), baseenv())
    expect_error(run(cl, unreadable), "Worker 2 \\(.*no such file", class = "ggmlvk_error_input")
    expect_error(run(cl, diag), "1 and with 2 columns", class = "ggmlvk_error_input")
    fatal <- local(function(i) if (i == 1) quit(status = 1) else diag(2), baseenv())
    lost <- "ggmlvk_error_device_lost"
    expect_error(run(cl, fatal), "Worker 1 .*no longer answers", class = lost)
    expect_equal(run(cl[2], read_rows), crossprod(as.matrix(mtcars[1:2, ])))
  })
}

for (way in ways) {
  test_that(paste("the call after an interrupted one gets its own replies,", way), {
    skip_on_windows("signals")
    local_way(way)
    cl <- local_cluster(1)
    run <- function(chunk, read) suppressMessages(ggml_cluster_crossprod(cl, chunk, read))
    interrupting <- local(function(job) {
      tools::pskill(job$pid, tools::SIGINT)
      # The reply must come after the interrupt has been taken.
      for (wait in 1:6000) if (!file.exists(job$taken)) Sys.sleep(0.05)
      matrix(100)
    }, baseenv())
    for (round in 1:2) {
      job <- list(pid = Sys.getpid(), taken = withr::local_tempfile())
      stopped <- tryCatch(run(list(job), interrupting), interrupt = function(e) "interrupted")
      file.create(job$taken)
      expect_identical(stopped, "interrupted")
      for (chunk in 2:4) expect_equal(run(chunk, matrix), matrix(chunk^2))
    }
  })
}

test_that("unexported functions are used only if they are there, with the known arguments", {
  halves <- list(sendCall = function(con, fun, args, tag) NULL, recvResult = function(con) NULL)
  expect_identical(cluster_halves(list2env(halves)), halves)
  expect_null(cluster_halves(list2env(halves[1])))
  expect_null(cluster_halves(list2env(replace(halves, 1, list(function(fun, con) NULL)))))
})

test_that("a worker's error travels without its call", {
  reply <- ticketed(list(diag(100)), function(x) stop("no good"), "ticket")$ticket
  expect_identical(unclass(reply), list(message = "no good", call = NULL))
})

test_that("a worker's message about a sparse chunk reaches the caller", {
  skip_if_not_installed("Matrix")
  cl <- local_cluster(1)
  read <- local(function(i) Matrix::sparseMatrix(1, 1, x = i, dims = c(2^16, 2)), baseenv())
  said <- capture_messages(total <- ggml_cluster_crossprod(cl, 1:2, read))
  expect_match(said, "Worker 1 .*sparse.*65536 x 2 cells take 1 MiB", all = FALSE)
  expect_equal(total, diag(c(5, 0)))
})
