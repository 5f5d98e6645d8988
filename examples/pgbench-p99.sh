#!/bin/sh
# Usage: pgbench-p99.sh [OPTION OF PGBENCH]...
# Runs pgbench, and adds the 99th percentile of latency, which pgbench itself only logs.
set -eu
logs=$(mktemp -d)
trap 'rm -rf "$logs"' EXIT
trap 'exit 143' TERM
pgbench --log --log-prefix="$logs/log" "$@"
cut -d' ' -f3 "$logs"/log.* | sort -n |
    awk '{ latency[NR] = $1 } END { print "p99 = " latency[int(NR * 0.99) + 1] " us" }'
