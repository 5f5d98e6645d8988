#!/usr/bin/env bash
# Usage: scripts/bench.sh HARNESS bench|bench-quick|bench-long
# The runs behind those make targets, joined into one results file. See mk/bench.mk.
set -euo pipefail
harness=$1
results=${RESULTS:-results}
workloads=${WORKLOADS:-all}
workloads=${workloads// /,}
allocators=${ALLOCATORS:-system,jemalloc,mimalloc,tcmalloc}
common=(--quiet "--allocator=${allocators// /,}" "--scale=${SCALE:-1}")
threads=${THREADS:-}
kept=$results/latest
[ "$2" != bench-long ] || kept=$results/long

mkdir -p "$results"
parts=$(mktemp -d "$results/parts.XXXXXX")
status=0
count=0

join_parts() {
    awk 'NR == 1 || FNR > 1' "$parts"/part*.csv >"$parts/joined"
    mv "$parts/joined" "$1"
}

# What an interrupted or failed bench measured is kept, and never in place of a whole one.
# shellcheck disable=SC2317 # the trap calls it
wind_up() {
    if compgen -G "$parts/part*.csv" >/dev/null; then
        join_parts "$kept.csv.partial"
        echo "bench: not finished; the samples so far are in $kept.csv.partial" >&2
    fi
    rm -rf "$parts"
}
trap wind_up EXIT

measure() {
    local result=0
    echo "bench: $1" >&2
    count=$((count + 1))
    "$harness" "${common[@]}" ${threads:+"--threads=${threads// /,}"} \
        "--csv=$parts/part$count.csv" "${@:2}" >/dev/null || result=$?
    [ "$result" -le 1 ] || exit "$result"
    status=$((status | result))
}

if [ "$2" = bench-quick ]; then
    # The same cells and the same pages on every machine, so that a baseline holds on any of them.
    threads=${threads:-1,2}
    common+=(--no-huge-pages "--workload=${WORKLOADS:-quick}")
    # Many short rounds: a shared machine changes speed less within a short one.
    measure 'the quick suite' "--rounds=${ROUNDS:-32}" "--scale=${SCALE:-0.25}"
    measure 'its instructions' --timer=instructions "--scale=${SCALE:-0.1}"
elif [ "$2" = bench-long ]; then
    # Without memsys, glibc need not run twice. A retake would cost as much as a round gives.
    measure 'large heaps, under load and at rest' "--workload=${WORKLOADS:-long}" --mode=direct \
        "--rounds=${ROUNDS:-8}" --retakes=0 --timeout=5m
else
    # An empty ROUNDS leaves their number to the precision, and the last part gets what the others
    # have left of the time.
    rounds=("--precision=${PRECISION:-1.5}")
    [ -z "${ROUNDS:-}" ] || rounds=("--rounds=$ROUNDS")
    budget=${BUDGET:-115}
    [[ $budget =~ ^[1-9][0-9]{0,4}$ ]] || {
        echo "bench: BUDGET is in whole seconds, as in BUDGET=300" >&2
        exit 2
    }
    churn=$(tr , '\n' <<<"$workloads" | sed -E 's/^(all|quick)$/churn/' | grep -E '^churn(:|$)' |
        paste -sd, || true)
    # One process differs from the next, so many short samples tell more than a few long ones.
    short_churn=("--workload=$churn" "--scale=${SCALE:-0.5}")
    cross_checks=$churn
    if [ -n "$churn" ] && ! refusal=$("$harness" --allocator=system --workload=churn --threads=1 \
        --rounds=1 --scale=0.0001 --timer=hyperfine --quiet 2>&1); then
        echo "bench: going on without the cross-check by hyperfine: ${refusal#harness: }" >&2
        cross_checks=
    fi
    if [ -n "$cross_checks" ]; then
        # One thread count is enough to check a timer, and each sample here takes two processes.
        first=${threads%%[ ,]*}
        threads=${first:-1} measure 'churn, off against on, timed by hyperfine' \
            "${short_churn[@]}" --stats --timer=hyperfine "--rounds=${ROUNDS:-8}"
    fi
    if [ "$workloads" = all ]; then
        measure 'latency, and memory over time' --workload=fragment,mixed --latency \
            "--timeline=$parts/timeline" "--rounds=${ROUNDS:-3}"
    fi
    if [ -n "$churn" ]; then
        measure 'churn, also direct and with shared atomic counters' "${short_churn[@]}" \
            --mode=direct,off,on,atomic "${rounds[@]}" "--budget=$((budget * 100))ms"
    fi
    if tr , '\n' <<<"$workloads" | grep -qvE '^churn(:|$)'; then
        measure 'the workloads, with stats off and on' "--workload=$workloads" --skip=churn --stats \
            "${rounds[@]}" "--budget=$((budget > SECONDS ? budget - SECONDS : 1))s"
    fi
fi

join_parts "$kept.csv"
rm -f "$parts"/part*.csv "$kept.csv.partial"
"$harness" report "$kept.csv" || status=$?
"$harness" report "$kept.csv" "--html=$kept.html" >/dev/null || status=$?
echo "Wrote $kept.csv and $kept.html"
exit "$status"
