#!/usr/bin/env bash
# Usage: scripts/fuzz.sh TARGET FOLDER [LIBFUZZER OPTION]...
# Runs a target that `make fuzz-build` has built, from its seeds and from what FOLDER holds of
# earlier runs. An input that fails is left in FOLDER; give it to the target to see the fault again.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
name=${1:?which target?} folder=${2:?which folder?}
shift 2
mkdir -p "$folder/corpus"
status=0
UBSAN_OPTIONS=print_stacktrace=1 "$root/${BUILD:-build}/fuzz/fuzzers/$name" \
    -max_len=4096 -timeout=60 -print_funcs=0 -artifact_prefix="$folder/" "$@" \
    "$folder/corpus" "$root/tests/fuzz/seeds/$name" >"$folder/log" 2>&1 || status=$?
if [ "$status" != 0 ]; then
    grep -v '^#[0-9]' "$folder/log" >&2
    echo "$name: FAILED" >&2
    exit 1
fi
echo "$name: $(grep '^Done ' "$folder/log"), $(grep -o 'DONE *cov: [0-9]*' "$folder/log" | tr -dc 0-9) edges"
