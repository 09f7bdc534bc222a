# Runs the configure scripts and the Makevars that they write, with a cargo that only takes notes.

# R CMD check unpacks the sources beside the tests.
sources <- Filter(
  function(folder) file.exists(file.path(folder, "configure.win")),
  test_path("..", "..", c(".", "00_pkg_src/ggmlvk"))
)

write_script <- function(path, ...) {
  dir.create(dirname(path), showWarnings = FALSE, recursive = TRUE)
  writeLines(c("#!/bin/sh", ...), path)
  Sys.chmod(path, "755")
}

mock_rust <- function(folder, version) {
  write_script(
    file.path(folder, "cargo"),
    sprintf('[ "$1" != --version ] || exec echo "cargo %s"', version),
    'printf "%s\\n" "$0" "$@" > cargo-call',
    "mkdir -p rust/target/release && touch rust/target/release/libggmlvk_blas.so",
    "touch rust/target/release/ggmlvk-clocks",
    "env | grep -E '^(CARGO_HOME|MACOSX_DEPLOYMENT_TARGET)=' >> cargo-call || true"
  )
  write_script(
    file.path(folder, "rustc"),
    sprintf('[ "$1" != --version ] || exec echo "rustc %s (0123abc 2025-01-01)"', version),
    'echo "${MOCK_LIBDIR:-.}"'
  )
}

# Moves to a copy of the build files, under a path with a space, whose bin/ is first on PATH.
local_sources <- function(env = parent.frame()) {
  skip_on_windows("`configure`, but `configure.win`")
  skip_if(length(sources) == 0, "The package's sources are not beside the tests")
  folder <- file.path(withr::local_tempdir(.local_envir = env), "a & b")
  files <- c(
    "DESCRIPTION", "configure", "configure.win", "cleanup", "cleanup.win", "tools/configure.sh",
    "tools/unity-cxx", "src/Makevars.in", "src/Makevars.win.in"
  )
  for (name in c("tools", "src/rust")) dir.create(file.path(folder, name), recursive = TRUE)
  stopifnot(file.copy(file.path(sources[[1]], files), file.path(folder, files)))
  withr::local_dir(folder, .local_envir = env)
  mock_rust("bin", "1.100.0")
  withr::local_path(file.path(folder, "bin"), .local_envir = env)
  withr::local_envvar(
    HOME = file.path(folder, "home"), CARGO_HOME = NA, CARGO_BUILD_JOBS = NA, USERPROFILE = NA,
    GGML_VK_HARD_EXIT = NA, GGMLVK_TEST_TARGET_DIR = NA, GGMLVK_TEST_PROFILE = NA,
    GGMLVK_TEST_FEATURES = NA, .local_envir = env
  )
}

# The command's output as one string, with its exit status as an attribute.
run_command <- function(command, ...) {
  log <- withr::local_tempfile()
  status <- system2(command, c(...), stdout = log, stderr = log)
  structure(paste(readLines(log), collapse = "\n"), status = status)
}

# Configures and makes, and returns cargo's path and arguments.
cargo_call <- function(script, ...) {
  unlink("src/cargo-call")
  configured <- run_command("sh", paste0("./", script), ...)
  expect_identical(attr(configured, "status"), 0L, info = configured)
  makevars <- sub("configure", "Makevars", script)
  withr::local_dir("src")
  expect_false(any(grepl("@[A-Z_]+@", readLines(makevars))))
  made <- run_command(Sys.getenv("MAKE", "make"), "-f", makevars, "SHLIB=lib", "rust-library")
  expect_identical(attr(made, "status"), 0L, info = made)
  readLines("cargo-call")
}

value_of <- function(call, flag) call[which(call == flag) + 1]

test_that("the default build is optimised, locked, on two cores and without features", {
  local_sources()
  for (script in c("configure", "configure.win")) {
    call <- cargo_call(script)
    expect_identical(value_of(call, "--profile"), "release")
    expect_identical(value_of(call, "-j"), "2")
    expect_true("--locked" %in% call)
    expect_false(any(c("--features", "--offline") %in% call))
  }
  expect_match(run_command("sh", "./configure"), "Using rustc 1.100.0", fixed = TRUE)
})

test_that("each run of configure in one folder gives the build that it asks for", {
  local_sources()
  features <- function(...) value_of(cargo_call("configure", ...), "--features")
  expect_identical(features("--enable-hard-exit"), "hard-exit")
  expect_identical(features(), character())
  expect_identical(features("--disable-hard-exit", "--enable-hard-exit"), "hard-exit")
  expect_identical(features("--enable-hard-exit", "--disable-hard-exit"), character())
  expect_match(run_command("sh", "./configure", "--enable-hardexit"), "Ignoring '--enable-hardexit")
})

test_that("GGML_VK_HARD_EXIT is the switch on Windows, and only there", {
  local_sources()
  features <- function(script, value) {
    withr::local_envvar(GGML_VK_HARD_EXIT = value)
    value_of(cargo_call(script), "--features")
  }
  for (on in c("1", "Yes", "TRUE", "on")) {
    expect_identical(features("configure.win", on), "hard-exit")
  }
  for (off in c("0", "", NA)) expect_identical(features("configure.win", off), character())
  expect_identical(features("configure", "1"), character())
})

test_that("Windows links the library of the target that it builds, or says how to add it", {
  local_sources()
  target <- value_of(cargo_call("configure.win"), "--target")
  expect_match(target, "-pc-windows-gnu")
  expect_match(readLines("src/Makevars.win")[1], file.path(target, "release/libggmlvk.a"))

  withr::local_envvar(MOCK_LIBDIR = "absent")
  output <- run_command("sh", "./configure.win")
  expect_identical(attr(output, "status"), 1L)
  expect_match(output, paste("rustup target add", target))
})

test_that("macOS gets its own libraries, with none for Fortran, and R's deployment target", {
  local_sources()
  write_script("bin/uname", "echo Linux")
  cargo_call("configure")
  expect_match(readLines("src/Makevars")[1], "$(BLAS_LIBS) $(FLIBS)", fixed = TRUE)

  write_script("bin/uname", "echo Darwin")
  write_script("bin/R", "echo mock-clang")
  write_script(
    "bin/mock-clang",
    "echo '#define _LIBCPP_VERSION 170006'",
    "echo '#define __ENVIRONMENT_MAC_OS_X_VERSION_MIN_REQUIRED__ 110300'"
  )
  withr::local_envvar(R_HOME = getwd())
  expect_true("MACOSX_DEPLOYMENT_TARGET=11.3" %in% cargo_call("configure"))
  libraries <- readLines("src/Makevars")[1]
  expect_match(libraries, "$(LAPACK_LIBS) $(BLAS_LIBS) -lc++ -Wl,-dead_strip", fixed = TRUE)
  expect_false(grepl("stdc|gc-sections|FLIBS", libraries))

  write_script("bin/mock-clang", "exit 1")
  expect_match(run_command("sh", "./configure"), "compiler ('mock-clang') does not", fixed = TRUE)
})

test_that("bundled crates are built offline and outside the user's home", {
  local_sources()
  skip_if(!nzchar(Sys.which("xz")), "xz is not installed")
  dir.create("vendor")
  writeLines("crate", "vendor/marker")
  utils::tar("src/rust/vendor.tar.xz", "vendor", compression = "xz", tar = "internal")
  for (script in c("configure", "configure.win")) {
    call <- cargo_call(script)
    expect_true(all(c("--offline", "CARGO_HOME=rust/target/home") %in% call))
    expect_true('source.bundled.directory="rust/target/vendor"' %in% value_of(call, "--config"))
    expect_true(file.exists("src/rust/target/vendor/marker"))
    run_command("sh", sub("configure", "./cleanup", script))
    expect_setequal(
      list.files("src", recursive = TRUE),
      c("Makevars.in", "Makevars.win.in", "cargo-call", "rust/vendor.tar.xz")
    )
  }
})

test_that("a missing or old Rust is explained, and rustup's is found off PATH", {
  local_sources()
  expect_refusal <- function(problem) {
    output <- run_command("sh", "./configure")
    expect_identical(attr(output, "status"), 1L)
    expect_match(output, problem, fixed = TRUE)
    expect_match(output, "rustup.rs", fixed = TRUE)
    expect_false(file.exists("src/Makevars"))
  }
  write_script("bin/cargo", "exit 127")
  expect_refusal("cargo was not found")
  mock_rust("bin", "1.63.0")
  expect_refusal("rustc 1.63.0 (0123abc 2025-01-01) is too old")

  mock_rust("home/.cargo/bin", "1.100.0")
  expect_match(cargo_call("configure")[1], "home/.cargo/bin/cargo", fixed = TRUE)
})

test_that("DESCRIPTION and cargo name the same oldest rustc", {
  skip_if(length(sources) == 0, "The package's sources are not beside the tests")
  manifest <- readLines(file.path(sources[[1]], "src/rust/Cargo.toml"))
  version <- gsub("[^0-9.]", "", grep("^rust-version", manifest, value = TRUE))
  requirements <- read.dcf(file.path(sources[[1]], "DESCRIPTION"), "SystemRequirements")
  expect_match(requirements[[1]], sprintf("rustc (>= %s)", version), fixed = TRUE)
})
