#!/usr/bin/env bash
# Usage: scripts/stress-figures.sh
# Prints, as a Markdown table, what `check` finds in each of Debian's allocators.
set -euo pipefail
cd "$(dirname "$0")/.."

echo '| Allocator | Seconds | Broken | Permitted differences | Misuses stopped |'
echo '|---|---|---|---|---|'
for allocator in system jemalloc mimalloc tcmalloc tbbmalloc; do
    # A finding is a figure like any other, so only the JSON says whether the run worked.
    { "${HARNESS:-./harness}" check --allocator="$allocator" --hardening --json=- || true; } |
        jq -er 'def list(items): [items] | if length == 0 then "none" else join("; ") end;
            [(.allocators[0] | .label + " " + .version),
             ([.checks[], .hardening[] | .seconds] | add * 100 | round / 100),
             list(.checks[] | select(.result | IN("broken", "crash", "hang")) | "\(.check): `\(.call)`"),
             list(.checks[] | select(.result == "differs") | .detail),
             list(.hardening[] | select(.result == "stopped") | .check)]
            | "| " + (map(tostring) | join(" | ")) + " |"'
done
