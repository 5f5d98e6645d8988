#!/usr/bin/env bats
# The ways in that build for themselves, in a copy of the tree with a history of its own.
load ../support/command

@test "a leak in the working tree fails against its base revision, and makes no baseline" {
    (cd "$ROOT" && tar -c Makefile mk allocators bench scripts traces) | tar -x
    git init -q
    git add .
    git -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false commit -qm base
    unset BUILD RESULTS
    export CFLAGS=-O0 SETUP=0
    small=(ALLOCATORS=system WORKLOADS=churn THREADS=1 ROUNDS=6 SCALE=0.002)

    run -2 scripts/compare-revision.sh no-such-revision
    contains "$output" 'is no commit'
    run -2 make compare
    contains "$output" 'make baseline'
    make baseline "${small[@]}"
    # On six short rounds, noise alone would now and then be beyond the usual threshold.
    run make compare COMPARE=--threshold=10000
    contains "$output" 'of 4 cells (0 worse'
    cp results/baseline.csv earlier.csv

    sed -i '0,/WORK_SLICES(/s//work_alloc(on, 8); &/' bench/workloads/churn.c
    run -1 git diff --quiet
    run -1 scripts/compare-revision.sh HEAD --allocator=system --workload=churn --threads=1 \
        --rounds=6 --scale=0.002 -- --threshold=1000
    contains "$(cat results/revision/summary.md)" 'live blocks in 6 of 6 samples |'
    lacks "$output" 'BASE failed too'
    [ -s results/revision/changes.html ]
    equal "$(query results/revision/base.csv 'select distinct allocator, status from r')" 'system|ok'

    run -2 make baseline "${small[@]}"
    cmp results/baseline.csv earlier.csv
    run -2 make compare
    contains "$output" 'Failed: '
}
