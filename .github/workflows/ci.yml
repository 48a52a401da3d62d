name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash

env:
  CARGO_INCREMENTAL: "0"
  CARGO_TARGET_DIR: ${{ github.workspace }}/target

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 150
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/rust
      - uses: ./.github/actions/languages
      # The release that sdk-gen/go.mod pins. It has the language hosts that a build from source lacks.
      - id: pinned
        run: awk '/pulumi\/pkg\/v3 v/ { print "version=" substr($NF, 2) }' sdk-gen/go.mod >> "$GITHUB_OUTPUT"
      - uses: pulumi/actions@v6
        with:
          pulumi-version: ${{ steps.pinned.outputs.version }}
      # For the core tests on the oldest engine.
      - uses: mamba-org/setup-micromamba@v2
        if: runner.os == 'Linux'
      - run: make test
      - run: make test-source-install

  # The Makefile and the test bed need a POSIX system.
  windows:
    runs-on: windows-2025
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/rust
      - run: cargo test --locked --workspace
      - run: cargo build --locked -p pulumi-resource-awsmux
      - name: Compare the schema
        run: target/debug/pulumi-resource-awsmux.exe schema | diff -u schema/schema.json -
