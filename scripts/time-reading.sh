#!/usr/bin/env bash
# Usage: scripts/time-reading.sh [ROWS]...
# Times `compare` on a results file of so many rows (250,000 and 1,000,000) against a small one.
set -euo pipefail
cd "$(dirname "$0")/.."
sample=tests/data/format1.csv
large=$(mktemp)
trap 'rm -f "$large"' EXIT
[ $# != 0 ] || set -- 250000 1000000
./harness --version >/dev/null

for rows in "$@"; do
    # The stored run again and again, each time under a run_id of its own.
    awk -v rows="$rows" 'NR == 1 { print; next }
        /,throughput,/ { sub(/^1,/, ""); line[count++] = $0 }
        END { for (i = 0; i < rows; i++) print "1," int(i / count) line[i % count] }' \
        "$sample" >"$large"
    sync "$large"
    TIMEFORMAT="$rows rows, $(($(wc -c <"$large") / 1000000)) MB: %2R s (%2U user, %2S system)"
    time ./harness compare "$sample" "$large" --allow-missing >/dev/null
done
