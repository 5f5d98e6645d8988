#!/usr/bin/env bats
# The verdicts need enough passes in every window, so a run that a busy machine left too short is
# taken again, longer. tests/unit/trend_test.c tests the arithmetic.
load ../support/command

soak() {
    local duration status
    [[ $* == *--workload* ]] || set -- --workload=churn "$@"
    for duration in 400ms 2s 10s 40s; do
        status=0
        "$HARNESS" soak --duration="$duration" --threads=1 --scale=0.002 --max-memory=1GiB \
            --json=out.json "$@" || status=$?
        case $(field verdict):$(field cause) in
        too-short:* | failed:workload) ;;
        *) break ;;
        esac
    done
    return "$status"
}

# flawed FLAW [OPTION]...
flawed() {
    soak --allocator="bad=$ALLOCATORS/flawed_growth.so" --allocator-env="bad:FLAW=$1" "${@:2}"
}

field() {
    jq -r ".soaks[0].$1" out.json
}

# bats test_tags=plain
@test "glibc is steady, with the smallest growth that would have been seen" {
    run -0 soak --allocator=system --junit=out.xml
    equal "$(field verdict)" steady
    contains "$output" 'would have been seen'
    contains "$output" 'RSS between passes'
    jq -e '.soaks[0] | .smallest_seen_bytes_per_hour > 0 and .bytes_per_hour == null' out.json
    equal "$(xmllint --xpath 'count(//testcase[not(failure|skipped)])' out.xml)" 1
}

# bats test_tags=plain
@test "an allocator that creeps is growing, though the balance is 0" {
    run -1 flawed creeping --floor=32KiB --junit=out.xml
    equal "$(field verdict) $(field cause) $(field live_blocks)" 'growing allocator 0'
    jq -e '.soaks[0] | .bytes_per_hour_low <= .bytes_per_hour and .bytes_per_hour <= .bytes_per_hour_high' out.json
    contains "$(xmllint --xpath 'string(//failure)' out.xml)" 'in the allocator'
}

# bats test_tags=plain
@test "memory stranded by each dead thread is found" {
    run -1 flawed dead-threads --floor=32KiB --workload=thread-churn
    equal "$(field verdict) $(field cause)" 'growing allocator'
    run -0 flawed none --workload=thread-churn
    equal "$(field verdict)" steady
}

# bats test_tags=plain
@test "a plain soak has four patterns, and names the one that grows" {
    local duration
    for duration in 500ms 2s 10s 40s; do
        run "$HARNESS" soak --duration=$duration --threads=1 --scale=0.05 --json=out.json \
            --allocator="bad=$ALLOCATORS/flawed_growth.so" --allocator-env=bad:FLAW=dead-threads
        [ "$(jq -r '.soaks[1].cause' out.json)" != allocator ] || break
    done
    equal "$status" 1
    contains "${lines[-1]}" 'in the allocator, with threads that start and end: '
    equal "$(jq -r '[.soaks[] | select(.cause == "allocator").pattern] | join(",")' out.json)" 'threads that start and end'
    equal "$(jq -r '[.soaks[].workload] | join(" ")' out.json)" 'churn thread-churn large remote-frees'
}

# bats test_tags=plain
@test "a heap that one dead thread in 64 strands is found, and so are dropped remote frees" {
    bad=(--allocator="bad=$ALLOCATORS/flawed_at_size.so")
    run -1 soak "${bad[@]}" --allocator-env=bad:FLAW=stranded-heap --workload=thread-churn:sizes=16-8KiB:blocks=64 --scale=0.34
    equal "$(field verdict) $(field cause)" 'growing allocator'
    run -1 soak "${bad[@]}" --allocator-env=bad:FLAW=dropped-frees --workload=remote-frees --threads=3
    equal "$(field verdict) $(field cause)" 'growing allocator'
}

# bats test_tags=plain
@test "a leak in the workload is told from growth in the allocator" {
    run -1 soak --allocator=system --inject-leak=16KiB
    equal "$(field verdict) $(field cause)" 'growing workload'
    equal "$(field live_blocks)" "$(field passes)"
    contains "$output" 'live bytes between passes'
    run -1 flawed creeping --floor=32KiB --inject-leak=16
    equal "$(field cause)" both
}

@test "a run that is too short says so, and passes no judgement" {
    run "$HARNESS" soak --allocator=system --workload=churn --duration=1ms --scale=0.1 --json=out.json --junit=out.xml
    is_not_judged 'system churn:'
    contains "${lines[-1]}" 'Too short to tell'
}

# Under ASan, the quarantine makes RSS grow, and the soak rightly fails.
# bats test_tags=plain
@test "an interrupted soak passes nothing, and lists what it never began" {
    run interrupted soak-worker soak --allocator=system,jemalloc --workload=churn --threads=1 \
        --scale=0.002 --json=out.json
    equal "$status" 143
    equal "$(jq -c '[.outcome.not_judged[].claim | split(":")[0]]' out.json)" '["system churn","jemalloc churn"]'
}

@test "the rows hold the series and the verdict, and the report plots them" {
    run -1 "$HARNESS" soak --allocator=system --workload=churn --duration=200ms --threads=1 --scale=0.002 \
        --inject-leak=1KiB --csv=out.csv
    equal "$(query out.csv 'select pass, status, allocator, workload from r')" 'soak|leak|system|churn'
    contains "$(query out.csv 'select detail from r')" 'The workload leaks'
    [[ $(query out.csv 'select timeline from r') =~ ^([0-9]+/[0-9]+/[0-9]+ ?)+$ ]]
    run "$HARNESS" report out.csv --html=out.html
    contains "$(cat out.html)" '<svg'
    contains "$(cat out.html)" 'The workload leaks'
}

@test "a crash, a hang, a refusal and --max-memory each end the run as a finding" {
    run -1 flawed crash
    equal "$(field status) $(field verdict)" 'crash failed'
    run -1 flawed hang --timeout=300ms
    equal "$(field status)" timeout
    run -1 flawed refusal
    equal "$(field status)" oom
    run -1 flawed creeping --max-memory=16MiB --duration=5m
    contains "$(field detail)" 'past --max-memory'
}

@test "bad input is refused before anything runs" {
    run -2 "$HARNESS" soak --workload=chrun
    contains "$output" "'churn'"
    run -2 "$HARNESS" soak --duration=1s --warm-up=1s
    contains "$output" 'nothing to judge'
    run -2 "$HARNESS" soak --allocator=system --workload=churn:live=1M --max-memory=16MiB
    contains "$output" 'more than --max-memory'
    run -2 "$HARNESS" soak --allocator="$ALLOCATORS/flawed_growth.so" --workload=churn,aligned
    contains "$output" 'needs an aligned call'
}
