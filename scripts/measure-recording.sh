#!/bin/sh
# Usage: scripts/measure-recording.sh
# The peak RSS of recording and replaying a tight 2-thread malloc loop, at 5 and at 50 million calls.
set -eu
cd "$(dirname "$0")/.."
build=${BUILD:-build}
make -s BUILD="$build" all "$build/tests/preload/recorded"
harness=$build/bin/memsys-harness
loop="$build/tests/preload/recorded loop 2"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Of the command's largest process, in MiB.
peak() {
    "$harness" time --allocator=system --rounds=1 --warm-up=0 --csv="$scratch/peak.csv" -- "$@" \
        >"$scratch/report" || { cat "$scratch/report" >&2 && exit 1; }
    sqlite3 :memory: ".import --csv '$scratch/peak.csv' r" \
        'select round(peak_rss_bytes / 1048576.0, 1) from r'
}

for calls in 5000000 50000000; do
    # shellcheck disable=SC2086
    recording=$(peak "$harness" exec --record="$scratch/trace" -- $loop $((calls / 2)))
    replay=$(peak "$harness" --workload=replay:file="$scratch/trace" --allocator=system \
        --mode=direct --rounds=1 --retakes=0)
    echo "$calls calls: $(wc -c <"$scratch/trace") bytes of trace," \
        "$recording MiB to record, $replay MiB to replay"
done
