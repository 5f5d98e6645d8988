#!/usr/bin/env bats
# Spin explores every interleaving of tests/model/guard.pml, whole and with each safeguard removed.
# bats file_tags=plain
load ../support/command

# explore [-DNAME]...
explore() {
    cp "$ROOT/tests/model/guard.pml" .
    spin "$@" -a guard.pml
    cc -w -DSAFETY -DNOFAIR -o pan pan.c
    run ./pan -w20
    lacks "$output" 'too small'
}

holds() {
    explore "$@"
    contains "$output" 'errors: 0'
    lacks "$output" 'Search not completed'
}

fails() {
    explore "$@"
    contains "$output" 'assertion violated'
    contains "$output" 'errors: 1'
}

@test "the guard holds with membarrier, and every step of the swapper is reached" {
    holds
    contains "$(grep -A1 'unreached in proctype swapper' <<<"$output")" '(0 of'
}

@test "the guard holds without membarrier" {
    holds -DFENCED
}

@test "it fails without the barrier" {
    fails -DNO_BARRIER
}

@test "it fails with neither membarrier nor a fence" {
    fails -DFENCED -DNO_FENCE
}

@test "it fails if a thread that has detached does not fence" {
    fails -DNO_SPARE_FENCE
}

@test "it fails if a free is counted before it is done" {
    fails -DFREE_COUNTED_EARLY
}

@test "it fails if allocations are summed before frees" {
    fails -DALLOCATIONS_SUMMED_FIRST
}

@test "it fails if the hot paths are not diverted" {
    fails -DNO_DIVERT
}

@test "it fails if an exiting thread's counts are dropped" {
    fails -DCOUNTS_DROPPED_AT_EXIT
}

@test "it fails if a failing allocation leaves the balance before its backend has answered" {
    fails -DTAKEN_BACK_EARLY
}

@test "a reader sees an allocation that never was, if the stats count it before the answer" {
    fails -DSTATS_COUNTED_EARLY
}
