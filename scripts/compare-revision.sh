#!/usr/bin/env bash
# Usage: scripts/compare-revision.sh REVISION [RUN OPTION]... [-- [COMPARE OPTION]...]
# Builds REVISION and the working tree, measures both on this machine, and compares them.
# The run options go to both harnesses; without --workload they run the quick suite. The files go to
# $RESULTS (results/revision): base.csv, new.csv, summary.md, changes.html, changes.json, junit.xml.
# The exit status is that of `compare`, or 2 if a side could not be built or measured.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
results=${RESULTS:-$root/results/revision}

fail() {
    echo "compare-revision: $1" >&2
    exit 2
}

if [ $# = 0 ] || [[ $1 == -* ]]; then
    fail 'usage: scripts/compare-revision.sh REVISION [RUN OPTION]... [-- [COMPARE OPTION]...]'
fi
commit=$(git -C "$root" rev-parse --quiet --verify "$1^{commit}") ||
    fail "'$1' is no commit here; in a shallow clone, fetch it first"
shift
run_options=()
while [ $# != 0 ] && [ "$1" != -- ]; do
    run_options+=("$1")
    shift
done
[ $# = 0 ] || shift
[[ " ${run_options[*]}" == *' --workload'* ]] || run_options+=(--workload=quick)
[[ " ${run_options[*]}" == *' --rounds'* ]] || run_options+=(--rounds=32)
[[ " ${run_options[*]}" == *' --scale'* ]] || run_options+=(--scale=0.25)

base=$(mktemp -d)
trap 'rm -rf "$base"' EXIT
git -C "$root" archive "$commit" | tar -x -C "$base" || fail "cannot unpack $commit"
mkdir -p "$results" || fail "cannot make $results"

# Both are built before either is measured, so that no compiler runs beside a measurement.
for tree in "$base" "$root"; do
    make --no-print-directory -C "$tree" -j"$(nproc)" BUILD=build all >&2 ||
        fail "the build failed in $tree; see the messages above"
done

# A finding, which is exit status 1, is for the comparison to report.
measure() {
    echo "compare-revision: measuring $2" >&2
    "$1/build/bin/memsys-harness" run --quiet "--csv=$base/$2.csv" "${run_options[@]}" >/dev/null ||
        [ $? = 1 ] || fail "$2 could not be measured; see the messages above"
}
measure "$base" base
measure "$root" new
mv "$base/base.csv" "$base/new.csv" "$results"

"$root/build/bin/memsys-harness" compare "$results/base.csv" "$results/new.csv" \
    "--markdown=$results/summary.md" "--html=$results/changes.html" \
    "--json=$results/changes.json" "--junit=$results/junit.xml" "$@"
