# Gates pull requests and the merge queue. Make the job `sandproof` a required check.
# Add no path filter: a workflow that is skipped leaves the queue waiting.
name: sandproof

on:
  pull_request:
  merge_group:
  # This run also caches the binary where the others can read it.
  push:
    branches: [main, master]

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
            accept-gaps: ""
          # macOS cannot measure everything. By keeping its `accept-gaps`, you accept that there:
@MEANINGS@
          # Every report still shows these gaps, and the Linux leg accepts none.
          - os: macos-26
            accept-gaps: @GAPS@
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
          submodules: @SUBMODULES@
      # On GitHub's own Ubuntu runners, this lifts the restriction on user namespaces for the rest of the job.
      - uses: @ACTION@
        with:
          config: @CONFIG@
          # The MCP servers, as the lock pins them. They are cached.
          install: true
          accept-gaps: ${{ matrix.accept-gaps }}
          artifact: sandproof-${{ matrix.os }}

  # GitHub counts a skipped job as passed, so this one always runs.
  sandproof:
    name: sandproof
    if: always()
    needs: [gate]
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    steps:
      - name: Fail unless every leg succeeded
        env:
          RESULTS: ${{ join(needs.*.result, ' ') }}
        run: |
          echo "Results: $RESULTS"
          [[ $RESULTS =~ ^success(\ success)*$ ]]
