# Gates pull requests and the merge queue. The job `sandproof` is the one required check.
name: gate

on:
  pull_request:
  merge_group:
  push:
    branches: [main]

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  gate:
    name: gate (${{ matrix.os }})
    strategy:
      fail-fast: false
      matrix:
        include:
          - os: ubuntu-24.04
            profile: multi-tenant
            accept-gaps: ""
          # docs/macos.md says what these gaps leave unmeasured.
          - os: macos-26
            profile: core
            accept-gaps: outside-network host-survey process-census tool-audit tool-check macos-route
    runs-on: ${{ matrix.os }}
    # With no cached binary, the action builds one first.
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: ./
        id: gate
        with:
          profile: ${{ matrix.profile }}
          accept-gaps: ${{ matrix.accept-gaps }}
          artifact: gate-${{ matrix.os }}
      - name: Try everything that only a Mac can run
        if: ${{ !cancelled() && runner.os == 'macOS' }}
        env:
          SANDPROOF: ${{ steps.gate.outputs.binary }}
        run: exec scripts/first-mac-run --real-services
      - if: ${{ !cancelled() && runner.os == 'macOS' }}
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: first-mac-run
          path: sandproof-first-run.tar.gz
          overwrite: true

  tests:
    name: tests
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./.github/actions/prepare
      - run: exec sudo env "PATH=$PATH" "HOME=$HOME" .ci/run

  # GitHub counts a skipped job as passed, so this one always runs.
  sandproof:
    name: sandproof
    if: always()
    needs: [gate, tests]
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    steps:
      - name: Fail unless every leg succeeded
        env:
          RESULTS: ${{ join(needs.*.result, ' ') }}
        run: |
          echo "Results: $RESULTS"
          [[ $RESULTS =~ ^success(\ success)*$ ]]
