#!/usr/bin/env bash
# Usage: scripts/spread.sh [RESULTS]      (results/latest.csv)
# Prints, as a Markdown table, how far apart the allocators are on each workload, with stats off and
# at the workload's most threads.
set -euo pipefail
"$(dirname "$0")/../harness" report "${1:-results/latest.csv}" --json=- | jq -r '
    def times: (. * 10 | round) / 10 | tostring + "x";
    def mebibytes: (. / 1048576 * 100 | round) / 100 | tostring;
    [.cells[] | select(.mode == "off" and .timer == "internal" and .speed)]
    | ["Workload", "Threads", "Fastest", "Slowest", "Speed ratio", "Least RSS (MiB)", "Most RSS (MiB)"],
      [range(7) | "---"],
      (group_by([.workload, .params])[] | group_by(.threads) | last
        | max_by(.speed.value) as $fast | min_by(.speed.value) as $slow
        | ["`" + .[0].workload + (.[0].params | capture("^(?<name>trace=[^:]*)").name | ":" + .) + "`"
               // "`" + .[0].workload + "`",
           .[0].threads, $fast.allocator, $slow.allocator, ($fast.speed.value / $slow.speed.value | times),
           (min_by(.peak_rss_bytes), max_by(.peak_rss_bytes) | "\(.peak_rss_bytes | mebibytes) \(.allocator)")])
    | "| " + (map(tostring) | join(" | ")) + " |"'
