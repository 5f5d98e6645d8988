#!/usr/bin/env bats
# The harness's leak reports and profiles.
load ../support/command

quick() {
    "$HARNESS" --threads=2 --rounds=1 --retakes=0 --scale=0.02 "$@"
}

@test "an injected leak is traced to its function, file and line" {
    file=bench/harness/benchmark/measure/worker/faults.c
    line=$(grep -n 'memsys_alloc(' "$ROOT/$file" | cut -d: -f1)
    run -1 quick --allocator=system --workload=churn --inject=leak:3
    contains "$output" '192 bytes in 3 blocks, allocated by thread'
    contains "$output" "#0 inject_leak at $file:$line"
    contains "$output" 'Not freed: 192 bytes in 3 blocks.'
}

@test "a leak that does not recur is still a finding, and the report says so" {
    run -1 quick --allocator="$ALLOCATORS/shy_leak.so" --workload=churn:sizes=100-200 --inject=leak:3
    contains "$output" 'The leak did not recur'
    lacks "$output" 'Not freed:'
}

@test "track and profile count the same work as on, and report no leak" {
    run -0 quick --allocator=system --workload=churn --mode=on,track,profile --csv=rows.csv
    lacks "$output" 'Not freed:'
    equal "$(query rows.csv "select count(*), count(distinct allocs || '/' || bytes_allocated)
        from r where mode != 'direct' and status = 'ok' and swap_guard = 'held'")" '3|1'
}

@test "a profile's estimate is within 5% of the bytes counted, and is the workload's" {
    MEMSYS_PROFILE_SEED=1 run -0 quick --allocator=system --workload=churn --mode=on --csv=rows.csv \
        --sample-bytes=256 --profile=churn.pb.gz --folded=churn.folded
    [[ $output =~ samples\ +site[^$'\n']*$'\n'[^$'\n']*\ at\ bench/workloads/ ]]
    gzip -t churn.pb.gz
    counted=$(query rows.csv "select bytes_allocated from r where mode = 'on'")
    estimated=$(awk '/;churn/ { sum += $NF } END { printf "%d", sum }' churn.folded)
    ((estimated * 100 > counted * 95 && estimated * 100 < counted * 105))
}

@test "a profile that cannot be made is an error, and keeps the old file" {
    echo old >kept
    run -2 quick --allocator=system --workload=churn,refcount --profile=kept
    contains "$output" 'one workload'
    equal "$(cat kept)" old
    run -2 quick --allocator=system --workload=churn --profile=missing/file
    contains "$output" missing/file
}
