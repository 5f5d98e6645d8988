#!/usr/bin/env bash
# Usage: scripts/slice-figures.sh sharpness FILE.json | honesty [SEED]... | agreement [FLAG]... | stalls
# Tests the method of slices on this machine. Run it on an idle machine, after `make test`.
# shellcheck disable=SC2016 # the dollars are jq's
set -euo pipefail
cd "$(dirname "$0")/.."
harness=${BUILD:-build}/bin/memsys-harness
json=$(mktemp)
trap 'rm -f "$json"' EXIT

case ${1:-} in
sharpness)
    jq -r '[.cells[] | select(.on_over_off and .timer == "internal") |
            {workload, width: ((.on_over_off.high - .on_over_off.low) * 5000 | round / 100)}] |
        "\(length) costs, median half-width \(map(.width) | sort | .[length / 2 | floor]) points; " +
        "churn: \(map(select(.workload == "churn").width | tostring) | join(", "))"' "$2"
    ;;
honesty)
    for seed in "${@:2}"; do
        "$harness" --allocator=a=mimalloc,b=mimalloc --against=a "--seed=$seed" \
            --quiet --json=- |
            jq -r '[.cells[] | select(.allocator == "b").speed] |
                "\(map(select(.low <= 1 and .high >= 1)) | length) of \(length) intervals hold 1"'
    done
    ;;
agreement)
    # The two methods alternate, since a ratio to glibc moves with the machine.
    for seed in $(seq "${PAIRS:-6}"); do
        for slices in 1 auto; do
            "$harness" --quiet "--slices=$slices" --rounds=4 "--seed=$seed" --json=- "${@:2}" |
                jq -c --arg method "$slices" '.samples as $samples | .cells[] | select(.mode == "off") | . as $cell |
                    {$method, name: "\(.workload)/\(.threads) \(.allocator)", params, speed: (.speed.value | log),
                        sliced: any($samples[]; [.params, .threads] == ($cell | [.params, .threads]) and .slices > 1)}'
        done
    done >"$json"
    jq -rs 'def mean(method): map(select(.method == method).speed) | sort | .[1:-1] | add / length;
        group_by([.name, .params])[] | "\(mean("auto") - mean("1") | exp * 100 - 100 | round)% \(.[0].name), " +
            "sliced in \(map(select(.sliced)) | length) runs"' "$json" | sort -n
    ;;
stalls)
    moody=${BUILD:-build}/tests/allocators/moody.so
    for mood in rare clock background; do
        for slices in auto 1; do
            "$harness" "--allocator=calm=$moody,$mood=$moody" "--allocator-env=$mood:MOOD=$mood" \
                "--against=$mood" --workload=churn --threads=1 --scale=3 --rounds=30 \
                "--slices=$slices" --quiet --json=- |
                jq -r --arg name "$mood, --slices=$slices" '.cells[] | select(.allocator == "calm").speed |
                    map_values(. * 1000 | round | (. - 1000) / 10) | "\($name): \(.value)% (\(.low) to \(.high))"'
        done
    done
    ;;
*)
    sed -n 2p "$0" >&2
    exit 2
    ;;
esac
