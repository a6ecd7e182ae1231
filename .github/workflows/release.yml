# For a tag such as v0.1.0, builds the command for each system and attaches it to a GitHub release.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        include:
          - runner: ubuntu-latest
            target: x86_64-unknown-linux-gnu
            suffix: ""
          - runner: windows-latest
            target: x86_64-pc-windows-msvc
            suffix: .exe
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 40
    env:
      # The command then needs no Visual C++ runtime.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Build the wheel
        uses: PyO3/maturin-action@v1
        with:
          args: --release --strip --out dist
          target: ${{ matrix.target }}
          rust-toolchain: "1.95"
          # On Linux this builds in a container with glibc 2.17, so that the command runs on old systems too.
          manylinux: "2014"
      - name: Take the plain binary out of the wheel
        env:
          TARGET: ${{ matrix.target }}
          SUFFIX: ${{ matrix.suffix }}
        run: |
          python -m zipfile --extract dist/*.whl unpacked
          mkdir files
          cp dist/*.whl files
          cp unpacked/*.data/scripts/"amdpatch$SUFFIX" "files/amdpatch-$TARGET$SUFFIX"
      - name: Install the wheel, and patch a fixture with it
        run: |
          python -m pip install files/*.whl
          test "$(amdpatch --version)" = "amdpatch ${GITHUB_REF_NAME#v}"
          amdpatch patch fixtures/catalyst/sha256-cypress.unpatched.bin --builtin bfi-int -o patched.bin
          cmp patched.bin fixtures/catalyst/sha256-cypress.bin
      - name: Build the source distribution
        if: runner.os == 'Linux'
        run: pipx run maturin sdist --out files
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: files
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: files
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" files/* --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes
