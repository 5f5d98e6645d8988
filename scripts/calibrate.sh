#!/usr/bin/env bash
# Usage: scripts/calibrate.sh FOLDER      (or: make calibrate)
# Measures how often `gate` cries wolf on this machine, which must be idle, and how often it catches
# a real slowdown. The runs go through the four allocators in turn. Those that FOLDER already has are
# not taken again, so it can be stopped and resumed. The exit status is 1 if a target is missed.
#
# RUNS (20) is the number of each kind. With SECONDS_AT_MOST, it starts no run after that time, and
# gives the figures so far.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
built=$root/${BUILD:-build}
folder=${1:?usage: scripts/calibrate.sh FOLDER}
runs=${RUNS:-20}
names=(system jemalloc mimalloc tcmalloc)
files=(libc.so.6 libjemalloc.so.2 libmimalloc.so.2 libtcmalloc_minimal.so.4)
paced=$built/tests/allocators/paced.so
mkdir -p "$folder"
busy=
trap '[ -z "$busy" ] || kill "$busy"' EXIT

# measure KIND NUMBER ARGUMENT...
measure() {
    local name=$folder/$1-$2 start=$EPOCHREALTIME
    [ ! -e "$name.json" ] && ((SECONDS < ${SECONDS_AT_MOST:-86400})) || return 0
    echo "calibrate: $1 $2 ($SECONDS s so far)" >&2
    if [ "$1" = busy ]; then
        while :; do :; done &
        busy=$!
    fi
    rm -f "$name.new"
    "$built/bin/memsys-harness" gate "${@:3}" "--seed=$2" "--csv=$name.csv" "--json=$name.new" \
        >"$name.txt" 2>&1 || [ -e "$name.new" ] || {
        cat "$name.txt" >&2
        exit 2
    }
    [ -z "$busy" ] || kill "$busy"
    busy=
    jq --arg kind "$1" ". + {kind: \$kind, seconds: (${EPOCHREALTIME/,/.} - ${start/,/.})}" "$name.new" >"$name.json"
    rm "$name.new"
}

# slowed KIND NUMBER PERCENT STALLS [ARGUMENT]...
slowed() {
    PACED_LIBRARY=${files[$2 % 4]} measure "$1" "$2" "$paced" "$paced" \
        "--allocator-env=new:PACED_PERCENT=$3" "--allocator-env=new:$4" "${@:5}"
}

stalls=(PACED_CALLS=50000 PACED_STALL_US=100)
for ((i = 1; i <= runs; i++)); do
    measure quiet "$i" "${names[i % 4]}" "${names[i % 4]}"
    measure busy "$i" "${names[i % 4]}" "${names[i % 4]}"
    slowed even "$i" 5 PACED_CALLS=0
    slowed stalls "$i" 5 "${stalls[i / 4 % 2]}"
    ((2 * i > runs + 1)) || slowed fine "$i" 2 PACED_CALLS=0 --threshold=1 --workload=churn
done

jq -rs '
    def of($kind): map(select(.kind == $kind));
    def count(test): map(select(test)) | length;
    def tenths: (. * 10 | round) / 10;
    def middle: sort | .[length / 2 | floor] // 0;
    def seconds: map(.seconds) | "median \(middle | tenths) s, longest \(max // 0 | tenths) s";
    def cells($verdict): [.[].cells[]] | "\(count(.verdict == $verdict)) of \(length) cells \($verdict)";
    def line($met; $text): (if $met and length > 0 then "met     " else "MISSED  " end) + $text;
    def caught($text; $misses_one_in; $limit):
        count(any(.cells[], .overall[]; .checks.time.verdict == "worse") and .seconds <= $limit) as $caught
        | line((length - $caught) * $misses_one_in <= length; "\($text): caught in \($caught) of \(length); \(cells("worse")); "
            + "measured as \([.[].cells[].checks.time.change // empty] | middle * 100 | tenths)%; \(seconds)");
    (map(select(.kind != "fine")) | line(all(.seconds <= 20); "at the defaults: \(seconds)")),
    (of("quiet") + of("busy") | count(.exit_status != 0) as $failed
        | line($failed * 40 <= length; "identical code: \($failed) of \(length) did not pass")),
    (("quiet", "busy") as $kind | of($kind)
        | "          \($kind): \(count(.exit_status != 0)) of \(length); \(cells("same")); \(seconds)"),
    (of("even") | caught("5% slower, evenly"; 20; 20)),
    (of("stalls") | caught("5% slower, in rare stalls"; 20; 20)),
    (of("fine") | caught("2% slower on churn, at --threshold=1"; 10; 10))
' "$folder"/*.json | tee "$folder/figures.txt"
! grep -q MISSED "$folder/figures.txt"
