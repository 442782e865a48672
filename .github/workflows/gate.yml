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
            accept-gaps: outside-network host-survey process-census tool-audit tool-check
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
        with:
          profile: ${{ matrix.profile }}
          accept-gaps: ${{ matrix.accept-gaps }}
          artifact: gate-${{ matrix.os }}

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
