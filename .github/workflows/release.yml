# Builds a draft release: a binary for each system, and the npm package that carries them all. It
# publishes nothing.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    uses: ./.github/workflows/test.yml

  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # A Linux binary needs the glibc that it was built with, so the oldest image builds it.
          - { system: linux-x64, os: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { system: linux-arm64, os: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { system: darwin-arm64, os: macos-latest, target: aarch64-apple-darwin }
          - { system: darwin-x64, os: macos-latest, target: x86_64-apple-darwin }
          # With the C runtime inside, it needs no Visual C++ package.
          - { system: win32-x64, os: windows-latest, target: x86_64-pc-windows-msvc, suffix: .exe, flags: -Ctarget-feature=+crt-static }
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install stable --profile minimal --target ${{ matrix.target }}
      - run: cargo +stable build --release --locked --target ${{ matrix.target }}
        env:
          RUSTFLAGS: ${{ matrix.flags }}
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.system }}
          path: target/${{ matrix.target }}/release/acp-gate${{ matrix.suffix }}
          if-no-files-found: error

  pack:
    needs: build
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: binaries
      - run: |
          mkdir release
          pairs=()
          for binary in binaries/*/acp-gate*; do
            folder=$(dirname "$binary")
            system=$(basename "$folder")
            pairs+=("$system=$binary")
            chmod +x "$binary"
            tar -czf "release/acp-gate-$system.tar.gz" LICENSE README.md -C "$folder" "$(basename "$binary")"
          done
          PACK_FOLDER=release npm/pack "${pairs[@]}"
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: release

  try:
    needs: pack
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: release
      - run: npm install --global ./acp-gate-*.tgz && acp-gate demo

  draft:
    needs: [test, try]
    if: github.ref_type == 'tag'
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: release
      - run: gh release create "$GITHUB_REF_NAME" ./* --repo "$GITHUB_REPOSITORY" --draft --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
