#!/usr/bin/env bats
# `run` on bad input, and when a sample or the machine goes wrong.
load ../support/command

# refused MESSAGE FLAGS...
refused() {
    run -2 "$HARNESS" "${@:2}"
    contains "$output" "$1"
}

statuses() {
    query r.csv "select allocator, status, live_blocks, swap_guard from r order by 1, 2" | paste -sd' '
}

@test "an unknown name gets the nearest match" {
    refused "did you mean '--allocator'" --alocator=system
    refused "did you mean 'mimalloc'" --allocator=mimaloc
    refused "did you mean 'churn'" --workload=chrun
    refused "did you mean 'sizes'" --workload=churn:size=4
    refused "did you mean 'atomic'" --mode=atomc
    refused "did you mean 'list'" lsit
    refused "did you mean 'crash'" --inject=crahs
    refused "did you mean 'mimalloc'" --allocator=mimalloc --against=mimaloc
    refused "did you mean 'mimalloc'" --allocator=mimalloc --allocator-env=mimaloc:A=1
}

@test "a bad number gets the allowed range" {
    for value in 0 -1 99999999999999999999 3x ''; do
        refused "from 1 to 10k" "--rounds=$value"
        refused "from 0.0001 to 100000" "--scale=$value"
        refused "from 1ms to 24h" "--timeout=$value"
        refused "from 1 to 1M" "--inject=leak:$value"
        refused "from 1 to 1G" "--workload=churn:live=$value"
    done
    refused "from 1 to 1024" --threads=1,1025
}

@test "what contradicts itself is refused" {
    refused "runs backwards" --workload=churn:sizes=64-16
    refused "given twice" --workload=churn:live=1:live=2
    refused "powers of two" --workload=aligned:lowest=24
    refused "kept for glibc" --allocator=system=mimalloc
    refused "two allocators have the label" --allocator=a=system,a=mimalloc
    refused "two outputs" --csv=same --json=./same
    refused "no check to fire" --mode=direct --inject=leak:1
    refused "would reach glibc's" "--allocator=$ALLOCATORS/no_malloc.so"
    refused "check the path" --allocator=/no/such.so
}

@test "a plan that cannot fit in memory is refused before it starts" {
    refused "of memory, and" --workload=churn:sizes=1GiB:live=1M --csv=r.csv
    equal "$(ls)" ""
}

@test "an allocator without an aligned call loses only that workload" {
    refused "none of posix_memalign" "--allocator=$ALLOCATORS/never_reuses.so" --workload=aligned
    run -0 brief "--allocator=$ALLOCATORS/never_reuses.so" --workload=quick --threads=1
    contains "$output" "left out"
    equal "$(query r.csv "select distinct allocator from r where workload = 'aligned'")" system
}

@test "an injected leak is exactly 3 live blocks" {
    run -1 brief_churn --allocator=mimalloc --inject=leak:3
    contains "$output" "3 live blocks"
    equal "$(statuses)" "mimalloc|leak|3|held system|ok||"
}

@test "a crash, a hang, no memory and damage each become a row, and the rest goes on" {
    for fault in crash:crash:: oom:oom:0:held corrupt:corrupt:0:held guard:ok:0:broken; do
        run -1 brief_churn --allocator=mimalloc "--inject=${fault%%:*}"
        equal "$(statuses)" "mimalloc|$(tr : '|' <<<"${fault#*:}") system|ok||"
    done
    run -1 brief_churn --allocator=mimalloc --inject=hang --timeout=2s --rounds=2
    equal "$(statuses)" "mimalloc|ok|0|held mimalloc|timeout|| system|ok|| system|ok||"
}

# bats test_tags=plain
@test "a worker that really runs out of memory is a row" {
    run -1 bash -c "ulimit -v 400000; '$HARNESS' --allocator=system --workload=churn:sizes=1MiB --threads=1 --rounds=1 --scale=0.0001 --csv=r.csv"
    equal "$(query r.csv "select distinct status from r")" oom
}

@test "an unwritable output is refused before the run" {
    refused "cannot write" --rounds=10000 --csv=no/such/folder.csv
    refused "cannot write" --rounds=10000 --json=.
}

# bats test_tags=plain
@test "a full disk is an error, and the earlier file stays" {
    run -2 brief_churn --allocator=system --csv=/dev/full
    contains "$output" "No space left"
    echo earlier >r.csv
    run -2 bash -c "ulimit -f 128; '$HARNESS' --allocator=system --workload=churn --threads=1 --rounds=300 --scale=0.0001 --quiet --csv=r.csv"
    contains "$output" "earlier file is unchanged"
    equal "$(cat r.csv*)" earlier
}

# A worker that only warms up is on mimalloc too, before any sample has finished.
hangs_on_mimalloc() {
    worker=$(pgrep -P "$parent" -f ' worker ') && grep -qs libmimalloc "/proc/$worker/maps" &&
        grep -qsE 'pause|poll' "/proc/$worker"/task/*/wchan
}

# Starts a run, and waits for the worker that hangs. With this seed, the reference goes first.
start_and_hang() {
    "$HARNESS" --allocator=mimalloc --mode=off --workload=churn --threads=1 --scale=0.01 --inject=hang --seed=1 --csv=r.csv 2>errors 3>&- &
    parent=$!
    eventually hangs_on_mimalloc
}

@test "Ctrl-C leaves no worker, keeps the finished samples, and spares an earlier file" {
    echo earlier >r.csv
    start_and_hang
    kill -INT "$parent"
    wait "$parent" || status=$?
    equal "$status" 130
    run ! kill -0 "$worker"
    equal "$(cat r.csv)" earlier
    equal "$(query r.csv.partial "select allocator, status from r")" "system|ok"
    contains "$(cat errors)" r.csv.partial
}

@test "a killed harness takes its worker along" {
    start_and_hang
    kill -KILL "$parent"
    for _ in $(seq 100); do
        [[ $(ps -o stat= -p "$worker") == [RS]* ]] || return 0
        sleep 0.05
    done
    false
}

@test "an unknown unit, or a count on a fault that takes none, gets the remedy" {
    run -2 "$HARNESS" --workload=churn:sizes=4KB
    contains "$output" "the units are KiB"
    run -2 "$HARNESS" --timeout=10sec
    contains "$output" "the units are ms"
    run -2 "$HARNESS" --inject=crash:3
    contains "$output" "only leak takes a count"
}
