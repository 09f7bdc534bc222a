# shellcheck shell=bash disable=SC2154 # tools/windows sets the variables
# What stands in for Rtools and rustup: MinGW-w64 under plain names, Rust, and sh and make.

# Rtools targets UCRT and has static libraries only. Debian's MinGW-w64 targets MSVCRT and prefers
# DLLs, so a folder that is searched first makes the same choices for it.
toolchain() {
  mkdir -p "$tools"/{bin,include,lib}
  local name
  for name in gfortran quadmath stdc++ winpthread pthread z; do
    ln -sf "$($host-gcc-posix -print-file-name="lib$name.a")" "$tools/lib/"
  done
  rm -f "$tools/lib/libmsvcrt.a"
  cp "$($host-gcc-posix -print-file-name=libucrt.a)" "$tools/lib/libmsvcrt.a"
  $host-gcc-posix -D_UCRT -O1 -c -o "$tools/lib/msvcrt.o" "$root/tools/wine/msvcrt.c"
  $host-ar rs "$tools/lib/libmsvcrt.a" "$tools/lib/msvcrt.o"
  # Windows ignores the case of a file's name.
  for name in Windows PowrProf Psapi WinIoCtl Wincrypt Winsvc; do
    echo "#include <${name,,}.h>" >"$tools/include/$name.h"
  done
  for name in PowrProf Pdh; do
    ln -sf "$($host-gcc-posix -print-file-name="lib${name,,}.a")" "$tools/lib/lib$name.a"
  done
  compiler() {
    printf '#!/bin/sh\nexec %s -static-libgcc -L%s "$@"\n' "$2" "$tools/lib" >"$tools/bin/$1"
    chmod +x "$tools/bin/$1"
  }
  compiler gcc "$host-gcc-posix -D_UCRT"
  compiler gfortran "$host-gfortran-posix"
  # Without _UCRT, which changes mbstate_t and so the names in Debian's ready-made libstdc++.
  compiler g++ "$host-g++-posix"
  for name in ar as dlltool nm objdump ranlib strip windres; do
    ln -sf "$(command -v $host-$name)" "$tools/bin/$name"
  done
}

# Debian's recent Rust, and those of its libraries that the machine lacks. It is unpacked, not
# installed, because it conflicts with Debian's older Rust and gets a target added below.
rust() {
  rm -rf "$dir/rust"
  mkdir -p "$dir/rust"/{bin,debs}
  cd "$dir/rust"
  local names deb name
  mapfile -t names < <(
    apt-get --simulate install --no-install-recommends rustc-web cargo-web | awk '/^Inst/ {print $2}'
    apt-cache depends libstd-rust-web-dev | awk '/Depends: libstd/ {print $2}'
  )
  (cd debs && apt-get download rustc-web cargo-web rust-web-src libstd-rust-web-dev "${names[@]}")
  for deb in debs/*.deb; do dpkg-deb --extract "$deb" .; done
  rm -r debs
  for name in cargo rustc; do
    printf '#!/bin/sh\nLD_LIBRARY_PATH=%s exec %s "$@"\n' \
      "$PWD/usr/lib/x86_64-linux-gnu" "$PWD/usr/bin/$name" >bin/$name
    chmod +x bin/$name
  done
}

# What `rustup target add` would fetch. Debian 12 has it only as source.
rust_std() {
  mkdir -p "$dir/build/std/src"
  cd "$dir/build/std"
  printf '[package]\nname = "empty"\nedition = "2021"\n[workspace]\n' >Cargo.toml
  : >src/lib.rs
  RUSTC_BOOTSTRAP=1 RUSTFLAGS=-Cembed-bitcode=yes \
    cargo build --release -j 2 -Zbuild-std=std,panic_unwind --target $target
  local lib
  lib=$(rustc --print target-libdir --target $target)
  mkdir -p "$lib"
  cp target/$target/release/deps/*.{rlib,rmeta} "$lib"
  rm "$lib"/libempty-*
}

bridge() {
  local name dll=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
  [ -e "$dll" ] || "$tools/bin/gcc" -shared -o "$dll" "$root/tools/wine/random.c"
  mkdir -p "$tools/usr/bin"
  for name in sh make; do
    "$tools/bin/gcc" -O1 -DPROGRAM="\"$name\"" -DWORK="\"$dir/tmp\"" -o "$tools/usr/bin/$name.exe" \
      "$root/tools/wine/bridge.c"
  done
  # Rtools' sh finds R.exe under the name R.
  for name in "$dir"/R/bin/{,x64/}R; do
    printf '#!/bin/sh\nexec wine "$0.exe" "$@"\n' >"$name"
    chmod +x "$name"
  done
}
