# shellcheck shell=bash
# What the contributors' scripts share. Sourcing it moves to the top of the checkout.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
root=$PWD
dev=$root/.dev
# Programs from conda-forge are large, so all checkouts share them.
conda=${GGMLVK_TEST_CONDA:-$HOME/.cache/ggmlvk-dev}
export GGMLVK_TEST_CONDA=$conda
# What `tools/dev quirks` builds.
# shellcheck disable=SC2034 # for the scripts that source this one
stand_in=$dev/target/debug/libggmlvk_quirks.so

# shellcheck source=tools/configure.sh
. tools/configure.sh
if locate_rust; then PATH=$cargo_bin:$PATH; fi

step() {
  printf '\n== %s (at %d s)\n' "$1" "$SECONDS"
}

failures=()
# stage TITLE COMMAND...: a failure waits for end_stages, so that one run shows them all.
stage() {
  step "$1"
  "${@:2}" || failures+=("$1")
}

beside=()
# stage_beside TITLE COMMAND...: runs one stage while the next ones run. It needs $work.
stage_beside() {
  join_stage
  # A job in the background would ignore Ctrl-C.
  (trap - INT && "${@:2}") >"$work/beside.log" 2>&1 &
  beside=("$1" $!)
}

# Waits for that stage, and prints its output.
join_stage() {
  [ ${#beside[@]} -gt 0 ] || return 0
  wait "${beside[1]}" || failures+=("${beside[0]}")
  step "${beside[0]}, which ran beside the stages above"
  cat "$work/beside.log"
  beside=()
}

end_stages() {
  join_stage
  [ ${#failures[@]} -eq 0 ] || fail "These stages of $0 failed:" "${failures[@]}"
  step "Every stage of $0 passed"
}

# Prints the comment at the top of the running script.
usage() {
  sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$root/tools/${0##*/}" >&2
  exit 2
}

# conda_env NAME PACKAGE...: makes sure that $conda/NAME holds these conda-forge packages.
conda_env() {
  local prefix=$conda/$1 action=create
  shift
  [ "$(cat "$prefix/requested" 2>/dev/null)" != "$*" ] || return 0
  command -v micromamba >/dev/null || return 1
  [ ! -d "$prefix/conda-meta" ] || action=install
  micromamba "$action" --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge \
    "$@" && echo "$*" >"$prefix/requested"
}

# Prints the library that install.packages() would use, making the personal one if need be.
writable_library() {
  Rscript -e 'path <- .libPaths()[1]
    if (file.access(path, 2) != 0) {
      path <- path.expand(strsplit(Sys.getenv("R_LIBS_USER"), .Platform$path.sep)[[1]][1])
      dir.create(path, showWarnings = FALSE, recursive = TRUE)
    }
    cat(path)'
}

# Makes the folder $work, which is removed when the script ends.
make_work_folder() {
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
}

# copy_sources FOLDER: copies the files that git tracks or would track.
copy_sources() {
  mkdir -p "$1"
  git ls-files -z --cached --others --exclude-standard |
    tar --create --null --ignore-failed-read --format=posix --files-from - |
    tar --extract --no-same-owner --directory "$1"
}

# Runs a command with no network, where the kernel lets us take it away.
offline() {
  local flags
  for flags in -n -cn; do
    if unshare "$flags" true 2>/dev/null; then
      # Clusters talk over the loopback interface, which starts out down.
      unshare "$flags" --keep-caps sh -c 'ip link set lo up && exec "$@"' sh "$@"
      return
    fi
  done
  echo "No network namespace is to be had, so only cargo is kept offline." >&2
  CARGO_NET_OFFLINE=true "$@"
}

# refers_to LIBRARY PATTERN: whether a shared library needs a symbol of that name.
refers_to() {
  local symbols
  symbols=$(nm --dynamic --undefined-only "$1") || fail "Cannot read $1." "Was it built?"
  grep -qE " $2(@|\$)" <<<"$symbols"
}

# install_into LIBRARY PROFILE [R CMD INSTALL's options]: installs the checkout, keeping cargo's work.
install_into() {
  local library=$1 profile=$2
  shift 2
  mkdir -p "$library"
  GGMLVK_TEST_TARGET_DIR=$dev/target GGMLVK_TEST_PROFILE=$profile \
    CARGO_BUILD_JOBS=${CARGO_BUILD_JOBS:-$(getconf _NPROCESSORS_ONLN)} \
    R CMD INSTALL --library="$library" "$@" .
}

# use_driver NAME COUNT MANIFEST: shows Vulkan COUNT copies of the driver with this manifest, which
# is JSON text, and nothing else.
use_driver() {
  local folder=$dev/drivers/$1 count=$2 manifest=$3 files='' i
  mkdir -p "$folder"
  for ((i = 0; i < count; i++)); do
    cmp -s - "$folder/$i.json" <<<"$manifest" || echo "$manifest" >"$folder/$i.json"
    files+=${files:+:}$folder/$i.json
  done
  # Loaders before 1.3.207 know only the second name.
  export VK_DRIVER_FILES=${files:-$folder/none.json} VK_ICD_FILENAMES=${files:-$folder/none.json}
  export GGML_VK_USE_CPU=1 XDG_CACHE_HOME=$dev/cache
  mkdir -p "$XDG_CACHE_HOME"
  # Without this, Mesa's search for a Wayland display prints an error at each start.
  export XDG_RUNTIME_DIR=${XDG_RUNTIME_DIR:-$XDG_CACHE_HOME}
}

# mesa_manifest DRIVER [PREFIX]: prints the manifest of one of Mesa's drivers, if it is installed.
mesa_manifest() {
  local stem=${2:-/usr}/share/vulkan/icd.d/$1_icd file
  for file in "$stem.$(uname -m).json" "$stem"*.json; do
    [ -f "$file" ] || continue
    cat "$file"
    return
  done
  return 1
}

# use_software_devices COUNT [PREFIX]: shows Vulkan COUNT copies of Mesa's lavapipe and nothing else.
use_software_devices() {
  local count=$1 prefix=${2:-/usr} manifest
  manifest=$(mesa_manifest lvp "$prefix") || [ "$count" -eq 0 ] ||
    fail "Mesa's software Vulkan driver is not installed under $prefix." "Run tools/setup."
  use_driver "${prefix##*/}" "$count" "$manifest"
}

# Prints the manifest of the SwiftShader that comes with Chromium or Chrome, if there is one.
swiftshader_manifest() {
  local folder
  for folder in /usr/lib{,64}/chromium{,-browser} /opt/google/chrome; do
    [ -f "$folder/vk_swiftshader_icd.json" ] || continue
    # The library's path is relative to the manifest, which is about to be copied.
    sed "s|\"[./]*libvk_swiftshader|\"$folder/libvk_swiftshader|" "$folder/vk_swiftshader_icd.json"
    return
  done
  return 1
}
