#!/usr/bin/env bats
# `snapshot` of processes that were not started under exec, and `snapshot --watch`.
# shellcheck disable=SC2016
# shellcheck source=tests/support/exec.bash
source "$BATS_TEST_DIRNAME/../support/exec.bash"

UNAIDED=$PRELOADED/unaided
GROWING='.growth.verdict == "growing"'

teardown() {
    [ -z "${root:-}" ] || { kill -KILL -- "-$root" && wait "$root"; } 2>/dev/null || true
}

has_lines() {
    [ "$(wc -l <pids)" -ge "$1" ]
}

has_grown_in_lines() {
    [ "$(tail -n "$1" lines | grep -c '2 processes: heap growing')" = "$1" ]
}

# start LINES COMMAND...: in a group of its own, which ends with the test. It waits for the lines.
start() {
    teardown
    : >pids
    setsid "${@:2}" >>pids 2>log 3>&- &
    root=$!
    eventually has_lines "$1"
}

# watched_until JQ_FILTER [OPTION]...: `run`, with the shortest --duration after which it holds.
watched_until() {
    local duration
    for duration in 1s 3s 9s 27s; do
        run "${AS[@]}" "$HARNESS" snapshot --watch=20ms "--duration=$duration" --json=report.json "${@:2}" "$root"
        ! jq -e "$1" report.json >/dev/null || return 0
    done
    cat report.json
    return 1
}

@test "each byte is in its part, the parts are the kernel's figure, and nothing else is a 0" {
    start 1 "$UNAIDED" still
    eventually grep -q '^State:.S' "/proc/$root/status"
    "$HARNESS" snapshot --json=report.json --html=live.html "$root"
    reports '.resident.parts | [.heap, .anonymous, .stacks, .shared, .files] | map(. / 4194304 | floor)' '[2,3,1,4,5]'
    kernel=$(awk '/^Rss:/ { print $2 * 1024 }' "/proc/$root/smaps_rollup")
    reports '[.resident | .bytes, ([.parts[]] | add), .swapped_bytes]' "[$kernel,$kernel,0]"
    reports '[.allocs, .threads, .processes[0].frees, .allocator, .resident.parts.live, .live, .growth, .outcome] | unique' '[null]'
    run -0 "$HARNESS" snapshot "$root"
    [[ $output == *files*shared*anonymous*heap*stacks*"exec --watch=1s -- $UNAIDED still" ]]
    lacks "$output" allocs
    equal "$("$HARNESS" report report.json)" "$output"
    "$HARNESS" report report.json --html=saved.html
    cmp live.html saved.html
    run -2 "$HARNESS" snapshot --lost "$root"
    contains "$output" "does not run under exec; start it as: memsys-harness exec"
    run -2 "$HARNESS" compare report.json report.json
    contains "$output" "from outside"
    # A process that is stopped or traced, however briefly, gives up its CPU once more.
    before=$(grep ctxt_switches "/proc/$root/status")
    run -2 "$HARNESS" snapshot --watch=10ms --duration=300ms "$root"
    equal "$(grep ctxt_switches "/proc/$root/status")" "$before"
    contains "$output" "only under load"
}

@test "a watch names the part that grows, also after the first thread has ended" {
    for way in 'grow heap' 'grow stacks' 'grow shared' 'grow_without_main anonymous'; do
        # shellcheck disable=SC2086 # two words
        start 1 "$UNAIDED" $way
        watched_until "$GROWING" --html=live.html --junit=live.xml
        equal "$status" 1
        reports '[.growth.part, .outcome.result, .timeline[-1].live_bytes]' "[\"${way#* }\",\"failed\",null]"
        reports '.growth.part_bytes_per_hour / (65536 * 50 * 3600) | . > 0.6 and . < 1.6' true
        [[ $output == *" s: RSS "*"${way#* } ("*"exec --watch=1s -- $UNAIDED $way"*"Failed: "* ]]
    done
    contains "$(<live.html)" 'id="parts"'
    run -1 "$HARNESS" report report.json --html=saved.html --junit=saved.xml
    cmp live.html saved.html
    cmp live.xml saved.xml
}

@test "what a family shares counts once, and a steady one passes" {
    start 4 "$UNAIDED" family
    watched_until '.growth.verdict == "steady"'
    equal "$status" 0
    contains "$output" "Passed: memory is steady, in 4 processes"
    reports '.resident.parts | [.anonymous, .shared] | map(. / 1048576 | round)' '[32,16]'
    reports '[.processes[].rss_bytes > 50331648]' '[true,true,true,true]'
}

@test "an orphan stays in the watch" {
    start 2 "$UNAIDED" orphan
    "$HARNESS" snapshot --watch=200ms --json=report.json "$root" >out 2>lines 3>&- &
    eventually grep -q '3 processes' lines
    touch cue
    # The orphan's steps are due by the clock. The verdict that has just been reached can be lost
    # with one more look, so the watch goes on until its windows have points and rises to spare.
    eventually has_grown_in_lines 15
    kill $!
    status=0
    wait $! || status=$?
    equal "$status" 1
    reports '[(.processes | length), .growth.part]' '[2,"heap"]'
}

# bats test_tags=plain
@test "workers that leak until they are replaced are growth, and sound ones are not" {
    start 0 "$PRELOADED/workers" killed
    watched_until "$GROWING and .growth.workers > 1" --watch=200ms
    reports '.growth.part' '"heap"'
    start 0 "$PRELOADED/workers" brief_leaking
    watched_until '.growth.detail | test("workers rose")' --watch=200ms
    equal "$status" 2
    start 0 "$PRELOADED/workers" recycled
    watched_until '.growth.verdict == "steady"' --watch=200ms
}

@test "a process that ends, or a watch that is cut short, is no pass" {
    for victim in process watch; do
        start 1 "$UNAIDED" grow nothing
        "$HARNESS" snapshot --watch=20ms --duration=1m --json=report.json "$root" >out 2>$victim 3>&- &
        eventually grep -q ': steady' $victim
        if [ $victim = watch ]; then kill $!; else kill "$root"; fi
        status=0
        wait $! || status=$?
        equal "$status" 2
        reports '[.growth.verdict, .outcome.result, .resident.bytes > 0]' '["too short","not judged",true]'
        [[ $(tail -n 1 out) == "Not judged: "*"$victim "*@(ended|before)* ]]
    done
}

@test "a process that may not be read is no pass" {
    [ "$(id -u)" != 0 ] || AS=(setpriv --bounding-set=-all)
    start 2 "${AS[@]}" "$UNAIDED" secret
    watched_until '.growth.seconds > 0.3'
    equal "$status" 2
    child=$(grep -vx "$root" pids)
    reports '[.not_counted[].pid, .growth.verdict]' "[$child,\"too short\"]"
    run -2 "${AS[@]}" "$HARNESS" snapshot "$child"
    contains "$output" "hides its memory"
    echo '{"outcome": {"result": "passed"}}' >report.json
    run -2 "${AS[@]}" "$HARNESS" snapshot --watch=1s --json=report.json "$child"
    reports .outcome.result '"not judged"'
}

@test "the command for exec starts the same program, whatever its words" {
    mkdir "a 'folder'"
    words=(grow nothing "it's" '$(touch owned)' $'\e[2J\xff' '' '#;*')
    cp "$UNAIDED" "a 'folder'/my server"
    start 1 env -C "a 'folder'" './my server' "${words[@]}"
    run -0 "$HARNESS" snapshot "$root"
    lacks "$output" $'\e[2J'
    eval "set -- ${lines[-1]}"
    equal "$(printf '%s\n' "$@")" \
        "$(printf '%s\n' memsys-harness exec --watch=1s -- env -C "$(pwd -P)/a 'folder'" './my server' "${words[@]}")"
    start 1 bash -c 'exec -a "server $(printf %0200d 0)" "$0" grow nothing' "$UNAIDED"
    run -0 "$HARNESS" snapshot "$root"
    contains "$output" "000...', seen from outside"
    start 1 "$UNAIDED" titled
    run -0 "$HARNESS" snapshot "$root"
    [[ $output == *" -- $UNAIDED ARGUMENT..." ]]
}

# bats test_tags=plain
@test "under exec, a watch has its stacks if exec watches too, and else looks from outside" {
    start 1 "$HARNESS" exec --watch=20ms -- "$UNAIDED" grow heap
    watched_until "$GROWING"
    equal "$status" 1
    reports '[.growth.part, .growth.groups[0].site.function, .outcome.result]' '["live","take","failed"]'
    [[ $output == *" live, RSS "* ]]
    watched_until "$GROWING" --lost
    reports '[.outcome.failed[].claim]' '["leaks","growth"]'

    start 1 "$HARNESS" exec --watch=20ms -- "$UNAIDED" grow nothing
    "$HARNESS" snapshot --watch=20ms "$root" >out 2>lines 3>&- &
    eventually grep -q ': steady' lines
    kill "$(<pids)"
    wait $! || true
    [[ $(tail -n 1 out) == "Not judged: "*"of the watch, "* ]]

    start 1 "$HARNESS" exec -- "$UNAIDED" grow shared
    watched_until "$GROWING"
    reports '[.growth.part, [.processes[].pid]]' "[\"shared\",[$(<pids)]]"
    [[ $output == *"has no --watch"*"exec --watch=1s -- $UNAIDED grow shared"* ]]
}
