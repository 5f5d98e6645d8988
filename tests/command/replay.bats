#!/usr/bin/env bats
load ../support/command

RECORDED=$BUILT/tests/preload/recorded

# record ARGUMENT...: leaves t.trace and t.json
record() {
    timeout 120 "$HARNESS" exec --record=t.trace --json=t.json -- "$RECORDED" "$@"
}

recorded() {
    jq -r "[$1] | join(\"|\")" t.json
}

# replay OPTION...: leaves r.csv
replay() {
    "$HARNESS" --workload=replay:file=t.trace --rounds=1 --retakes=0 --csv=r.csv --quiet "$@"
}

replay_matches_recording() {
    replay --mode=on "$@"
    equal "$(query r.csv "select distinct allocs, reallocs, bytes_allocated, threads, live_blocks
                          from r where mode = 'on'")" \
        "$(recorded '.trace | .allocs, .reallocs, .bytes_allocated, .lanes, 0')"
}

@test "every shape of call is recorded, and failed ones are not" {
    record shapes
    equal "$(recorded '.allocs, (.trace | .allocs, .reallocs, .frees, .bytes_allocated)')" \
        '7|7|2|6|5978'
    replay_matches_recording --verify
    equal "$(query r.csv "select count(distinct allocator) from r where mode = 'on'")" 4
}

# bats test_tags=plain
@test "aligned calls need an allocator that has them" {
    record shapes
    run -2 replay --allocator="$ALLOCATORS/own_calls.so"
    contains "$output" posix_memalign
}

@test "blocks that change hands replay with the recording's counts on every allocator" {
    record handoff 3 60000
    equal "$(recorded '.trace | .allocs, .reallocs')" "$(recorded '.allocs, .reallocs')"
    equal "$(recorded '.trace | .lanes > 1, .handoffs > 1000, .allocs - .frees < 1010')" 'true|true|true'
    replay_matches_recording --verify
}

# bats test_tags=plain
@test "recording loses no call on any allocator" {
    for allocator in jemalloc mimalloc tcmalloc; do
        "$HARNESS" exec --allocator=$allocator --record=t.trace --json=t.json -- \
            "$RECORDED" handoff 4 100000
        equal "$(recorded '.trace | .allocs, .reallocs, .frees')" \
            "$(recorded '.allocs, .reallocs, .frees - .runtime_blocks')"
    done
}

@test "threads that run in turn share a lane" {
    record in-turn 300 20
    equal "$(recorded '.trace | .threads, .lanes')" '301|2'
    replay_matches_recording --allocator=mimalloc --verify
}

@test "children are recorded, and their blocks go when they do" {
    record fork 40
    equal "$(recorded '.allocs, (.trace | .allocs, .frees, .peak_live_bytes < 20 * 1048576)')" \
        '41|41|1|true'
    replay_matches_recording --allocator=system
}

@test "threads that are killed in the middle of a call leave a whole trace" {
    record kill 8
    replay_matches_recording --allocator=system
}

@test "a program that crashes leaves a whole trace" {
    # shellcheck disable=SC2016
    run -139 "$HARNESS" exec --record=t.trace --json=t.json -- perl -e '@a = (1 .. 999); kill SEGV, $$'
    equal "$(recorded .trace.allocs)" "$(recorded .allocs)"
    replay_matches_recording --allocator=system
}

@test "a child that outlives the recording is not held up" {
    mkfifo go status
    # shellcheck disable=SC2016
    "$HARNESS" exec --record=t.trace -- \
        sh -c '(read -r _ <go; "$0" loop 1 200000; echo $? >status) >/dev/null 2>&1 &' "$RECORDED" 3>&-
    echo >go
    equal "$(timeout 120 cat status)" 0
}

@test "too many threads at once leave an earlier trace alone" {
    echo earlier >t.trace
    run -2 record crowd 257
    contains "$output" 'more than 256 threads'
    equal "$(cat t.trace*)" earlier
}

@test "a full disk is reported" {
    run -2 "$HARNESS" exec --record=/dev/full -- "$RECORDED" loop 1 300000
    contains "$output" 'No space left'
}

@test "a trace holds neither data nor addresses" {
    record shapes
    mv t.trace first.trace
    "$HARNESS" exec --allocator=jemalloc --record=t.trace -- "$RECORDED" shapes 1 0 other words
    # The last 16 bytes are the time and the checksum.
    cmp <(head -c -16 first.trace) <(head -c -16 t.trace)
}

@test "rows name a trace by its content, and scale repeats it" {
    record loop 1 1000
    cp t.trace 'other name'
    replay --allocator=system --mode=on --scale=10 --workload='replay:file=other name'
    equal "$(query r.csv "select count(distinct params), max(allocs + 0), max(ops) from r")" \
        '1|5000|10000'
    first=$(query r.csv 'select distinct params from r')
    record loop 1 1002
    replay --allocator=system
    lacks "$(query r.csv 'select params from r')" "$first"
}

@test "a bad trace is exit 2 with its cause" {
    record loop 1 1000
    mv t.trace good
    run -2 replay
    contains "$output" "cannot play 't.trace': No such file"
    head -c -1 good >t.trace
    run -2 replay
    contains "$output" 'cut short'
    perl -0777 -pe 'substr($_, 100, 1) ^= "\1"' good >t.trace
    run -2 replay
    contains "$output" 'checksum does not match'
    perl -0777 -pe 'substr($_, 8, 1) = "\3"' good >t.trace
    run -2 replay
    contains "$output" 'version 3, which is newer'
    echo 'some other file' >t.trace
    run -2 replay
    contains "$output" 'not a memsys trace'
    rm t.trace
    mkfifo t.trace
    run -2 replay
    contains "$output" 'not a regular file'
    [ ! -e r.csv ]
}

# bats test_tags=plain
@test "the stored version 1 trace still plays" {
    cp "$ROOT/tests/data/version1.trace" t.trace
    replay --allocator=system --mode=on --verify
    equal "$(query r.csv 'select distinct program_ns from r')" ''
    contains "$("$HARNESS" report r.csv)" 'the trace has no time of the program'
    equal "$(query r.csv "select allocs, reallocs, bytes_allocated, params from r where mode = 'on'")" \
        '282327|144|6547555|trace=a36be453c1c5e081'
}

# Huge pages can add 2 MiB to each end of each block.
takes_48_mib() {
    replay --allocator=system --mode=direct --no-huge-pages
    mebibytes=$(query r.csv 'select peak_rss_bytes / 1048576 from r')
    echo "$mebibytes MiB"
    ((mebibytes >= 46 && mebibytes <= 64))
}

# bats test_tags=plain
@test "the stored version 2 trace still plays, with its time and its extents" {
    cp "$ROOT/tests/data/version2.trace" t.trace
    takes_48_mib
    equal "$(query r.csv 'select ops, program_ns, params from r')" '4|26308301|trace=12db9111d34f5c70'
}

# bats test_tags=plain
@test "a replay makes resident what the program did, however its blocks end" {
    record sparse-freed
    takes_48_mib
    record sparse-kept
    takes_48_mib
    run -137 record sparse-killed
    takes_48_mib
}

# bats test_tags=plain
@test "a recording keeps the program's CPU time, without its sleep or the recorder's cost" {
    used=$(record work 300 3000000)
    own=$(recorded .trace.program_ns)
    echo "$own of $used"
    # Recording a call takes well over 3 ns on any machine.
    ((own > 200000000 && own < used - 3 * 3000000))
    replay --allocator=system --mode=direct --scale=0.1
    ((($(query r.csv 'select program_ns from r') - own / 10) ** 2 <= 1))
    run -0 "$HARNESS" exec --record=t.trace --profile=p --json=t.json -- "$RECORDED" work 10
    equal "$(jq .trace.program_ns t.json)" null
}

@test "the report gives the share that an allocator saves, before the ratio" {
    # report_for PROGRAM_NS: the replay takes 20 ms on system, and 5 ms on the other.
    report_for() {
        echo format,run_id,workload,params,allocator,mode,threads,round,status,ops,wall_ns,cpu_ns,peak_rss_bytes,live_blocks,allocs,bytes_allocated,swap_guard,program_ns >r.csv
        for round in 1 2 3; do
            echo "1,a,replay,trace=1,system,direct,1,$round,ok,9,20000000,20000000,9,,,,,$1"
            echo "1,a,replay,trace=1,other,direct,1,$round,ok,9,5000000,5000000,9,,,,,$1"
        done >>r.csv
        "$HARNESS" report r.csv | tr -s '\n ' ' '
    }
    run -0 report_for 200000000
    [[ $output == *'allocator saves over system/direct 95% interval replay 1 other/direct +7.5%'*'time -- PROGRAM'*4.00x* ]]
    # The replay's own 10% holds the program's page faults, so it is not given as the allocator's.
    [[ $output != *10.0%* ]]
    run -0 report_for 10000000
    contains "$output" 'the replay took longer than the program'
}

# bats test_tags=plain
@test "the script records three real programs, within the room for them" {
    HARNESS=$HARNESS "$ROOT/scripts/record-traces.sh" .
    [ "$(cat "$ROOT"/traces/* | wc -c)" -le 2000000 ]
    "$HARNESS" --workload=replay:file={sqlite3,perl,python3}.trace --allocator=system --mode=direct \
        --rounds=1 --retakes=0 --csv=r.csv
    equal "$(query r.csv 'select threads from r where ops + 0 > 20000 order by 1' | xargs)" '1 1 2'
}

# bats test_tags=plain
@test "memory follows the live set and not the length" {
    peak() {
        "$HARNESS" time --allocator=system --rounds=1 --warm-up=0 --csv=peak.csv -- "$@" >/dev/null
        query peak.csv 'select peak_rss_bytes from r'
    }
    for calls in 300000 3000000; do
        peaks+=("$(peak "$HARNESS" exec --record=t.trace -- "$RECORDED" handoff 2 $calls)")
        peaks+=("$(peak "$HARNESS" --workload=replay:file=t.trace --allocator=system --mode=direct \
            --rounds=1 --retakes=0)")
    done
    echo "${peaks[@]}"
    ((peaks[2] < peaks[0] + 4000000 && peaks[3] < peaks[1] + 12000000))
}
