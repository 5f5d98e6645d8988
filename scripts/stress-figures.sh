#!/usr/bin/env bash
# Usage: scripts/stress-figures.sh check | stress [DURATION] | soak [DURATION]
# Prints, as a Markdown table, what that command finds in each of the four allocators, and check in
# tbbmalloc too. stress runs each alone at 2 and at 64 threads, for 5m unless told, JOBS at a time (1).
set -euo pipefail
cd "$(dirname "$0")/.."
harness=${HARNESS:-./harness}
allocators=(system jemalloc mimalloc tcmalloc)
results=$(mktemp -d)
trap 'rm -rf "$results"' EXIT

# A finding, or a run that was not judged, is a figure like any other.
measure() {
    local printed
    printed=$("$harness" "$@") || [[ ${printed##*$'\n'} =~ ^(Failed|Not\ judged): ]]
}

# table HEADING... <ROWS, where each row is a JSON array
table() {
    jq -rn '$ARGS.positional, ($ARGS.positional | map("---")), inputs
        | "| " + (map(tostring) | join(" | ")) + " |"' --args "$@"
}

case ${1:-} in
check)
    for allocator in "${allocators[@]}" tbbmalloc; do
        measure check --allocator="$allocator" --hardening --json="$results/check.json"
        jq -c 'def list(items): [items] | if length == 0 then "none" else join("; ") end;
            [(.allocators[0] | .label + " " + .version),
             ([.checks[], .hardening[] | .seconds] | add * 100 | round / 100),
             list(.checks[] | select(.result | IN("broken", "crash", "hang"))
                 | "\(.check): `\(.call)`"),
             list(.checks[] | select(.result == "differs") | .detail),
             list(.hardening[] | select(.result == "stopped") | .check)]' "$results/check.json"
    done | table Allocator Seconds Broken 'Permitted differences' 'Misuses stopped'
    ;;
stress)
    for allocator in "${allocators[@]}"; do
        for threads in 2 64; do
            while [ "$(jobs -rp | wc -l)" -ge "${JOBS:-1}" ]; do wait -n; done
            measure stress --allocator="$allocator" --threads="$threads" --duration="${2:-5m}" \
                --json="$results/$allocator-$threads.json" &
        done
    done
    wait
    for allocator in "${allocators[@]}"; do
        jq -c '[(.allocators[0] | .label + " " + .version), .threads, (.seconds | round),
            .status + (if .failure then ": " + .failure.damage else "" end),
            (.counts | .operations, .threads_born, .swaps_refused, .swaps_made), .balance,
            ((.peak_rss_bytes // 0) / 1048576 | round)]' "$results/$allocator"-{2,64}.json
    done | table Allocator Threads Seconds Result Operations 'Threads born' 'Swaps refused' \
        'Swaps made' Balance 'Most RSS (MiB)'
    ;;
soak)
    for allocator in "${allocators[@]}"; do
        # Short passes, so that every window has enough of them on a busy machine too.
        measure soak --allocator="$allocator" --duration="${2:-60s}" --scale=0.05 \
            --json="$results/soak.json"
        jq -c 'def mebibytes: if . then . / 104857.6 | round / 10 else "-" end;
            [(.allocators[0] | .label + " " + .version), (.soaks[0] | .passes, .verdict,
             (.smallest_seen_bytes_per_hour, .bytes_per_hour, .series[-1].rss_bytes | mebibytes))]' \
            "$results/soak.json"
    done | table Allocator Passes Verdict 'Would have seen (MiB an hour)' 'Growth (MiB an hour)' \
        'Last RSS (MiB)'
    ;;
*)
    echo 'usage: scripts/stress-figures.sh check | stress [DURATION] | soak [DURATION]' >&2
    exit 2
    ;;
esac
