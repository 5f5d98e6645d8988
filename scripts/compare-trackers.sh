#!/usr/bin/env bash
# Usage: scripts/compare-trackers.sh [ROUNDS [REPLACEMENTS]]
# Times one two-thread loop on glibc's malloc: bare, tracked by memsys, under LeakSanitizer and
# under heaptrack. Each figure is the median of ratios within a round. Only the loop is timed, so
# no tool pays for its start-up or its report. Needs heaptrack and gcc's liblsan.
set -euo pipefail
export LC_ALL=C
cd "$(dirname "$0")/.."
rounds=${1:-7}
replacements=${2:-1000000}
loop=${BUILD:-build}/tests/programs/tracker_loop

fail() {
    echo "$1" >&2
    exit 2
}

[[ $rounds =~ ^[1-9][0-9]*$ && $replacements =~ ^[1-9][0-9]*$ ]] ||
    fail 'usage: scripts/compare-trackers.sh [ROUNDS [REPLACEMENTS]], both whole numbers above 0'
command -v heaptrack >/dev/null || fail 'heaptrack is missing: apt-get install heaptrack'
lsan=$(gcc -print-file-name=liblsan.so)
[ -e "$lsan" ] || fail "LeakSanitizer is missing: install gcc's liblsan"
make "$loop" >&2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

time_under() {
    case $1 in
    bare) "$loop" malloc "$replacements" ;;
    track) "$loop" track "$replacements" ;;
    LeakSanitizer) LD_PRELOAD=$lsan "$loop" malloc "$replacements" ;;
    heaptrack) heaptrack -o "$scratch/trace" "$loop" malloc "$replacements" 2>&1 ;;
    esac | sed -n 's/^loop_ns //p'
}

# median_ratio TOOL BASE
median_ratio() {
    paste "$scratch/$1" "$scratch/$2" | awk '{ print $1 / $2 }' | sort -g |
        awk '{ ratio[NR] = $1 } END { print (ratio[int((NR + 1) / 2)] + ratio[int(NR / 2) + 1]) / 2 }'
}

tools=(bare track LeakSanitizer heaptrack)
for ((round = 0; round < rounds; round++)); do
    for tool in $(shuf -e "${tools[@]}"); do
        time_under "$tool" | grep . >>"$scratch/$tool" || fail "the loop failed under $tool"
    done
done

printf '%-14s %12s %12s\n' '' 'time / bare' 'time / track'
for tool in "${tools[@]}"; do
    printf '%-14s %11.2fx %11.2fx\n' "$tool" "$(median_ratio "$tool" bare)" \
        "$(median_ratio "$tool" track)"
done
