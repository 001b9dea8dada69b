name: test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      # The tests take bash and the GNU tools for their oracle.
      - if: runner.os == 'macOS'
        run: |
          brew install bash coreutils findutils gnu-sed grep
          for tool in coreutils findutils gnu-sed grep; do echo "$(brew --prefix "$tool")/libexec/gnubin"; done >>"$GITHUB_PATH"
      - run: cargo test --locked --no-fail-fast
