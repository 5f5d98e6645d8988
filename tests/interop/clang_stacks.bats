#!/usr/bin/env bats
# clang's debug information has no index by address, and numbers its files from 0.
load ../support/command
load ../support/sites

@test "a program built by clang has its inlined frames and lines" {
    (cd "$ROOT" && clang -O2 -g -D_GNU_SOURCE -DMEMSYS_STATIC -Iallocators/include -pthread \
        -o "$BATS_TEST_TMPDIR/sites" tests/programs/sites.c "$BUILT/lib/libmemsys.a")
    run -1 ./sites leaks
    [[ $output == *"#0 make_node at "*"$(site node) (inlined)
    #1 leak_nodes at "*"$(site nodes)"* ]]
    lacks "$output" ' memsys_'
}
