#!/usr/bin/env bash
# Usage: scripts/check-tuning.sh [OPTION OF time]... -- PROGRAM [ARGUMENT]...
# How much of the best gain does `time --tune` find? Plain `time` sweeps every single setting, and
# then every combination of the four best settings of each of the two best allocators. The sweep's
# three best and the tuned result then meet in fresh rounds, which give the share.
#
# BUDGET is that of --tune, ROUNDS (20) those of each sweep, and FINAL (100) the fresh ones. The
# reports stay in the folder KEEP, if that is set.
# shellcheck disable=SC2016
set -euo pipefail
harness=${HARNESS:-$(dirname "$0")/../harness}
folder=${KEEP:-$(mktemp -d)}
[ -n "${KEEP:-}" ] || trap 'rm -rf "$folder"' EXIT
mkdir -p "$folder"
command=("$@")

# A contender is {label, name, env}, and `env` has VAR=VALUE words.
library='
def contender($name): .samples | map(select(.allocator == $name))[0]
    | {"label": $name, name: .allocator_name, env: (.allocator_env // "" | split(" "))};
def fastest_first: . as $all | [.ranking[] | .speed.value as $speed | .allocator as $name
    | $all | contender($name) + {$speed}];
def subsets: reduce .[] as $item ([[]]; . + map(. + [$item]));
def merged: map(capture("(?<key>[^=]*)=(?<value>.*)")) | group_by(.key)
    | map(.[0].key as $key | $key + "=" + (map(.value)
        | if $key == "MALLOC_CONF" then join(",") elif $key == "GLIBC_TUNABLES" then join(":") else last end));
def options: map(select(.["label"] != "system")) | unique_by(.["label"])[] | .["label"] as $name
    | "--allocator=\($name)=\(.name)", "--allocator-env=\($name):\(.env[])";'

ask() {
    jq -r "$library $1" "${@:2}"
}

# measure NAME OPTION...: leaves NAME.json, and says how long that took.
measure() {
    local started=$SECONDS
    "$harness" time --json="$folder/$1.json" "${@:2}" "${command[@]}" >"$folder/$1.txt" ||
        { tail -n 1 "$folder/$1.txt" && exit 2; }
    echo "$1: $((SECONDS - started)) s, $(ask '.samples | length' "$folder/$1.json") runs"
}

measure tuned --tune ${BUDGET:+"--budget=$BUDGET"}

mapfile -t options < <(ask '. as $all | [.samples[] | select(.round == 2) | .allocator as $name
    | $all | contender($name)] | options' "$folder/tuned.json")
measure singles --rounds="${ROUNDS:-20}" --seed=2 "${options[@]}"

mapfile -t options < <(ask 'fastest_first | group_by(.name) | map(sort_by(-.speed)) | sort_by(-.[0].speed)[:2]
    | map(map(select(.["label"] | contains("+")))[:4] | subsets[1:][]
        | {"label": (.[0].name + (map(.["label"] | sub("^[^+]*"; "")) | sort | add)), name: .[0].name,
           env: (map(.env[]) | merged)}) | options' "$folder/singles.json")
measure combinations --rounds="${ROUNDS:-20}" --seed=3 "${options[@]}"

# The tuned result has a label of its own, so it is measured apart even if the sweep has found it too.
mapfile -t options < <(ask '(.[0] | [contender(.deploy.allocator // "system") + {"label": "tuned"}])
    + (.[1] | fastest_first[:1]) + (.[2] | fastest_first[:2]) | options' --slurp \
    "$folder"/{tuned,singles,combinations}.json)
measure final --rounds="${FINAL:-100}" --seed=4 "${options[@]}"

ask '(.[0].deploy.allocator // "a tie") as $tuned | .[1].ranking
    | def percent: (. * 1000 | round) / 10;
      def show: "\(.value - 1 | percent)% (\(.low - 1 | percent) to \(.high - 1 | percent))";
      map(select(.allocator == "tuned"))[0].speed as $ours | map(select(.allocator != "tuned"))[0] as $best
    | "--tune chose \($tuned): \($ours | show)", "the sweep'\''s best is \($best.allocator): \($best.speed | show)",
      if $best.speed.low > 1 then "share of the best gain: \(($ours.value - 1) / ($best.speed.value - 1) | percent)%"
      else "the sweep found no clear gain" end' --slurp "$folder"/{tuned,final}.json
