#!/usr/bin/env bats
# The run behind `make bench-programs`, cut short.
load ../support/command

@test "every program of the suite runs on glibc and on another allocator, redis too" {
    ALLOCATORS=mimalloc ROUNDS=1 RESULTS=. run -0 "$ROOT/scripts/bench-programs.sh" "$HARNESS"
    contains "$output" 'geometric mean of 9 cases'
    equal "$(query programs.csv "select allocator, count(*) from r
        where status = 'ok' and served_by = allocator_file group by 1" | xargs)" 'mimalloc|9 system|9'
    lacks "$output" 'different builds'
    contains "$(cat programs.html)" 'geometric mean of 9 cases'
}
