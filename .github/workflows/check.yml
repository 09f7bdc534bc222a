name: check

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  # Every test, on software devices, and the linters.
  suite:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: bash .ci/run

  # These machines have no graphics card, so this shows that the package installs and falls back.
  cran:
    name: R CMD check (${{ matrix.os }}, R ${{ matrix.r }})
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, r: "4.2" }
          - { os: ubuntu-24.04, r: release }
          - { os: macos-latest, r: release }
          - { os: windows-latest, r: release }
    steps:
      - uses: actions/checkout@v4
      - uses: r-lib/actions/setup-r@v2
        with:
          r-version: ${{ matrix.r }}
          use-public-rspm: true
      - uses: r-lib/actions/setup-pandoc@v2
      - if: runner.os == 'Windows'
        run: rustup target add x86_64-pc-windows-gnu
      # This takes limma, and what WGCNA needs, from Bioconductor.
      - uses: r-lib/actions/setup-r-dependencies@v2
        with:
          extra-packages: any::rcmdcheck
      # The check warns of a tarball that downloads its crates.
      - name: Bundle the crates
        shell: bash
        run: |
          cargo vendor --locked --manifest-path src/rust/Cargo.toml vendor
          tar -cf - vendor | xz -1 > src/rust/vendor.tar.xz
          rm -rf vendor
      - uses: r-lib/actions/check-r-package@v2
        with:
          error-on: '"warning"'
