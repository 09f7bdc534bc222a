# shellcheck shell=sh
# What configure and configure.win share: the flags, finding Rust, and filling in a Makevars.

hard_exit=no
# A failed assertion in the shader compiler would abort R.
cxx_flags=-DNDEBUG

fail() {
  printf '%s\n' "" "ERROR: $1" >&2
  shift
  printf '  %s\n' "$@" >&2
  exit 1
}

read_flags() {
  for flag in "$@"; do
    case $flag in
      --enable-hard-exit | --enable-hard-exit=yes) hard_exit=yes ;;
      --disable-hard-exit | --enable-hard-exit=no) hard_exit=no ;;
      # install.packages() hands the same flags to every package, so this is no error.
      *) echo "Ignoring '$flag': ggmlvk has --enable-hard-exit and --disable-hard-exit." >&2 ;;
    esac
  done
}

r_config() {
  "${R_HOME:-$(R RHOME)}/bin/R" CMD config "$1" | tr -d '\r'
}

# Whether the text "rustc 1.85.0 (...)" in $1 names version $2 or a later one.
rustc_is_at_least() {
  echo "$1 $2" | awk '{
    split($2, have, "."); split($NF, need, ".")
    exit !(have[1] * 1000 + have[2] >= need[1] * 1000 + need[2])
  }'
}

minimum_rustc() {
  sed -n 's/.*rustc (>= \([0-9.]*\)).*/\1/p' DESCRIPTION
}

# Sets cargo_bin to the folder of the first cargo whose rustc is new enough, and rustc_version to
# the last rustc seen. A distribution's old Rust on PATH often hides rustup's, and R sessions that
# start from a desktop seldom have rustup's folder on PATH at all.
locate_rust() {
  rustc_version=
  on_path=$(command -v cargo) || on_path=
  for cargo_bin in "${on_path%/*}" "${CARGO_HOME:+$CARGO_HOME/bin}" "$HOME/.cargo/bin" "$@"; do
    [ -n "$cargo_bin" ] || continue
    "$cargo_bin/cargo" --version >/dev/null 2>&1 || continue
    seen=$(PATH="$cargo_bin:$PATH" rustc --version 2>/dev/null) || continue
    rustc_version=$seen
    if rustc_is_at_least "$rustc_version" "$(minimum_rustc)"; then return 0; fi
  done
  return 1
}

require_rust() {
  if ! locate_rust "$@"; then
    problem="cargo was not found on PATH or in ~/.cargo/bin."
    [ -z "$rustc_version" ] || problem="$rustc_version is too old."
    fail "$problem" \
      "ggmlvk needs cargo and rustc $(minimum_rustc) or later to install." \
      "Get both from https://rustup.rs or your system's packages, or run 'rustup update'."
  fi
  echo "Using $("$cargo_bin/cargo" --version)"
  echo "Using $rustc_version"
}

# Decides how cargo is run. The GGMLVK_TEST_ variables are for contributors: see tools/dev.
plan_build() {
  features=${GGMLVK_TEST_FEATURES:-}
  [ "$hard_exit" = no ] || features="hard-exit${features:+,$features}"
  echo "Hard exit: $hard_exit"

  profile=${GGMLVK_TEST_PROFILE:-release}
  profile_dir=$profile
  [ "$profile" != dev ] || profile_dir=debug
  cargo_args="--manifest-path rust/bindings/Cargo.toml --lib --locked --profile $profile"
  cargo_args="$cargo_args -j ${CARGO_BUILD_JOBS:-2}${features:+ --features $features}"
  unpack=@:

  if [ -n "${GGMLVK_TEST_TARGET_DIR:-}" ]; then
    # The folder is shared with plain cargo runs, and any other environment would rebuild it all.
    target_dir=$GGMLVK_TEST_TARGET_DIR
    cargo_env="env -u R_INCLUDE_DIR CXXFLAGS='$cxx_flags'"
    return
  fi

  target_dir=rust/target
  cargo_env="CXX=\"\$(CXX17)\" AR=\"\$(AR)\" CXXFLAGS='$cxx_flags'"
  if [ -f src/rust/vendor.tar.xz ]; then
    unpack="mkdir -p rust/target && tar -xf rust/vendor.tar.xz -C rust/target"
    # CRAN allows no writing to the user's home.
    cargo_env="$cargo_env CARGO_HOME=rust/target/home"
    cargo_args="$cargo_args --offline --config 'source.crates-io.replace-with=\"bundled\"'"
    cargo_args="$cargo_args --config 'source.bundled.directory=\"rust/target/vendor\"'"
  fi
}

# Prints a sed command that puts the value $2 in place of @$1@.
substitution() {
  printf 's|@%s@|%s|g;' "$1" "$(printf '%s' "$2" | sed 's/[\\&|]/\\&/g')"
}

# Writes the file $1 from $1.in, linking the libraries in $2; $3 holds further substitutions.
write_makevars() {
  sed "${3:-}$(
    substitution SYSTEM_LIBS "$2"
    substitution CARGO_BIN "$cargo_bin"
    substitution CARGO_ENV "$cargo_env"
    substitution CARGO_ARGS "$cargo_args"
    substitution TARGET_DIR "$target_dir"
    substitution PROFILE_DIR "$profile_dir"
    substitution UNPACK "$unpack"
  )" "$1.in" >"$1"
}
