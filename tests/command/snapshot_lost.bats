#!/usr/bin/env bats
# `snapshot --lost`: a scan of a program that runs on.
# shellcheck source=tests/support/exec.bash
source "$BATS_TEST_DIRNAME/../support/exec.bash"

# start WAY [OPTION]...: in the background, until the test ends. It leaves the CPU to the reports.
start() {
    rm -f ready
    "$HARNESS" exec --duration=100s --json=final.json "${@:2}" -- nice "$PRELOADED/in_flight" "$1" 2>log 3>&- &
    started=$!
    eventually test -e ready
}

# finish: ends the program, and sets `status`.
finish() {
    kill "-${1:-TERM}" "$started"
    status=0
    wait "$started" || status=$?
    started=
}

scanned() {
    "$HARNESS" snapshot --lost --json=report.json "$started"
}

KINDS='[.growth.groups[] | select(.part == "live") | [.site.function, .kind]] | sort'

# finds KINDS: a busy machine can take the verdict on growth back for a moment.
finds() {
    scanned >said
    status=$?
    [ "$(jq -c "$KINDS" report.json)" = "$1" ]
}

@test "a leak is lost and the cache beside it reachable, also in a forked child or without the first thread" {
    for how in "leak --allocator=system" alone "leak --allocator=jemalloc" "fork --allocator=system" "fork --lost"; do
        # shellcheck disable=SC2086
        start $how --watch=20ms
        eventually finds '[["lose","lost"],["remember","reachable"]]'
        equal "$status" 1
        reports '[.outcome.failed[].claim, .running, .leaks.stopped_seconds > 0]' '["leaks",true,true]'
        reports '[.leaks.groups[] | select(.kind != "reachable") | .site.function]' '["lose"]'
        run -1 "$HARNESS" report report.json
        [[ $output == *"stood still for at most"*"all reachable:"*"#0 remember"*"Failed: "*"lost"* ]]
        finish
    done
}

@test "a cache alone passes, though it grows" {
    start cache --watch=20ms
    eventually finds '[["remember","reachable"]]'
    equal "$status" 0
    run -0 "$HARNESS" snapshot --lost --html=page.html "$started"
    equal "${lines[-1]}" "Passed: nothing is lost."
    contains "$(<page.html)" "Passed: nothing is lost."
}

@test "blocks in flight in busy threads are never lost" {
    for how in --lost --watch=1s "--lost --allocator=mimalloc"; do
        # shellcheck disable=SC2086
        start busy $how
        for ((i = 0; i < ${SCANS:-6}; i++)); do
            scanned
            reports '.leaks | [.blocks, .reachable_blocks > 20]' '[0,true]'
        done
        finish
    done
}

@test "the frames that a thread has left for a fiber are roots" {
    start fiber --watch=1s
    scanned
}

@test "the scan at the end is still made, and the follower still sees a bare exit" {
    start cache --lost
    scanned
    finish USR1
    equal "$status" 1
    equal "$(jq .leaks.lost_bytes final.json)" 10000
}

@test "a program that a signal has stopped stays so" {
    start cache --lost
    scanned
    pid=$(jq '.processes[-1].pid' report.json)
    kill -STOP "$pid"
    eventually grep -q '^State:.[tT]' "/proc/$pid/status"
    scanned
    before=$(jq .allocs report.json)
    scanned
    kill -CONT "$pid"
    reports .allocs "$before"
}

@test "exec's suppressions hold" {
    echo 'leak:^lose$' >known.supp
    start leak --lost --suppressions=known.supp
    scanned
    reports '.leaks.suppressed_blocks >= 20' true
}

@test "without a record of each block there is no verdict" {
    start leak --watch=1s --profile=heap
    run -2 scanned
    contains "$output" "keeps no record of each block"
    run -2 "$HARNESS" snapshot --lost $$
    contains "$output" "exec"
}

@test "a process that cannot be stopped is not passed" {
    start cache --watch=1s
    scanned
    python3 -c 'import ctypes, sys, time
assert ctypes.CDLL(None).ptrace(0x4206, int(sys.argv[1]), None, None) == 0
open("seized", "w")
time.sleep(60)' "$(jq '.processes[-1].pid' report.json)" 3>&- &
    debugger=$!
    eventually test -e seized
    run scanned
    kill "$debugger"
    equal "$status" 2
    contains "${lines[-1]}" "ptrace may not stop its threads"
}
