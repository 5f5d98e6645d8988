name: newest

# Debian sid has the next releases of glibc, the compiler and the allocators.
on:
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  newest:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    container:
      image: debian:13
      # The root of sid has mounts of its own.
      options: --privileged
    steps:
      - name: Install git, for the checkout
        run: apt-get update -qq && apt-get install -y -qq --no-install-recommends git ca-certificates make
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: make test-newest
