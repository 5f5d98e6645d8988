#!/usr/bin/env bash
# Usage: scripts/measure-exec.sh [ROUNDS [JOB]...]
# What `exec` costs on glibc's malloc. A figure is the median, with the quartiles, of ratios within
# a shuffled round. Whole commands are timed, with their start-up and their report. The jobs:
#   loop            counting, --leaks, --lost and LeakSanitizer on a tight two-thread malloc loop
#   sqlite3, perl   the same on those programs
#   python3         the same, with PYTHONMALLOC=malloc
#   debug           Valgrind against --debug, on shorter runs of the loop and of python3
#   profile         --profile and --peak on the loop
#   trackers        heaptrack against --leaks and --record, on a shorter run of the loop
#   memory          of --leaks, for each live block and each stack; it times nothing
set -euo pipefail
export LC_ALL=C PERL_HASH_SEED=0
cd "$(dirname "$0")/.."
rounds=${1:-15}
jobs=("${@:2}")
[ ${#jobs[@]} != 0 ] || jobs=(loop sqlite3 perl python3 debug profile trackers memory)
build=${BUILD:-build}
blocks=$build/tests/preload/blocks
footprint=$build/tests/preload/footprint
lsan=$(gcc -print-file-name=liblsan.so)

fail() {
    echo "$1" >&2
    exit 2
}

[[ $rounds =~ ^[1-9][0-9]*$ ]] || fail 'usage: scripts/measure-exec.sh [ROUNDS [JOB]...]'
make all "$blocks" "$footprint" >&2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# under WAY PROGRAM...
under() {
    local counted=("$build/bin/memsys-harness" exec --json="$scratch/report.json")
    case $1 in
    alone) "${@:2}" ;;
    counting) "${counted[@]}" -- "${@:2}" ;;
    --peak) "${counted[@]}" --peak -- "${@:2}" ;;
    --leaks | --lost | --debug) "${counted[@]}" "$1" --error-exitcode=0 -- "${@:2}" ;;
    LeakSanitizer) LSAN_OPTIONS=exitcode=0 LD_PRELOAD=$lsan "${@:2}" ;;
    Valgrind) valgrind --leak-check=no "${@:2}" ;;
    --profile | --record) "${counted[@]}" "$1=$scratch/output" -- "${@:2}" ;;
    heaptrack) heaptrack -o "$scratch/heaptrack" "${@:2}" ;;
    esac
}

# measure WAYS PROGRAM...
measure() {
    local ways way start round
    read -ra ways <<<"$1"
    rm -f "$scratch"/time.*
    for ((round = 0; round < rounds; round++)); do
        for way in $(shuf -e -- "${ways[@]}"); do
            start=${EPOCHREALTIME/./}
            under "$way" "${@:2}" >"$scratch/log" 2>&1 || fail "$2, $way: $(<"$scratch/log")"
            echo $((${EPOCHREALTIME/./} - start)) >>"$scratch/time.$way"
        done
    done
    allocs=$(jq .allocs "$scratch/report.json")
}

# ratio WAY BASE
ratio() {
    paste "$scratch/time.$1" "$scratch/time.$2" | awk '{ print $1 / $2 }' | sort -g |
        awk -v label="$job, $allocs allocs: $1 / $2" '{ ratio[NR] = $1 } END {
            quarter = int((NR + 3) / 4)
            printf "%-56s %6.3fx (%.3f-%.3f)\n", label,
                (ratio[int((NR + 1) / 2)] + ratio[int(NR / 2) + 1]) / 2,
                ratio[quarter], ratio[NR + 1 - quarter] }'
}

# leak_checks PROGRAM...
leak_checks() {
    [ -e "$lsan" ] || fail "LeakSanitizer is missing: install gcc's liblsan"
    measure 'alone counting --leaks --lost LeakSanitizer' "$@"
    for way in counting --leaks --lost LeakSanitizer; do
        ratio "$way" alone
    done
    ratio --lost LeakSanitizer
}

# debuggers PROGRAM...
debuggers() {
    command -v valgrind >/dev/null || fail 'Valgrind is missing: apt-get install valgrind'
    measure 'alone --debug Valgrind' "$@"
    job="debug, ${1##*/}" ratio --debug alone
    job="debug, ${1##*/}" ratio Valgrind --debug
}

python_script='
import json, re, sys
for round in range(int(sys.argv[1])):
    rows = [{"id": n, "name": f"name-{n * 7919 % 10007}", "tags": [str(n), round]} for n in range(20000)]
    rows = sorted(json.loads(json.dumps(rows)), key=lambda row: row["name"])
    words = {re.sub("[0-4]", "x", row["name"]) for row in rows}'

# bytes_each WHAT BLOCKS SIZE STACKS: the memory beyond that for one block, over BLOCKS.
bytes_each() {
    local least most
    least=$(under --leaks "$footprint" 1 16 1 1)
    most=$(under --leaks "$footprint" "${@:2}" 1)
    printf '%-56s %6d bytes, after %d KiB for one\n' "memory, $2 $1" $(((most - least) / $2)) $((least / 1024))
}

for job in "${jobs[@]}"; do
    case $job in
    sqlite3)
        leak_checks sqlite3 :memory: "
            create table t(id integer primary key, name text, n integer);
            insert into t select value, printf('name-%d', value * 7919 % 100003), value % 97
                from generate_series(1, 400000);
            create index by_name on t(name);
            select count(distinct upper(name) || n), sum(length(replace(name, '1', 'one'))) from t;"
        ;;
    perl)
        # shellcheck disable=SC2016
        leak_checks perl -e 'for my $round (1 .. 400) { my %table;
            $table{"key$_"} = [$_, "value $_", {round => $round}] for 1 .. 2000 }'
        ;;
    python3) PYTHONMALLOC=malloc leak_checks /usr/bin/python3 -c "$python_script" 4 ;;
    loop) leak_checks "$blocks" loop 10000000 ;;
    debug)
        debuggers "$blocks" loop 1000000
        PYTHONMALLOC=malloc debuggers /usr/bin/python3 -c "$python_script" 1
        ;;
    profile)
        measure 'alone --profile' "$blocks" loop 15000000
        ratio --profile alone
        measure 'alone --peak' "$blocks" loop 2000000
        ratio --peak alone
        ;;
    trackers)
        command -v heaptrack >/dev/null || fail 'heaptrack is missing: apt-get install heaptrack'
        measure 'heaptrack --leaks --record' "$blocks" loop 2000000
        ratio heaptrack --leaks
        ratio heaptrack --record
        ;;
    memory)
        for size in 16 256 1024 2048; do
            bytes_each "blocks of $size bytes" 100000 "$size" 1
        done
        bytes_each 'blocks of 16 bytes' 10000000 16 1
        for stacks in 10000 100000; do
            bytes_each 'stacks, each with a block' "$stacks" 16 "$stacks"
        done
        ;;
    *) fail "unknown job '$job'; use loop, sqlite3, perl, python3, debug, profile, trackers or memory" ;;
    esac
done
