name: Set up the SDKs' languages
description: Installs Go, Node and Python.

runs:
  using: composite
  steps:
    - uses: actions/setup-go@v6
      with:
        go-version-file: sdk-gen/go.mod
        cache-dependency-path: "**/go.sum"
    - uses: actions/setup-node@v5
      with:
        node-version: 22
        cache: npm
    - uses: actions/setup-python@v6
      with:
        python-version: "3.11"
        cache: pip
        cache-dependency-path: tests/requirements.txt
