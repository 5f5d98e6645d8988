#!/usr/bin/env bash
# Usage: scripts/compare-revision.sh REVISION [GATE OPTION]...
# Builds REVISION and the working tree, and judges the two with `gate --builds`. A `--` among the
# options is passed over. The files go to $RESULTS (results/revision): gate.csv, its two sides as
# base.csv and new.csv, summary.md, changes.html, changes.json and junit.xml.
# The exit status is that of `gate`, or 2 if a side could not be built.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
results=${RESULTS:-$root/results/revision}

fail() {
    echo "compare-revision: $1" >&2
    exit 2
}

if [ $# = 0 ] || [[ $1 == -* ]]; then
    fail 'usage: scripts/compare-revision.sh REVISION [GATE OPTION]...'
fi
commit=$(git -C "$root" rev-parse --quiet --verify "$1^{commit}") ||
    fail "'$1' is no commit here; in a shallow clone, fetch it first"
options=()
for word in "${@:2}"; do
    [ "$word" = -- ] || options+=("$word")
done

base=$(mktemp -d)
trap 'rm -rf "$base"' EXIT
git -C "$root" archive "$commit" | tar -x -C "$base" || fail "cannot unpack $commit"
mkdir -p "$results" || fail "cannot make $results"
for tree in "$base" "$root"; do
    make --no-print-directory -C "$tree" -j"$(nproc)" BUILD=build all >&2 ||
        fail "the build failed in $tree; see the messages above"
done

harness=build/bin/memsys-harness
status=0
"$root/$harness" gate --builds "$base/$harness" "$root/$harness" "--csv=$results/gate.csv" \
    "--markdown=$results/summary.md" "--html=$results/changes.html" \
    "--json=$results/changes.json" "--junit=$results/junit.xml" "${options[@]}" || status=$?

# side LABEL: its rows under the allocators' own labels. run_rows counts both sides, so it goes.
side() {
    sed -n "1s/,run_rows,/,gate_rows,/p; s|,$1/|,|p" "$results/gate.csv"
}
if [ "$status" -le 1 ]; then
    side old >"$results/base.csv"
    side new >"$results/new.csv"
fi
exit "$status"
