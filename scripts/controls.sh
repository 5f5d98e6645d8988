#!/usr/bin/env bash
# Usage: scripts/controls.sh [TABLE]      (scripts/controls.txt; or: make calibrate-workloads)
# Shows that each workload measures the allocator, and what it is meant to: it must expose a weak
# allocator, and must find no difference where there is none. The table explains its columns. The
# machine should be idle.
#
# A control is judged by its whole 95% interval. The exit status is 1 if one failed, or else 2 if one
# was not judged. BUDGET (10) is the most seconds that a control spends on narrowing its interval.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
built=$root/${BUILD:-build}
table=${1:-$root/scripts/controls.txt}
weak=$built/tests/allocators/weak.so
declare -A files=([system]=libc.so.6 [jemalloc]=libjemalloc.so.2 [mimalloc]=libmimalloc.so.2
    [tcmalloc]=libtcmalloc_minimal.so.4)
# Stats take up to a tenth of the tightest loops, and a tie must leave room for that.
tie=1.2
exposed=1.3
messages=$(mktemp)
trap 'rm -f "$messages"' EXIT

# measure KIND QUANTITY WEAKNESS ALLOCATOR THREADS WORKLOAD
measure() {
    local flags=("--threads=$5" "--workload=$6" --against=sound --quiet --json=-)
    if [ "$3" = all ]; then
        flags+=("--allocator=sound=system,jemalloc,mimalloc,tcmalloc")
    else
        flags+=("--allocator=sound=$weak,weak=$weak" "--allocator-env=weak:WEAKNESS=$3"
            "--allocator-env="{sound,weak}":WEAK_LIBRARY=${files[$4]:-$4}")
    fi
    [ "$1" = exposes ] || flags+=(--stats)
    case $1-$2 in
    *-memory) flags+=(--rounds=3) ;;
    ties-time) flags+=(--precision=8 "--budget=${BUDGET:-10}s") ;;
    exposes-time) flags+=(--precision=25 "--budget=${BUDGET:-10}s") ;;
    esac
    "$built/bin/memsys-harness" "${flags[@]}" </dev/null 2>"$messages" || {
        cat "$messages" >&2
        return 1
    }
}

# judge KIND QUANTITY: reads a run's JSON, and prints the verdict and the deciding ratio. Each
# allocator is held against the one labelled `sound`, and stats on against stats off.
judge() {
    jq -r --arg kind "$1" --arg quantity "$2" --argjson tie $tie --argjson exposed $exposed '
        def hundredths: . * 100 | round / 100;
        # Peaks hardly vary, so their extremes stand for an interval.
        def peaks($cell): [.samples[] | select([.allocator, .mode] == ($cell | [.allocator, .mode]))
            | .peak_rss_bytes] | sort | {value: .[length / 2 | floor], low: first, high: last};
        def over($other): {value: (.value / $other.value), low: (.low / $other.high), high: (.high / $other.low)};
        def verdict:
            if $kind == "ties" then
                if .low > $tie or .high < 1 / $tie then "failed"
                elif .low >= 1 / $tie and .high <= $tie then "passed" else "not judged" end
            elif .high < $exposed then "failed"
            elif .low >= $exposed then "passed" else "not judged" end;
        . as $run
        | [.cells[] | select(.mode != "direct") | . as $cell
            | (select(.mode == "on") | {cell: "\(.allocator) on/off"}
                + if $quantity == "time" then .on_over_off
                  else $run | peaks($cell) | over($run | peaks($cell + {mode: "off"})) end),
              (select(.mode == "off" and .allocator != "sound") | {cell: "\(.allocator)/sound"}
                + if $quantity == "time" then {value: 1, low: 1, high: 1} | over($cell.speed)
                  else $run | peaks($cell) | over($run | peaks($cell + {allocator: "sound"})) end)
            | . + {verdict: verdict}]
        | max_by([.verdict == "failed", .verdict == "not judged", (.value | log | fabs)])
        | "\(.verdict)\t\(.cell) \(.value | hundredths)x (\(.low | hundredths)-\(.high | hundredths))"'
}

declare -A count=([passed]=0 [failed]=0 ["not judged"]=0)
[ -f "$table" ] || {
    echo "controls: there is no table $table" >&2
    exit 2
}
while read -r kind quantity weakness allocator threads workload || [ -n "$kind" ]; do
    [[ -n $kind && $kind != \#* ]] || continue
    [[ $kind =~ ^(exposes|ties)$ && $quantity =~ ^(time|memory)$ && -n $workload ]] || {
        echo "controls: $table: a row is exposes or ties, time or memory, a weakness, an allocator," \
            "threads and a workload; one starts with '$kind $quantity'" >&2
        exit 2
    }
    json=$(measure "$kind" "$quantity" "$weakness" "$allocator" "$threads" "$workload") &&
        result=$(judge "$kind" "$quantity" <<<"$json") && [ -n "$result" ] ||
        result=$'not judged\tthe run gave no figure'
    verdict=${result%$'\t'*}
    count[$verdict]=$((count[$verdict] + 1))
    printf '%-10s  %-26s %-7s %-14s %-6s %s\n' "$verdict" "$workload/$threads" "$kind" "$weakness" \
        "$quantity" "${result#*$'\t'}"
done <"$table"

echo "Controls: ${count[passed]} passed, ${count[failed]} failed, ${count[not judged]} not judged, in $SECONDS s."
((count[failed] == 0)) || exit 1
((count["not judged"] == 0 && count[passed] > 0)) || exit 2
