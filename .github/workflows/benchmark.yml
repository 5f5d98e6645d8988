# Gates each pull request, keeps one comment on it up to date, and adds each push to main to the
# history. To use it in your project, add memsys as a submodule, copy this file, and change `env`.
name: benchmark

env:
  # Where memsys is, such as third_party/memsys.
  MEMSYS: .
  # Such as: make libmine.so
  BUILD_COMMAND: make -j"$(nproc)"
  # What follows `gate`. The base is built in $OLD. Such as: $OLD/libmine.so ./libmine.so
  # If the runners are too noisy for a verdict, add --timer=instructions.
  GATE: --builds $OLD/build/bin/memsys-harness build/bin/memsys-harness --stats --budget=3m
  # Counts hold from one runner to the next, and times do not.
  # Such as: run --timer=instructions --workload=quick --allocator=mine=./libmine.so
  MEASURE: run --timer=instructions --workload=quick --mode=off,on --quiet
  # What follows `history`. Name the steps that you meant here, such as: --accept=1a2b3c4d5e
  HISTORY: ''

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

# A newer push to a pull request ends the older run, whose comment would be out of date.
concurrency:
  group: benchmark-${{ github.event.number || github.sha }}
  cancel-in-progress: true

jobs:
  gate:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 30
    permissions:
      contents: read
      pull-requests: write
    steps:
      - name: Install git and gh
        run: |
          apt-get update -qq && apt-get install -y -qq --no-install-recommends git gh ca-certificates
          git config --global --add safe.directory '*'
      - uses: actions/checkout@v7
        with: {fetch-depth: 2, submodules: recursive, persist-credentials: false}
      - name: Install the packages
        run: '"$MEMSYS/scripts/setup.sh" build bench'
      # A pull request is checked out as a merge, whose first parent is its base.
      - name: Gate
        run: '"$MEMSYS/scripts/ci.sh" gate HEAD^'
      # The token of a fork's pull request cannot write. The job's summary has the same text.
      - name: Comment
        if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.number }}
        run: '"$MEMSYS/scripts/ci.sh" comment "$PULL_REQUEST"'
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with: {name: gate, path: memsys-results/}

  history:
    if: github.event_name == 'push'
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 30
    permissions:
      contents: write
    steps:
      - name: Install git and gh
        run: |
          apt-get update -qq && apt-get install -y -qq --no-install-recommends git gh ca-certificates
          git config --global --add safe.directory '*'
      - uses: actions/checkout@v7
        with: {fetch-depth: 0, submodules: recursive, persist-credentials: false}
      - name: Install the packages
        run: '"$MEMSYS/scripts/setup.sh" build bench'
      - name: Measure
        run: '"$MEMSYS/scripts/ci.sh" measure'
      - name: Record and judge
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
        run: '"$MEMSYS/scripts/ci.sh" record'
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with: {name: history, path: memsys-results/}
