#!/bin/sh
# Records the traces of the replay workload from Debian's sqlite3, perl and python3.
# Usage: scripts/record-traces.sh [FOLDER]     (default: traces/)
#
# A new recording is new work: its rows no longer match those of earlier results.
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
folder=${1:-$root/traces}
harness=${HARNESS:-$root/harness}
most_bytes=2000000

# record NAME PROGRAM ARGUMENT...
record() {
    name=$1
    shift
    "$harness" exec --record="$folder/$name.trace" -- "$@" >/dev/null
}

export LC_ALL=C PERL_HASH_SEED=1 PYTHONHASHSEED=1
# Or Python would keep small blocks in pools of its own, which no allocator sees.
export PYTHONMALLOC=malloc

mkdir -p "$folder"
record sqlite3 /usr/bin/sqlite3 -init /dev/null :memory: <"$root/traces/orders.sql"
record perl /usr/bin/perl "$root/traces/words.pl"
record python3 /usr/bin/python3 -B -S "$root/traces/messages.py"

bytes=$(cat "$folder/sqlite3.trace" "$folder/perl.trace" "$folder/python3.trace" | wc -c)
if [ "$bytes" -gt "$most_bytes" ]; then
    echo "The traces take $bytes bytes, and may take $most_bytes. Shorten a job in traces/." >&2
    exit 1
fi
