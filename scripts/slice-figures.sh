#!/usr/bin/env bash
# Usage: scripts/slice-figures.sh sharpness FILE.json | honesty [SEED]... | agreement [FLAG]... | stalls
# The figures on slices in docs/figures.md. Run it on an idle machine, after `make test`.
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
    "$harness" --quiet --slices=1 --rounds=20 "--json=$json" "${@:2}"
    "$harness" --quiet --rounds=6 --json=- "${@:2}" |
        jq -r --slurpfile whole "$json" '.cells[] | select(.mode == "off") | . as $cell |
            ($whole[0].cells[] | select([.params, .workload, .threads, .allocator, .mode] ==
                ($cell | [.params, .workload, .threads, .allocator, .mode])).speed) as $plain |
            [(.speed.value / $plain.value * 1000 | round / 10 - 100 | round),
                .workload, .threads, .allocator, ([$plain.low, $plain.high, .speed.value][] * 100 | round / 100)] |
            "\(.[0])% \(.[1])/\(.[2]) \(.[3]): whole \(.[4])-\(.[5]), sliced \(.[6])"' | sort -n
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
