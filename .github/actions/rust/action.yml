name: Set up Rust
description: Installs the Rust that Cargo.toml names, so that a new release's lints break no build.

inputs:
  cache:
    description: Whether to keep compiled dependencies between runs.
    default: "true"

runs:
  using: composite
  steps:
    - shell: bash
      run: |
        version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
        rustup toolchain install "$version" --profile minimal --component clippy,rustfmt --no-self-update
        rustup default "$version"
    - if: inputs.cache == 'true'
      uses: Swatinem/rust-cache@v2
