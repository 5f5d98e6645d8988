#!/usr/bin/env bash
# Usage: scripts/measure-split.sh [BLOCKS [SIZE [SECONDS]]]
# What it takes to split the RSS of a large heap, by default 10 million blocks in 4 GiB: the time of
# three snapshots, each of which makes a split, and the share of a CPU that the harness takes over
# so many seconds of `exec --watch=1s --json --html`. It needs `make test-build`.
set -euo pipefail
export LC_ALL=C
cd "$(dirname "$0")/.."
blocks=${1:-10000000} size=${2:-416} seconds=${3:-30}
harness=$PWD/${BUILD:-build}/bin/memsys-harness
program=$PWD/${BUILD:-build}/tests/preload/resident
scratch=$(mktemp -d)
cd "$scratch"
"$harness" exec --watch=1s --json=watch.json --html=watch.html -- "$program" large_heap "$blocks" "$size" ready 2>log &
watcher=$!
trap 'kill $watcher; wait; rm -rf "$scratch"' EXIT
until [ -e ready ]; do
    kill -0 $watcher
    sleep 0.1
done

cpu_ns() {
    cut -d' ' -f1 "/proc/$watcher/schedstat"
}

before=$(cpu_ns)
sleep "$seconds"
echo "$before $(cpu_ns)" | awk -v seconds="$seconds" '{ printf "the watch takes %.1f%% of a CPU\n", ($2 - $1) / 1e7 / seconds }'
TIMEFORMAT='a snapshot takes %2R s'
for _ in 1 2 3; do
    time "$harness" snapshot --json=now.json $watcher
done
jq -c '{blocks: .live.blocks, bytes: .resident.bytes, parts: .resident.parts}' now.json
