# Builds the stand-in for CUDA, and returns the variables with which a script finds it.
local_cuda <- function(env = parent.frame()) {
  need_devices()
  skip_on_cran()
  skip_if(Sys.info()[["sysname"]] != "Linux", "the helper is for Linux")
  skip_if(ggml_vulkan_device_caps(0)$type != "software", "a real driver may need the real CUDA")
  folder <- withr::local_tempdir(.local_envir = env)
  file.copy(test_path("fixtures", "cuda.c"), folder)
  withr::with_dir(folder, {
    system2(file.path(R.home("bin"), "R"), "CMD SHLIB -o libcuda.so.1 cuda.c", stdout = FALSE)
  })
  stopifnot(file.exists(file.path(folder, "libcuda.so.1")))
  c(
    R_LD_LIBRARY_PATH = paste(folder, R.home("lib"), sep = ":"), CUDA_MODE = "0",
    CUDA_LOG = file.path(folder, "log"), GGMLVK_TEST_HOLD_MS = "600000"
  )
}

# R code for a script: `helpers()` gives the state of each child that holds clocks, or has.
watching <- quote({
  work <- function() ggmlvk::ggml_matmul(diag(2), diag(2), device = 0)
  helpers <- function() {
    read <- function(file) tryCatch(readLines(file), condition = function(e) "")
    lines <- unlist(lapply(Sys.glob("/proc/[0-9]*/stat"), read))
    own <- grep(paste0("[(]ggmlvk-clocks[)] . ", Sys.getpid(), " "), lines, value = TRUE)
    sub(".*[)] (.) .*", "\\1", own)
  }
  held <- function() if (file.exists(Sys.getenv("CUDA_LOG"))) readLines(Sys.getenv("CUDA_LOG"))
  until <- function(done) while (!done()) Sys.sleep(0.02)
  have_ended <- function() identical(helpers(), "Z")
})

run_watching <- function(code, env) {
  script <- as.call(c(as.list(watching), as.list(substitute(code))[-1L]))
  expect_succeeded(do.call(run_script, list(script, env = env)))
}

# Fails unless the last helper that held a card ends.
expect_helper_ends <- function(variables) {
  last <- sub(".* ", "/proc/", utils::tail(readLines(variables[["CUDA_LOG"]]), 1L))
  is_running <- function() nzchar(Sys.readlink(file.path(last, "exe")), keepNA = TRUE) %in% TRUE
  deadline <- Sys.time() + 60
  while (is_running() && Sys.time() < deadline) Sys.sleep(0.02)
  expect_false(is_running())
}

test_that("an idle card's clocks are held until the option, a shutdown or the exit ends that", {
  variables <- local_cuda()
  run_watching(env = variables, {
    for (turn in 1:3) {
      work()
      until(function() length(held()) == turn)
      stopifnot(startsWith(held(), "1 "), length(helpers()) == 1L, helpers() != "Z")
      stopifnot(parallel::mccollect(parallel::mcparallel(1))[[1L]] == 1)
      if (turn == 1L) withr::with_options(list(ggmlvk.hold_clocks = FALSE), work())
      if (turn == 2L) ggmlvk::ggml_vulkan_shutdown()
      if (turn < 3L) until(have_ended)
    }
  })
  expect_helper_ends(variables)
})

test_that("the hold ends by itself, and spares a card in exclusive mode", {
  variables <- local_cuda()
  run_watching(env = replace(variables, "GGMLVK_TEST_HOLD_MS", "400"), {
    Sys.setenv(CUDA_MODE = "3")
    work()
    until(have_ended)
    stopifnot(is.null(held()))
    ggmlvk::ggml_vulkan_shutdown()
    Sys.setenv(CUDA_MODE = "0")
    work()
    until(function() length(held()) == 1L && have_ended())
  })
})

test_that("the helper ends on SIGTERM, and with an R that is killed while its forked child lives", {
  variables <- c(local_cuda(), CHILD = withr::local_tempfile())
  run_watching(env = variables, {
    work()
    until(function() length(held()) == 1L)
    tools::pskill(as.integer(sub(".* ", "", held())), tools::SIGTERM)
    until(have_ended)
  })
  for (signal in c(tools::SIGTERM, tools::SIGKILL)) {
    unlink(variables[["CUDA_LOG"]])
    script <- as.call(c(as.list(watching), expression(
      work(),
      until(function() length(held()) == 1L),
      cat(parallel::mcparallel(Sys.sleep(120))$pid, file = Sys.getenv("CHILD")),
      tools::pskill(Sys.getpid(), as.integer(Sys.getenv("SIGNAL")))
    )))
    do.call(run_script, list(script, env = c(variables, SIGNAL = signal)))
    expect_helper_ends(variables)
    expect_true(tools::pskill(scan(variables[["CHILD"]], quiet = TRUE), tools::SIGKILL))
  }
})
