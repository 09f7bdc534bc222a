gpu_rscript <- function(...) {
  need_devices()
  skip_if(Sys.info()[["sysname"]] != "Linux", "the library is for Linux")
  c(system.file("bin", "gpu-Rscript", package = "ggmlvk"), ...)
}

# The variables that give R each BLAS that GGMLVK_TEST_BLAS lists, or else just its own.
blas_choices <- function() {
  folders <- strsplit(Sys.getenv("GGMLVK_TEST_BLAS"), " ")[[1L]]
  if (!length(folders)) {
    return(list("R's own" = character()))
  }
  sapply(folders, simplify = FALSE, function(path) {
    c(R_LD_LIBRARY_PATH = paste(path, R.home("lib"), sep = ":"), BLAS_FOLDER = sub(":.*", "", path))
  })
}

# Whether R looks its own dqrdc2 up by name. Ubuntu's is linked so that it does not.
reaches_dqrdc2 <- function() {
  skip_if(!nzchar(Sys.which("objdump")), "needs objdump")
  library <- file.path(R.home("lib"), "libR.so")
  file.exists(library) &&
    any(grepl(" dqrdc2_", system2("objdump", c("-R", shQuote(library)), stdout = TRUE)))
}

for (blas in names(blas_choices())) {
  test_that(paste("pkg::f() is served, and the report names the routine, over", blas), {
    command <- gpu_rscript()
    env <- c(blas_choices()[[blas]], UNREACHED = if (reaches_dqrdc2()) "" else "dqrdc2")
    expect_succeeded(run_script(command = command, env = env, {
      stopifnot(any(grepl(Sys.getenv("BLAS_FOLDER"), readLines("/proc/self/maps"), fixed = TRUE)))
      set.seed(1)
      X <- matrix(rnorm(70 * 33), 70)
      S <- base::crossprod(X)
      y <- rnorm(70)
      calls <- alist(
        dgemm = base::crossprod(X, X + 1), dsyrk = base::tcrossprod(X), dpotrf = base::chol(S),
        dpotri = base::chol2inv(S), dtrsm = base::backsolve(S, S), dgesv = base::solve(S),
        dgetrf = base::determinant(S), dsyevr = abs(base::eigen(S)$vectors),
        dgesdd = lapply(base::svd(X), abs), dgeqp3 = base::qr(X, LAPACK = TRUE),
        dqrdc2 = base::qr(X), dqrdc2 = base::qr(cbind(X[, 1], X))[c("rank", "pivot")],
        dqrls = stats::lm(y ~ X),
        dqrls = stats::lm(cbind(y, -y) ~ X[, c(1, 1:4)])[c("coefficients", "residuals", "rank")]
      )
      failures <- alist(base::chol(-S), base::solve(S * 0), base::backsolve(S * 0, S))
      outcome <- function(call, device) {
        options(ggmlvk.device = device)
        tryCatch(eval(call), error = identity)
      }
      for (i in seq_along(calls)) {
        found <- outcome(calls[[i]], "gpu")
        report <- ggmlvk::ggml_vulkan_report()
        is_served <- report$op == names(calls)[i] && report$route == "gpu"
        stopifnot(is_served == (names(calls)[i] != Sys.getenv("UNREACHED")))
        stopifnot(all.equal(found, outcome(calls[[i]], "cpu"), tolerance = 1e-10))
      }
      for (call in failures) stopifnot(identical(outcome(call, "gpu"), outcome(call, "cpu")))

      options(ggmlvk.device = "gpu")
      in_children <- parallel::mclapply(1:2, function(i) base::solve(S), mc.cores = 2)
      stopifnot(all.equal(in_children[[2]], base::solve(S)))
      ggmlvk::ggml_vulkan_shutdown()
      stopifnot(all.equal(in_children[[1]], base::solve(S)))
    }))
  })
}

test_that("compiled code is served on R's thread, and left alone on the others", {
  command <- gpu_rscript()
  skip_on_cran()
  skip_if(!nzchar(Sys.which("make")), "needs a compiler")
  source <- normalizePath(test_path("fixtures", "threads.c"))
  withr::local_dir(withr::local_tempdir())
  file.copy(source, ".")
  writeLines(con = "Makevars", c(
    "PKG_CFLAGS = $(SHLIB_OPENMP_CFLAGS)", "PKG_LIBS = $(SHLIB_OPENMP_CFLAGS) $(BLAS_LIBS)"
  ))
  built <- system2(file.path(R.home("bin"), "R"), "CMD SHLIB threads.c", stdout = FALSE)
  skip_if(built != 0L && !nzchar(Sys.getenv("GGMLVK_TEST_BLAS")), "needs a compiler")
  expect_succeeded(run_script(command = command, {
    dyn.load("threads.so")
    a <- matrix(rnorm(400), 20)
    expected <- outer(c(a %*% a), 1:12)
    options(ggmlvk.device = "gpu")
    profile <- ggmlvk::ggml_profile(found <- .C("squares", a, 20L, 12L, double(4800))[[4]])
    stopifnot(all.equal(found, c(expected)), profile$op == "dgemm", profile$route == "gpu")
    stopifnot(profile$count == 3L, profile$bytes_down == 3 * 3200)
  }))
})

test_that("calls that a device keeps losing go back to the host, unless the user has chosen", {
  command <- gpu_rscript()
  skip_if_not(on_software(), "a card may do this product in 4 ms")
  expect_succeeded(run_script(command = command, {
    x <- matrix(rnorm(1e6), 1000)
    y <- x + 1
    rates <- function(flop) list(flop = flop, byte_read = 0, byte_written = 0)
    .Call(ggmlvk:::wrap__set_rates, rates(0.004 / 2e9), list(rates(1e-18)))
    reported <- function() {
      base::crossprod(x, y)
      unlist(ggmlvk::ggml_vulkan_report()[c("route", "reason")])
    }
    found <- replicate(5L, reported())
    stopifnot(identical(found["route", ], rep(c("gpu", "cpu"), 3:2)))
    stopifnot(grepl("took longer", found["reason", 5L]))
    options(ggmlvk.device = "gpu")
    stopifnot(reported()[["route"]] == "gpu")
  }))
})

test_that("a loop starts Vulkan only if a card would clearly win its calls", {
  expect_succeeded(run_script(command = gpu_rscript(), {
    x <- matrix(rnorm(250^2), 250)
    y <- x + 1
    has_begun_after <- function(host_seconds) {
      host <- list(flop = host_seconds / (2 * 250^3), byte_read = 0, byte_written = 0)
      .Call(ggmlvk:::wrap__set_rates, host, list())
      for (call in 1:200) base::crossprod(x, y)
      .Call(ggmlvk:::wrap__loader_is_mapped)
    }
    stopifnot(!has_begun_after(0.005), has_begun_after(0.0065))
  }))
})

test_that("a long run of small calls is only sampled, until a device takes any call", {
  expect_succeeded(run_script(command = gpu_rscript(), {
    small <- matrix(rnorm(9), 3)
    large <- matrix(rnorm(6400), 80)
    # Whether the device takes each call of `x`, once the host has had this many small ones.
    served_after <- function(declined, x, calls) {
      options(ggmlvk.device = "auto")
      for (call in seq_len(declined)) base::crossprod(small)
      options(ggmlvk.device = "gpu")
      replicate(calls, "gpu" %in% ggmlvk::ggml_profile(base::crossprod(x))$route)
    }
    stopifnot(served_after(990L, small, 20L))
    stopifnot(identical(served_after(1095L, small, 8L), rep(c(FALSE, TRUE), c(5L, 3L))))
    stopifnot(served_after(1050L, large, 1L), served_after(0L, small, 1L))
  }))
})

test_that("gpu-Rscript passes on arguments and the exit status, and leaves children alone", {
  link <- file.path(withr::local_tempdir(), "a link")
  file.symlink(gpu_rscript(), link)
  command <- c(link, "--vanilla", "--resident")
  run <- run_script(command = command, arguments = c("a b", "--resident"), {
    options(ggmlvk.device = "gpu")
    child <- "cat(solve(diag(2) * 2)[1], isNamespaceLoaded('ggmlvk'), fill = TRUE)"
    system2(file.path(R.home("bin"), "Rscript"), c("-e", shQuote(child)))
    cat(commandArgs(TRUE), isS4(diag(2) %*% diag(2)), sep = "\n")
    quit(status = 7)
  })
  expect_identical(run$stdout, c("0.5 FALSE", "a b", "--resident", "TRUE"))
  expect_identical(run$status, 7L)
  run <- run_script(command = link, {
    stop("failed")
  })
  expect_identical(run$status, 1L)
})

test_that("a call that asks for the host gets it, and ggml_accelerate(FALSE) ends the serving", {
  skip_if_not_installed("MASS")
  expect_succeeded(run_script(command = gpu_rscript("--packages=MASS"), {
    library(MASS)
    options(ggmlvk.device = "gpu")
    x <- matrix(rnorm(90), 10)
    profile <- ggmlvk::ggml_profile({
      ggmlvk::ggml_crossprod(x, device = "cpu")
      ginv(x)
    })
    stopifnot(profile$route[1] == "cpu", !"dsyrk" %in% profile$op, "svd" %in% profile$op)
    ggmlvk::ggml_accelerate(FALSE)
    stopifnot(nrow(ggmlvk::ggml_profile(base::crossprod(x))) == 0L)
  }))
})

test_that("gpu-Rscript starts the package after the user's profile, which --vanilla leaves out", {
  skip_if_not_installed("MASS")
  command <- gpu_rscript("--packages=MASS", "--packages=splines")
  withr::local_dir(withr::local_tempdir())
  for (name in c(".Rprofile", "other")) {
    writeLines(con = name, c(
      sprintf("seen <- c('%s', isNamespaceLoaded('ggmlvk'))", name),
      "globalCallingHandlers(message = identity)"
    ))
  }
  seen <- function(profile, ...) {
    run_script(command = c(command, ...), env = c(R_PROFILE_USER = profile), {
      stopifnot("ggmlvk:accelerate" %in% search(), c("MASS", "splines") %in% loadedNamespaces())
      cat(get0("seen"), Sys.getenv("R_PROFILE_USER", "unset"), fill = TRUE)
    })$stdout
  }
  expect_match(seen(NA), "^[.]Rprofile FALSE unset$")
  expect_match(seen("other"), "^other FALSE other$")
  expect_false(grepl("FALSE", seen("other", "--vanilla")))
})

test_that("a profile lists a call that stays on the host once, in a script of any encoding", {
  expect_succeeded(run_script(command = gpu_rscript(), {
    file <- tempfile()
    writeBin(c(charToRaw("z <- base::chol(diag(99)) # caf"), as.raw(c(0xe9, 10))), file)
    options(ggmlvk.device = "gpu")
    profile <- ggmlvk::ggml_profile(source(file, encoding = "latin1"))
    stopifnot(grepl(":1: z <- base::chol", profile$line[profile$op == "dpotrf"]), nrow(profile) > 0)
    options(ggmlvk.device = "cpu")
    x <- matrix(0.5, 600, 600)
    stopifnot(identical(ggmlvk::ggml_profile(crossprod(x))$op, "crossprod"))
  }))
})

test_that("the script's programs get the user's own preloaded libraries, and not ours", {
  command <- gpu_rscript()
  for (own in c(NA, "libm.so.6", "libm.so.6 libc.so.6:libm.so.6")) {
    run <- run_script(command = command, env = c(LD_PRELOAD = own), {
      stopifnot(any(grepl("libggmlvk_blas", readLines("/proc/self/maps"))))
      system("echo ${LD_PRELOAD-NA}; env | grep GGMLVK_START; grep libggmlvk /proc/self/maps")
    })
    expect_succeeded(run)
    expect_identical(run$stdout, paste(own))
  }
})

test_that("gpu-Rscript works from a library with any characters in its path", {
  gpu_rscript()
  package <- system.file(package = "ggmlvk")
  top <- withr::local_tempdir()
  library <- file.path(top, "plain")
  dir.create(library)
  file.copy(package, library, recursive = TRUE)
  names <- c("a:b", "a b;c", "$HOME", "'\"`\\ *[a]%s#&(,\t\n=", if (l10n_info()$`UTF-8`) "\u00e9:")
  for (name in names) {
    stopifnot(file.rename(library, library <- file.path(top, name)))
    # The user has the first of the launcher's file numbers in use.
    command <- c("sh", "-c", '"$0" "$@" 9</dev/null', file.path(library, "ggmlvk/bin/gpu-Rscript"))
    run <- run_script(command = command, env = c(WANTED = library), {
      options(ggmlvk.device = "gpu")
      stopifnot(dirname(getNamespaceInfo("ggmlvk", "path")) == normalizePath(Sys.getenv("WANTED")))
      stopifnot(base::crossprod(diag(9), diag(9) + 1) == diag(9) + 1)
      cat(ggmlvk::ggml_vulkan_report()$op, Sys.readlink("/proc/self/fd/9"), fill = TRUE)
      system("true")
    })
    expect_identical(run, list(status = 0L, stdout = "dgemm /dev/null", stderr = character()))
  }
})
