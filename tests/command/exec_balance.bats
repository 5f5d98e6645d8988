#!/usr/bin/env bats
# Under `exec`, the counters and the records must agree, and no block may go round them.
# shellcheck source=tests/support/exec.bash
source "$BATS_TEST_DIRNAME/../support/exec.bash"

UNBALANCED=$PRELOADED/unbalanced
# It has no list that a jump could tear.
STURDY=--allocator=$ALLOCATORS/never_reuses.so

@test "a double free fails, even where a live block evens the count" {
    run -1 counted --lost -- "$UNBALANCED" frees_twice
    [[ ${lines[-1]} == 'Failed: '*'misuse: double free in '* ]]
    run -1 "$HARNESS" report report.json
    for whose in own inherited; do
        run -1 counted --lost -- "$UNBALANCED" child_frees_twice $whose
        reports '[.misuse[] | .kind, .count]' '["double free",1]'
    done
}

# bats test_tags=plain
@test "a jump out of a signal handler does not switch tracking off" {
    # Of 40 jumps, some leave the tracker: its map for small blocks, and its table for larger ones.
    for size in 24 1030; do
        run -1 counted --leaks "$STURDY" -- "$UNBALANCED" jumps 40 $size
        reports '[.leaks.groups[] | select(.bytes == 50 * .blocks) | .blocks] | add' 1000
    done
}

# bats test_tags=plain
@test "counters and records that disagree are not judged" {
    run -2 counted --leaks --budget-bytes=1MiB "$STURDY" -- "$UNBALANCED" jumps 200 24
    contains "${lines[-1]}" 'live by its counters, and records of'
    run -2 counted --lost -- "$UNBALANCED" handler_keeps
    contains "${lines[-1]}" 'without a record, from a signal handler'
}

# bats test_tags=plain
@test "a library with a malloc of its own namespace is not judged" {
    run -2 counted --lost -- "$UNBALANCED" namespaces
    contains "${lines[-1]}" dlmopen
}

# bats test_tags=plain
@test "blocks from libmemsys are judged on any backend, and the report names the one that served" {
    for backend in system mimalloc "$ALLOCATORS/weak.so"; do
        MEMSYS_BACKEND=$backend run -1 counted --lost --allocator=tcmalloc -- "$PROGRAMS/chooser" lose
        reports '.leaks | .lost_bytes + .reachable_bytes' 100000
        reports '.leaks.lost_bytes >= 99800' true
        contains "$output" "chose the backend ${backend##*/} for its own memsys, but tcmalloc served"
    done
    run -1 counted --leaks -- "$PROGRAMS/chooser" lose mimalloc
    reports .leaks.bytes 100000
    run -0 counted --leaks --allocator=mimalloc -- "$PROGRAMS/chooser" free mimalloc
    lacks "$output" 'chose the backend'
}

# bats test_tags=plain
@test "blocks that stay live in a backend of the program's own making are not judged" {
    run -2 counted --lost -- "$PROGRAMS/chooser" lose own
    contains "${lines[-1]}" '500 blocks live in a memsys backend of its own making'
    counted --lost -- "$PROGRAMS/chooser" free own
}

# bats test_tags=plain
@test "the advice for a heap that the scan does not know holds on system too" {
    run -2 counted --lost --allocator="$ALLOCATORS/bare_calls.so" -- "$PRELOADED/losses" lose_plain
    contains "${lines[-1]}" 'use another allocator'
}
