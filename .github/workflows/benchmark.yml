# Measures a change and its base in the same rounds, with `gate`, and fails if the change is worse.
name: benchmark

on:
  pull_request:
  workflow_dispatch:
    inputs:
      base:
        description: The revision to compare with
        default: HEAD^

permissions:
  contents: read

jobs:
  compare:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false

      - name: Install the packages
        run: scripts/setup.sh build bench

      # A pull request is checked out as a merge, whose first parent is its base.
      - name: Measure and judge
        env:
          BASE: ${{ inputs.base || 'HEAD^' }}
        run: scripts/compare-revision.sh "$BASE" --stats --budget=3m

      - name: Publish the summary
        if: ${{ !cancelled() && hashFiles('results/revision/summary.md') != '' }}
        run: |
          cat results/revision/summary.md >>"$GITHUB_STEP_SUMMARY"
          ./harness report results/revision/new.csv --against=system --html=results/revision/report.html || [ $? = 1 ]

      - name: Publish the pages and the samples
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: benchmark
          path: results/revision/
