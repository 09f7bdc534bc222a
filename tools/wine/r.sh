# shellcheck shell=bash disable=SC2154 # tools/windows sets the variables
# Cross-builds R for Windows from Debian 12's sources, by R's own makefiles under Linux's make. It has
# no Tcl/Tk, grid, stats4, cairo, ICU, libcurl, bitmap devices or help pages.

# Debian's apt, with a private list of the sources on the machine's own mirrors.
apt_sources() {
  apt-get -o "Dir::Etc::SourceList=$dir/sources/src.list" -o Dir::Etc::SourceParts=/nonexistent \
    -o "Dir::State::Lists=$dir/sources/lists" -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache= "$@"
}

sources() {
  cd "$dir/sources"
  mkdir -p lists/partial
  apt-get indextargets --format '$(REPO_URI) $(RELEASE)' 'Origin: Debian' 'Component: main' \
    'Identifier: Packages' | sort -u | grep ' bookworm$' |
    sed 's|.*|deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] & main|' >src.list
  [ -s src.list ] || { echo "apt knows no mirror of Debian 12: run 'apt-get update'."; return 1; }
  sed -i 'p; s/ bookworm main$/ trixie main/' src.list
  apt_sources update
  # Upstream's tarballs only: Debian's patches are for Linux.
  apt_sources source --download-only --tar-only {r-base,pcre2,xz-utils,bzip2}/bookworm
}

unpack() {
  rm -rf "$2"
  mkdir -p "$2"
  tar -xf "$dir/sources/$1"_*.orig.tar.?z -C "$2" --strip-components=1
}

libraries() {
  local configure=(./configure --host="$host" --prefix="$tools" --disable-shared
    CC="$tools/bin/gcc" CFLAGS=-O1)
  unpack pcre2 "$dir/build/pcre2"
  cd "$dir/build/pcre2"
  "${configure[@]}"
  make -j2 libpcre2-8.la
  cp .libs/libpcre2-8.a "$tools/lib"
  cp src/pcre2.h "$tools/include"

  unpack xz-utils "$dir/build/xz"
  cd "$dir/build/xz"
  "${configure[@]}" --disable-nls --disable-threads
  make -j2 -C src/liblzma install

  unpack bzip2 "$dir/build/bzip2"
  cd "$dir/build/bzip2"
  make -j2 libbz2.a CC="$tools/bin/gcc" AR=$host-ar RANLIB=$host-ranlib CFLAGS=-O1
  cp libbz2.a "$tools/lib"
  cp bzlib.h "$tools/include"
}

wine_prefix() {
  wine wineboot --init
  wine winecfg -v win10
  # A crash is to end the program, not to open a dialog.
  wine reg add 'HKCU\Software\Wine\WineDbg' /v ShowCrashDialog /t REG_DWORD /d 0 /f
  wineserver --wait
}

r_sources() {
  unpack r-base "$dir/R"
  cd "$dir/R/src"
  cat >gnuwin32/MkRules.local <<END
BINPREF64 = $tools/bin/
LOCAL_SOFT = $tools
USE_ICU =
USE_CAIRO =
OPENMP =
TEXI2ANY = missing
EOPTS = -mfpmath=sse -msse2 -mstackrealign -O1
END
  # What is left out.
  sed -i '/^USE_LIBCURL = yes/d' gnuwin32/MkRules.rules
  sed -i 's/^\t@echo "\*\*\* libcurl is required.*//; s/^all:$/all: ..\/..\/..\/modules$(R_ARCH)\/internet.dll/' \
    modules/internet/Makefile.win
  sed -i -E '/^#define HAVE_(PNG|JPEG|TIFF) /d' gnuwin32/fixed/h/config.h
  sed -i -E 's/-DHAVE_(PNG|JPEG|TIFF)//g; s/-l(png|tiff|jpeg|zstd|webp)//g' \
    library/grDevices/src/Makefile.win
  printf 'int R_SaveAs%s(void) { return 0; }\n' Png Jpeg TIFF >>library/grDevices/src/winbitmap.c
  sed -i 's/ grid splines stats4 tcltk / splines /' ../share/make/vars.mk
  # Windows programs that the makefiles run.
  sed -i '/Rpwd.exe/d; s/ svnonly$//' gnuwin32/fixed/Makefile
  sed -i -E '/^R_EXE/s#\$\(top_builddir\)/([^ ]*)/Rterm(.exe)?#wine $(top_builddir)/\1/Rterm.exe#' \
    gnuwin32/fixed/Makeconf library/Makefile.win
}

# R.dll, Rblas, Rlapack, the modules and the programs.
r_core() {
  cd "$dir/R/src/gnuwin32"
  make MkRules
  make -j2 rbuild
}

# The standard packages. The new Rterm.exe byte-compiles them.
r_packages() {
  make -j2 -C "$dir/R/src/library" -f Makefile.win all WIN=64 EXT_LIBS="$tools"
}

# Packages of R code alone are the same on every system, so the host's are copied.
plain_packages() {
  local name
  for name in "${plain[@]}"; do
    cp -rL "$(Rscript -e 'cat(find.package(commandArgs(TRUE)))' "$name")" "$dir/R/library"
  done
}

compiled_package() {
  local release=bookworm
  # Not every mirror of Debian 12 has the sources of these two.
  case $1 in rlang | vctrs) release=trixie ;; esac
  mkdir -p "$dir/sources/$1"
  cd "$dir/sources/$1"
  apt_sources source --download-only --tar-only "r-cran-${1,,}/$release"
  rm -rf package
  mkdir package
  tar -xf ./*.orig.tar.?z -C package --strip-components=1
  # ps cannot read the version that Wine's cmd prints.
  [ "$1" != ps ] || echo 'cat("10.0")' >package/inst/tools/winver.R
  MAKEFLAGS=-j2 r_install --no-docs --no-byte-compile "Z:$PWD/package"
}
