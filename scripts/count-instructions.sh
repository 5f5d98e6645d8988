#!/usr/bin/env bash
# Usage: scripts/count-instructions.sh FOLDER MODE...
# Prints the instructions that memsys adds to one alloc and free pair: inlined from the static and from
# the shared library, and called in the shared one. Start-up cancels out between a run and one twice
# as long. FOLDER is built by mk/cost.mk.
set -euo pipefail
folder=$1
pairs=100000

total() {
    valgrind --tool=callgrind --callgrind-out-file=/dev/null "$folder/pairs-$1" "$2" "$3" 2>&1 |
        sed -n 's/.*Collected : //p'
}

of_all_pairs() {
    local short long
    if ! short=$(total "$1" "$2" "$pairs") || ! long=$(total "$1" "$2" $((2 * pairs))); then
        echo "count-instructions: mode $2 did not run; is valgrind installed?" >&2
        exit 2
    fi
    echo $((long - short))
}

export MEMSYS_PROFILE_SEED=1
direct=$(of_all_pairs static direct)
printf '%-8s %8s %8s %8s   (beyond the %d of a bare pair on glibc)\n' mode static shared called \
    $((direct / pairs))
for mode in "${@:2}"; do
    printf '%-8s' "$mode"
    for build in static shared called; do
        count=$(of_all_pairs "$build" "$mode")
        LC_ALL=C awk -v more=$((count - direct)) -v n="$pairs" 'BEGIN { printf " %8.1f", more / n }'
    done
    echo
done
