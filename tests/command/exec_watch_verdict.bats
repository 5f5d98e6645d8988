#!/usr/bin/env bats
# What cannot hide growth from `exec --watch`, and how a watch ends.
# bats file_tags=plain
# shellcheck source=tests/support/exec.bash
source "$BATS_TEST_DIRNAME/../support/exec.bash"

WORKERS=$PRELOADED/workers
LEAKS='.growth | [.verdict, .cause, [.groups[].site.function]]'

has_three_lines() {
    [ "$(wc -l <"$1")" = 3 ]
}

# judged SECONDS INTERVAL SCENARIO: a busy machine needs longer for a verdict, and for lives too.
judged() {
    local stretch
    for stretch in 1 3 9; do
        STRETCH=$stretch run counted "--duration=$(($1 * stretch))s" "--watch=$2" -- "$WORKERS" "$3"
        [ "$status" = 2 ] || break
    done
}

@test "a watch that is too short is not judged, live or saved" {
    run "$HARNESS" exec --watch=1s --duration=300ms --json=out.json --junit=out.xml -- "$PRELOADED/shapes" fill
    is_not_judged growth
    contains "${lines[-1]}" 'ten intervals or 10 s'
    run -2 "$HARNESS" report out.json
}

@test "a server that had no load is not judged" {
    run "$HARNESS" exec --watch=20ms --json=out.json --junit=out.xml -- "$WORKERS" idle
    is_not_judged growth
    contains "${lines[-1]}" 'under load'
}

@test "a program that leaks for as long as it works, and then idles, is growing" {
    judged 6 50ms leak_then_idle
    equal "$status" 1
    reports "$LEAKS" '["growing","program",["drop_session"]]'
    reports '.growth | .idle_seconds > 1.5 and (.bytes_per_hour / 3600 / 3e6 | . > 0.7 and . < 1.3)' true
}

@test "killing or retiring workers does not hide their growth" {
    for way in killed retired; do
        judged 5 200ms $way
        equal "$status" 1
        reports "$LEAKS" '["growing","program",["drop_session"]]'
        reports '.growth.bytes_per_hour / 3600 / 3e6 | . > 0.7 and . < 2.6' true
    done
}

@test "workers that fill a cache and are recycled are steady" {
    judged 5 200ms recycled
    equal "$status" 0
    reports '[.growth.verdict, .outcome.result]' '["steady","passed"]'
}

@test "brief workers that leak all their lives are not judged, and sound ones are steady" {
    run -2 counted --duration=4s --watch=200ms -- "$WORKERS" brief_leaking
    contains "${lines[-1]}" 'Too short to tell'
    judged 4 200ms brief_sound
    equal "$status" 0
}

@test "growth is seen in shared memory, and after the main thread has left" {
    for way in maps_shared maps_without_main; do
        judged 2 100ms $way
        equal "$status" 1
        reports '.growth.rss_bytes_per_hour / 3600 / 4096e3 | . > 0.7 and . < 1.3' true
    done
}

@test "a snapshot for which exec has no memory leaves the earlier file, and the watch goes on" {
    "$HARNESS" exec --watch=1m --duration=1m -- "$WORKERS" many_stacks >pids 2>log 3>&- &
    watcher=$!
    eventually test -s pids
    has_seen_every_stack() {
        "$HARNESS" snapshot --top=1 --json=now.json $watcher &&
            jq -e '.live.bytes as $all | any(.timeline[]; .parts and .live_bytes == $all)' now.json
    }
    eventually has_seen_every_stack
    cp now.json earlier.json
    # That leaves room for the watch to split RSS meanwhile, and none for a report of megabytes.
    prlimit --pid $watcher "--as=$(($(awk '/^VmSize/ { print $2 + 1024 }' /proc/$watcher/status) * 1024)):"
    run "$HARNESS" snapshot --top=0 --json=now.json $watcher
    prlimit --pid $watcher --as=unlimited:
    "$HARNESS" snapshot --top=0 --json=later.json $watcher || true
    kill "$(<pids)" || true
    wait
    equal "$status" 2
    contains "$output" 'memory'
    cmp now.json earlier.json
    equal "$(jq '.live.groups | length' later.json)" 2048
}

@test "one SIGTERM ends a watch and its workers, and gives the verdict" {
    : >pids
    "$HARNESS" exec --watch=20ms --json=report.json -- "$WORKERS" brood >pids 2>log 3>&- &
    eventually has_three_lines pids
    eventually grep -q ': steady$' log
    kill $!
    wait $!
    reports '[.outcome.result, .running]' '["passed",false]'
    while read -r pid; do
        [ ! -e "/proc/$pid" ]
    done <pids
}

@test "a SIGTERM before --duration has passed leaves growth not judged" {
    "$HARNESS" exec --watch=20ms --duration=1m --json=report.json -- "$PRELOADED/shapes" fill 2>log 3>&- &
    eventually grep -qs ': steady$' log
    kill $!
    status=0
    wait $! || status=$?
    equal "$status" 2
    contains "$(tail -n 1 log)" 'before --duration'
}

@test "a server outlives the harness that only watched it, and can still start programs" {
    "$HARNESS" exec --watch=20ms -- "$WORKERS" on_cue >pids 2>log 3>&- &
    eventually test -s pids
    kill -KILL $!
    wait $! || true
    touch cue
    eventually test -e answer
}
