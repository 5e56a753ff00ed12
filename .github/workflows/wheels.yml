name: Wheels

on:
  push:
    branches: [main]
    tags: ["v[0-9]*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  checks:
    runs-on: ubuntu-26.04
    strategy:
      fail-fast: false
      matrix:
        goal: [test, test-oldest]
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: make ${{ matrix.goal }}

  oldest-rust:
    runs-on: ubuntu-26.04
    steps:
      - uses: actions/checkout@v7
      - run: |
          version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
          rustup toolchain install "$version" --profile minimal
          cargo "+$version" check --locked --workspace

  wheel:
    runs-on: ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-26.04, ubuntu-26.04-arm, macos-26, macos-26-intel, windows-2025]
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - name: Build for Linux, with the sdist
        if: runner.os == 'Linux'
        run: make dist
      - name: Build for macOS or Windows
        if: runner.os != 'Linux'
        run: |
          python -m pip install --upgrade "pip>=25.1"
          python -m pip install --group dist
          maturin build --release --locked --out dist
      - run: python scripts/check_dist.py dist/*.whl
      - uses: actions/upload-artifact@v7
        with:
          name: dist-${{ matrix.os }}
          path: dist/*.whl
          if-no-files-found: error
      - if: matrix.os == 'ubuntu-26.04'
        uses: actions/upload-artifact@v7
        with:
          name: dist-source
          path: dist/*.tar.gz
          if-no-files-found: error

  test-wheel:
    needs: wheel
    runs-on: ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-26.04, ubuntu-26.04-arm, macos-26, macos-26-intel, windows-2025]
        python: ["3.11", "3.15"]
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/download-artifact@v8
        with:
          name: dist-${{ matrix.os }}
          path: dist
      - run: |
          python -m pip install --upgrade "pip>=25.1"
          python -m pip install --group test dist/*.whl
          python -m pytest -q -m "not stored_pickles"

  publish:
    if: github.event_name == 'push' && github.ref_type == 'tag'
    needs: [checks, oldest-rust, test-wheel]
    runs-on: ubuntu-26.04
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          pattern: dist-*
          merge-multiple: true
          path: dist
      - name: Check that the tag names this version
        run: test -f "dist/demur-${GITHUB_REF_NAME#v}.tar.gz"
      - uses: pypa/gh-action-pypi-publish@release/v1
