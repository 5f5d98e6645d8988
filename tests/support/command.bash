# shellcheck shell=bash
# What every bats file loads. Each test runs in an empty folder of its own.
bats_require_minimum_version 1.8.0

ROOT=$(cd "$BATS_TEST_DIRNAME/../.." && pwd)
BUILT=$ROOT/${BUILD:-build}
HARNESS=$BUILT/bin/memsys-harness
ALLOCATORS=$BUILT/tests/allocators
PROGRAMS=$BUILT/tests/programs
export ROOT BUILT HARNESS ALLOCATORS PROGRAMS

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

# contains TEXT PART
contains() {
    [[ $1 == *"$2"* ]] || {
        printf 'expected to find: %s\nin: %s\n' "$2" "$1"
        return 1
    }
}

# lacks TEXT PART
lacks() {
    [[ $1 != *"$2"* ]] || {
        printf 'did not expect: %s\nin: %s\n' "$2" "$1"
        return 1
    }
}

# equal ACTUAL EXPECTED
equal() {
    [ "$1" = "$2" ] || {
        printf 'expected: %s\nbut got:  %s\n' "$2" "$1"
        return 1
    }
}

# eventually COMMAND...
eventually() {
    for _ in {1..3000}; do
        "$@" && return
        sleep 0.01
    done
    return 1
}

# interrupted WORKER ARGUMENT...: the harness gets SIGTERM once that worker has run for a second.
interrupted() {
    "$HARNESS" "${@:2}" 3>&- &
    eventually pgrep -P $! -f " $1 " >/dev/null && sleep 1
    kill $!
    wait $!
}

# query CSV SQL: the file is the table `r`, as SQLite's own CSV reader sees it. Newer releases
# give imported columns no type, and then no text equals a number.
query() {
    sqlite3 :memory: "create table r($(sed -E 's/[^,]+/"&" text/g; q' "$1"))" \
        ".import --csv --skip 1 '$1' r" "$2"
}

# A very short run into r.csv. Later flags override these, except for lists, which add up.
brief() {
    "$HARNESS" --rounds=1 --scale=0.01 --retakes=0 --csv=r.csv "$@"
}

# The same for churn on one thread.
brief_churn() {
    brief --workload=churn --threads=1 "$@"
}

# is_not_judged CLAIM: after `run`, with out.json and out.xml, all four outputs say so of that claim.
# shellcheck disable=SC2154 # bats sets both
is_not_judged() {
    equal "$status" 2
    [[ ${output##*$'\n'} == "Not judged: "*"$1"* ]]
    equal "$(jq -c '.outcome | [.result, .failed]' out.json)" '["not judged",[]]'
    contains "$(jq -r '.outcome.not_judged[].claim' out.json)" "$1"
    equal "$(xmllint --xpath 'count(//testcase/error)' out.xml)" "$(jq '.outcome.not_judged | length' out.json)"
}
