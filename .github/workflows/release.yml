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
  version:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - name: Compare the tag with the version
        run: |
          version="v$(jq -r .version schema/schema.json)"
          if [ "$GITHUB_REF_NAME" != "$version" ]; then
            echo "::error::The tag is $GITHUB_REF_NAME, but the version is $version."
            exit 1
          fi

  test:
    needs: version
    uses: ./.github/workflows/ci.yml

  plugin:
    needs: version
    strategy:
      matrix:
        # A Linux binary needs the glibc that it was built on, so these are the oldest runners.
        include:
          - { platform: linux-amd64, os: ubuntu-22.04 }
          - { platform: linux-arm64, os: ubuntu-22.04-arm }
          - { platform: darwin-amd64, os: macos-15-intel }
          - { platform: darwin-arm64, os: macos-15 }
          - { platform: windows-amd64, os: windows-2025, suffix: .exe }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 150
    env:
      BINARY: target/release/pulumi-resource-awsmux${{ matrix.suffix }}
      PLATFORM: ${{ matrix.platform }}
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/rust
        with:
          cache: "false"
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Need no Visual C++ runtime
        if: runner.os == 'Windows'
        run: echo "RUSTFLAGS=-C target-feature=+crt-static" >> "$GITHUB_ENV"
      - run: cargo build --locked --release -p pulumi-resource-awsmux
      - run: python scripts/dist.py plugin "$BINARY" --platform "$PLATFORM"
      - uses: pulumi/actions@v6
      - name: Install the archive and have Pulumi start it
        env:
          PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION: "true"
          PULUMI_DISABLE_REGISTRY_RESOLVE: "true"
        run: |
          pulumi plugin install resource awsmux "${GITHUB_REF_NAME#v}" --file dist/*.tar.gz
          pulumi package get-schema "awsmux@${GITHUB_REF_NAME#v}" | jq -e '.name == "awsmux"'
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: dist
          if-no-files-found: error

  sdks:
    needs: version
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/languages
      - run: make dist-sdks
      - uses: actions/upload-artifact@v4
        with:
          name: sdks
          path: dist
          if-no-files-found: error

  draft:
    needs: [test, plugin, sdks]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    env:
      GH_REPO: ${{ github.repository }}
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: sha256sum pulumi* > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes pulumi* SHA256SUMS
