#!/usr/bin/env bats
# `exec --watch` and `--duration`, and `snapshot`.
# shellcheck source=tests/support/exec.bash
source "$BATS_TEST_DIRNAME/../support/exec.bash"

SHAPES=$PRELOADED/shapes
GROWING='.growth.verdict == "growing"'
HOARDING='[.growth.groups[].site.function] == ["hoard"] and .timeline[-1].live_bytes > 3500000'

# start [OPTION]... -- PROGRAM...: in the background, until the test ends.
start() {
    "$HARNESS" exec --duration=60s "$@" 2>log 3>&- &
    started=$!
}

# has FILE JQ_FILTER
has() {
    [ -e "$1" ] && jq -e "$2" "$1" >/dev/null
}

@test "a reachable list is growing, even in a daemon, and the cache beside it is not" {
    counted_until "$HOARDING" --watch=20ms --error-exitcode=42 -- "$SHAPES" grow in-child
    equal "$status" 42
    reports '.growth | [.verdict, .cause, [.groups[].site.function]]' '["growing","program",["hoard"]]'
    reports '.growth | .seconds * (.groups[0] | .bytes_per_hour / 3600 / .bytes) | . > 0.1 and . < 10' true
    reports '.timeline | [length <= 200, .[-1].live_bytes > 3200000, .[-1].rss_bytes > 3200000]' \
        '[true,true,true]'
    [[ $output == *"s: "*" live, RSS "*"an hour"*"#1 hoard at"* ]]
}

# bats test_tags=plain
@test "a cache that has filled is steady, and the end of --duration is no failure" {
    counted_until '.growth.verdict == "steady"' --watch=20ms -- "$SHAPES" fill
    equal "$status" 0
    reports '[.growth.verdict, .ended_by_duration, .running, .signal]' '["steady",true,false,15]'
}

# bats test_tags=plain
@test "growth that live bytes do not explain is the allocator's" {
    counted_until "$GROWING" --watch=20ms --allocator="$ALLOCATORS/never_reuses.so" -- "$SHAPES" strand
    equal "$status" 1
    reports '.growth | [.verdict, .cause, .part, .groups]' '["growing","allocator","retained",[]]'
    contains "$output" --allocator
}

# bats test_tags=plain
@test "samples find growth too, and a profile has their sums" {
    counted_until "$HOARDING" --watch=20ms --profile=live --profile-format=folded-live --sample-bytes=2KiB \
        -- "$SHAPES" grow
    equal "$status" 1
    reports '[.growth.groups[].site.function, .profile.dropped, .peak.estimated]' '["hoard",0,true]'
    grep -E 'remember;xmalloc (3200000|3150000)$' live
}

@test "a short run is not called steady, and the program's own failure comes first" {
    run -3 counted --watch=1s --duration=1m -- "$BLOCKS" leak 3
    reports '[.growth.verdict, .ended_by_duration]' '["too short",false]'
    contains "$output" "Too short to tell"
    counted_until '.allocs > 0' -- "$SHAPES" crash_on_term
    equal "$status" 134
}

# bats test_tags=plain
@test "--duration ends every process" {
    # shellcheck disable=SC2016
    counted_until '[.processes[] | select(.allocs > 1000)] | length == 2' -- sh -c '"$0" forget_on_term & "$0" forget_on_term; true' "$SHAPES"
    # Those that the shell left behind got SIGTERM too, and so could exit.
    reports '[.processes[] | select(.command[1] == "forget_on_term") | .end]' '["exit","exit"]'
    reports '[.growth, .peak]' '[null,null]'
}

@test "with --lost, the scan comes before SIGTERM" {
    for dies in "" dies; do
        counted_until '.allocs > 1100' --lost -- "$SHAPES" forget_on_term $dies
        equal "$status" 1
        reports '.leaks | [.complete, .lost_bytes, .reachable_bytes > 900000]' '[true,77000,true]'
    done
}

@test "the files are replaced while the program runs, and snapshot reports from outside" {
    start --watch=50ms --json=now.json --html=now.html --profile=now.pb.gz --sample-bytes=1KiB \
        -- "$SHAPES" grow
    eventually has now.json '.running and .exit_status == null and .growth.verdict == "growing"'
    eventually grep -q 'growing by .* an hour in hoard at shapes.c:' log
    eventually gzip -t now.pb.gz
    equal "$(tail -n 1 now.html)" '</script></body></html>'
    program=$(jq '.processes[0].pid' now.json)
    run -0 "$HARNESS" snapshot "$program"
    [[ $output == *"running for"*"Live now"*"remember at shapes.c"*"Growth"* ]]
    lacks "$output" outlived
    "$HARNESS" snapshot --json=asked.json --html=asked.html "$started"
    has asked.json '[.live.groups[].site.function] | sort == ["hoard", "remember"]'
    grep -q 'Live now' asked.html
}

@test "a signal that comes while snapshot waits for an answer does not cost the verdict" {
    start --watch=20ms -- "$SHAPES" grow
    eventually grep -q ' s: ' log
    "$HARNESS" snapshot --watch=20ms --json=report.json "$started" >/dev/null 2>lines 3>&- &
    asker=$!
    eventually grep -q ' s: ' lines
    kill -STOP "$started"
    sleep 0.3
    kill "$asker" || true
    sleep 0.1
    kill -CONT "$started"
    wait "$asker" || true
    reports '[.concluded, .warnings]' '[true,[]]'
}

@test "snapshot of a plain exec has the counters, and a process that is not there is refused" {
    start -- "$SHAPES" fill
    asked() {
        "$HARNESS" snapshot --json=report.json "$started" 2>/dev/null && has report.json '.allocs > 64'
    }
    eventually asked
    reports '[.running, .peak, .growth]' '[true,null,null]'
    run -2 "$HARNESS" snapshot 99999999
    contains "$output" "no such process"
    run -2 "$HARNESS" snapshot
}

# bats test_tags=plain
@test "the records of processes that have ended are given back" {
    start --watch=50ms --json=now.json -- "$SHAPES" churn_children
    eventually test -e 'done'
    segment=$(find "/proc/$started/fd" -lname '*memsys-segment*')
    is_small() {
        [ "$(stat -L -c %b "$segment")" -lt 6144 ] # 3 MiB, of over 40
    }
    eventually is_small
    eventually has now.json '.allocations.groups[0].allocs == 600400 and (.processes | length) == 100'
    has now.json '.unlisted_processes == 329 and .not_counted == [] and .live_blocks > 600392'
    has now.json '.allocs == .frees + .live_blocks + .blocks_at_exec and .blocks_at_exec == 8'
}

# bats test_tags=plain
@test "a closed pipe for the lines does not reach the program" {
    counted --watch=10ms --duration=1s -- "$SHAPES" fill 2> >(true) || true
    reports '[.ended_by_duration, .signal]' '[true,15]'
}
