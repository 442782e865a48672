# Runs the corpus against the shipped adapters. It commits nothing: the new reports/published is an artifact.
name: compare

on:
  schedule:
    - cron: "41 4 * * 1"
  workflow_dispatch:

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}

jobs:
  compare:
    name: compare
    runs-on: ubuntu-24.04
    timeout-minutes: 240
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./.github/actions/prepare
      - name: Remove the published results, so that none can pass for a new one
        id: clear
        run: rm -rf reports/published/{runs,compare.html,compare.md,matrix.md}
      - name: Install and measure the sandboxes
        run: exec scripts/publish-comparison
      - name: Show the matrix
        if: always() && steps.clear.outcome == 'success' && hashFiles('reports/published/matrix.md') != ''
        run: cat reports/published/matrix.md >>"$GITHUB_STEP_SUMMARY"
      - if: always() && steps.clear.outcome == 'success'
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: comparison
          path: reports/published
