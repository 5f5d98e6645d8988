#!/usr/bin/env bats
# The sanitized build's shim runs assert(). Most tests of `exec` are tagged `plain`, so these take
# the tracker and the scan through threads, forks and losses in that build too.
# shellcheck source=tests/support/reach.bash
source "$BATS_TEST_DIRNAME/../support/reach.bash"

@test "assertions are in the sanitized build, and not in the one that users measure" {
    local expected=0 file
    [[ $BUILT != */asan ]] || expected=1
    for file in lib/libmemsys.so lib/memsys/libmemsys-preload.so; do
        equal "$(grep -ac '!block->allocation.address' "$BUILT/$file" | sed 's/^[1-9].*/1/')" $expected
    done
}

@test "the tracker's invariants hold through threads and forks" {
    run -1 counted --leaks -- "$OPERATORS" threads
    reports .leaks.blocks 4
    for scenario in "$BLOCKS:threads" "$BLOCKS:family" "$PROCESSES:fork_busy"; do
        run counted --leaks --budget-bytes=1GiB -- "${scenario%:*}" "${scenario#*:}"
        lacks "$output" Assertion
        equal "$status" 0
    done
}

@test "the scan's invariants hold for each kind of root and loss" {
    every_scenario_on system
}
