#!/usr/bin/env bash
# Usage: scripts/bench-programs.sh HARNESS
# The run behind `make bench-programs`. See mk/bench.mk.
set -euo pipefail
harness=$(realpath "$1")
results=${RESULTS:-results}
allocators=${ALLOCATORS:-system,jemalloc,mimalloc,tcmalloc}
mkdir -p "$results"
csv=$(realpath "$results")/programs.csv
commit=$(git rev-parse HEAD 2>/dev/null || true)

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp "$(dirname "$0")"/../programs/* "$scratch"
# The programs run elsewhere, so a library's path must not be relative.
allocators=$(sed -E "s#(^|[ ,=])(\.\.?/)#\1$PWD/\2#g" <<<"${allocators// /,}")

status=0
(
    cd "$scratch"
    python3 generate.py
    LC_ALL=C "$harness" time --suite=suite.txt "--allocator=$allocators" "--rounds=${ROUNDS:-12}" \
        ${commit:+"--commit=$commit"} "--csv=$csv"
) || status=$?
# A run that gave up has left any earlier results as they were.
[ "$csv" -nt "$scratch/suite.txt" ] || exit $((status ? status : 2))
"$harness" report "$csv" "--html=$results/programs.html" >/dev/null || status=$?
echo "Wrote $results/programs.csv and $results/programs.html"
exit "$status"
