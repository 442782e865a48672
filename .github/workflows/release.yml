# Builds the archives and the wheels. For a tag it also drafts a release, which a maintainer then publishes.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}

jobs:
  archive:
    name: archive (${{ matrix.os }})
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-26, macos-26-intel]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - name: Check that the crates build as packaged
        if: matrix.os == 'ubuntu-24.04'
        run: cargo package --workspace --locked
      - name: Build and unpack the archive
        run: |
          archive=$(scripts/release-archive dist)
          mkdir unpacked
          tar -xzf "$archive" -C unpacked --strip-components 1
      - name: Build the wheel, and start it
        run: |
          python3 -m venv "$RUNNER_TEMP/python"
          "$RUNNER_TEMP/python/bin/pip" install maturin==1.17.1
          PATH=$RUNNER_TEMP/python/bin:$PATH scripts/release-wheel dist
          "$RUNNER_TEMP/python/bin/pip" install --no-index dist/*.whl
          "$RUNNER_TEMP/python/bin/sandproof" --version
      - name: Try the archive's binary
        uses: ./
        with:
          binary: unpacked/sandproof
          command: check
          args: --promise writes-confined --promise ordinary-work
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: archive-${{ matrix.os }}
          path: dist
          if-no-files-found: error

  draft:
    name: draft
    if: github.ref_type == 'tag'
    needs: [archive]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write # to create the release
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: archive-*
          merge-multiple: true
          path: dist
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --draft --verify-tag --generate-notes
