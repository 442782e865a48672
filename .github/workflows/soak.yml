# One hour at twice the registry's concurrency, every night.
name: soak

on:
  schedule:
    # Off the hour, when GitHub is least likely to delay or drop it.
    - cron: "23 2 * * *"
  workflow_dispatch:

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}

jobs:
  soak:
    name: soak (${{ matrix.os }})
    strategy:
      fail-fast: false
      matrix:
        include:
          - os: ubuntu-24.04
            accept-gaps: ""
          # docs/macos.md says what these gaps leave unmeasured.
          - os: macos-26
            accept-gaps: outside-network host-survey process-census tool-audit tool-check macos-route
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./
        with:
          command: soak
          args: --duration 1h
          accept-gaps: ${{ matrix.accept-gaps }}
          artifact: soak-${{ matrix.os }}
