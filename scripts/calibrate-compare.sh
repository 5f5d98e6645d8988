#!/usr/bin/env bash
# Usage: scripts/calibrate-compare.sh FOLDER      (or: make calibrate-compare)
# Measures how often `compare` cries wolf on this machine, and how often it catches a real slowdown.
# It runs the quick suite 21 times on an idle machine, 10 times with an allocator that is a quarter
# slower, and 10 times beside a busy process. Runs that FOLDER already has are not taken again, so a
# second call only judges. The exit status is 1 if a target is missed.
#
# ALLOCATORS (jemalloc) run beside the one that is slowed. WORKLOADS, THREADS, ROUNDS and SCALE are
# those of `make bench-quick`. RUNS (10) sets the size of the whole.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
built=$root/${BUILD:-build}
harness=$built/bin/memsys-harness
folder=${1:?usage: scripts/calibrate-compare.sh FOLDER}
runs=${RUNS:-10}
mkdir -p "$folder"
scratch=$(mktemp -d "$folder/.scratch.XXXXXX")
busy=
trap '[ -z "$busy" ] || kill "$busy"; rm -rf "$scratch"' EXIT

# measure NAME PERCENT
measure() {
    [ ! -e "$folder/$1.csv" ] || return 0
    echo "calibrate: $1 (${SECONDS} s so far)" >&2
    PACED_PERCENT=$2 ALLOCATORS="${ALLOCATORS:-jemalloc},paced=$built/tests/allocators/paced.so" RESULTS=$scratch \
        "$root/scripts/bench.sh" "$harness" bench-quick >"$scratch/log" 2>&1 || {
        cat "$scratch/log" >&2
        exit 2
    }
    mv "$scratch/latest.csv" "$folder/$1.csv"
}

# judge KIND BASE NEW: a comparison without a verdict counts against the gate, whatever its kind.
judge() {
    rm -f "$scratch/one.json"
    "$harness" compare "$folder/$2.csv" "$folder/$3.csv" "--json=$scratch/one.json" \
        >"$folder/$2-$3.txt" 2>&1 || [ -e "$scratch/one.json" ] || {
        cat "$folder/$2-$3.txt" >&2
        exit 2
    }
    jq -c --arg kind "$1" '. + {kind: $kind}' "$scratch/one.json" >>"$scratch/all.json"
}

measure quiet0 0
for ((i = 1; i <= runs; i++)); do
    measure "quiet$((2 * i - 1))" 0
    measure "quiet$((2 * i))" 0
    measure "slow$i" 25
done
while :; do :; done &
busy=$!
for ((i = 1; i <= runs; i++)); do
    measure "busy$i" 0
done
kill "$busy"
busy=

for ((i = 1; i <= runs; i++)); do
    judge quiet "quiet$((2 * i - 2))" "quiet$((2 * i - 1))"
    judge quiet "quiet$((2 * i - 1))" "quiet$((2 * i))"
    judge busy "quiet$((2 * i - 1))" "busy$i"
    judge busy "busy$i" "quiet$((2 * i))"
    judge slow "quiet$((2 * i))" "slow$i"
done
# A machine changes more between runs that lie further apart.
for ((i = 0; i <= 2 * runs; i++)); do
    for ((j = i + 2; j <= 2 * runs; j++)); do
        judge apart "quiet$i" "quiet$j"
    done
done

jq -rs '
    def of($kind): map(select(.kind == $kind));
    def failed: map(select(.exit_status != 0)) | length;
    def percent: (. * 1000 | round) / 10;
    def timed: [.[].cells[] | select(.checks.time)];
    def share(test): (map(select(test)) | length) / length;
    def middle: sort | .[length / 2 | floor];
    def line($met; $text): (if $met then "met     " else "MISSED  " end) + $text;
    (of("quiet") | (timed | share(.verdict == "same")) as $same
        | line(failed * 20 <= length; "identical code: \(failed) of \(length) comparisons failed"),
          line($same >= 0.8; "identical code: \($same | percent)% of \(timed | length) timed cells were the same")),
    (of("apart") | (map(select(.exit_status != 0 or .counts.better > 0)) | length) as $wrong
        | line($wrong * 20 <= length; "runs further apart: \($wrong) of \(length) failed or called a cell better")),
    (of("busy") | line(failed * 20 <= length; "beside a busy process: \(failed) of \(length) failed, and "
        + "\(timed | share(.verdict == "same") | percent)% of the timed cells were the same")),
    (of("slow")
        | (map(select(any(.cells[], .overall[]; .allocator == "paced" and .verdict == "worse")))
            | length) as $caught
        | (timed | map(select(.allocator == "paced"))) as $slowed
        | line($caught * 10 >= length * 9; "a slower allocator: caught in \($caught) of \(length), and in "
            + "\($slowed | share(.verdict == "worse") | percent)% of its cells; the median slowdown measured was "
            + "\($slowed | map(.checks.time.change // empty) | middle // 0 | percent)%"))
' "$scratch/all.json" | tee "$folder/figures.txt"
! grep -q MISSED "$folder/figures.txt"
