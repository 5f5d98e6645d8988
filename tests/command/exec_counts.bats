#!/usr/bin/env bats
# What `exec` counts.
# shellcheck source=tests/support/exec.bash
source "$BATS_TEST_DIRNAME/../support/exec.bash"

# Valgrind takes a realloc as an alloc and a free.
agrees_with_valgrind() {
    valgrind --log-file=valgrind.log --undef-value-errors=no --read-inline-info=no "$@" >expected
    local theirs
    theirs=$(tr -d , <valgrind.log | sed -n -e 's/.*in use at exit: .* in \([0-9]*\) blocks/\1/p' \
        -e 's/.*usage: \([0-9]*\) allocs \([0-9]*\) frees.*/\1,\2/p' | paste -sd,)
    for allocator in $(four_allocators); do
        counted --allocator="$allocator" -- "$@" >actual
        reports '[.live_blocks, .allocs + .reallocs, .frees + .reallocs]' "[$theirs]"
        cmp expected actual
    done
}

# bats test_tags=plain
@test "C programs count as in Valgrind" {
    agrees_with_valgrind "$BLOCKS" family
    agrees_with_valgrind "$BLOCKS" libc
    agrees_with_valgrind "$BLOCKS" threads
    agrees_with_valgrind "$PRELOADED/early" preinit
}

# bats test_tags=plain
@test "C++ programs count as in Valgrind" {
    agrees_with_valgrind "$OPERATORS" forms
    agrees_with_valgrind "$OPERATORS" exceptions
    agrees_with_valgrind "$OPERATORS" threads
}

# bats test_tags=plain
@test "the whole malloc family is counted once, on every route and without usable sizes" {
    for way in --top=1 --peak --profile=p --record=t --allocator="$PRELOADED/sizeless_library.so"; do
        counted "$way" -- "$BLOCKS" family
        reports '[.allocs, .reallocs, .frees, .live_blocks, .bytes_requested, .threads]' \
            '[10,2,9,1,13000,1]'
        reports '[.sizes[] | .up_to, .allocs]' '[1,1,4,1,32,1,128,2,256,2,512,3]'
    done
}

# bats test_tags=plain
@test "malloc's conventions are glibc's on every allocator" {
    "$BLOCKS" conventions
    for allocator in $(four_allocators) tbbmalloc "$PRELOADED/sizeless_library.so"; do
        counted --allocator="$allocator" -- "$BLOCKS" conventions
        reports '[.allocs, .frees, .failed]' '[4,4,7]'
    done
}

# bats test_tags=plain
@test "the blocks come from the chosen allocator" {
    for allocator in $(four_allocators); do
        counted --allocator="$allocator" -- "$BLOCKS" whose >"$allocator"
    done
    equal "$(<system)" "$("$BLOCKS" whose)"
    equal "$(<jemalloc)" "$(LD_PRELOAD=libjemalloc.so.2 "$BLOCKS" whose)"
    equal "$(<mimalloc)" "$(LD_PRELOAD=libmimalloc.so "$BLOCKS" whose)"
    equal "$(<tcmalloc)" "$(LD_PRELOAD=libtcmalloc_minimal.so.4 "$BLOCKS" whose)"
    [ "$(<system)" != "$(<jemalloc)" ]
}

# bats test_tags=plain
@test "tuning reaches the allocator" {
    run -0 counted --allocator=j=jemalloc --allocator-env=j:MALLOC_CONF=stats_print:true -- \
        "$BLOCKS" family
    contains "$output" "jemalloc statistics"
    reports '[.allocator, .allocator_tuning]' '["j","MALLOC_CONF=stats_print:true"]'
}

# bats test_tags=plain
@test "every new and delete is counted once, and new handlers and bad_alloc work" {
    for allocator in $(four_allocators); do
        counted --allocator="$allocator" -- "$OPERATORS" forms
        reports '[.allocs - .runtime_blocks, .live_blocks]' '[12,0]'
        run -0 counted --allocator="$allocator" -- "$OPERATORS" exhaustion
        equal "$output" $'handler\nbad_alloc'
    done
}

# bats test_tags=plain
@test "C++ that a C program loads does not go round the shim" {
    for allocator in $(four_allocators); do
        run -1 counted --allocator="$allocator" --leaks -- \
            "$BLOCKS" plugin "$PRELOADED/plugin_library.so" 0
        before=$(jq .allocs report.json)
        run -1 counted --allocator="$allocator" --leaks -- \
            "$BLOCKS" plugin "$PRELOADED/plugin_library.so" 100
        reports "[.allocs - $before, .leaks.blocks, .leaks.bytes]" '[300,3,231]'
        contains "$output" "#0 plugin_run at "
    done
}

# bats test_tags=plain
@test "threads are counted, with their late destructors" {
    counted -- "$BLOCKS" threads
    reports '[.threads, .live_blocks]' '[25,24]'
}

# bats test_tags=plain
@test "allocations before the shim's constructor, in an earlier fork handler and after exit" {
    for allocator in system jemalloc; do
        run -0 counted --allocator="$allocator" --leaks -- "$PRELOADED/early"
        equal "${lines[*]:0:2}" 'early last'
        reports '[.processes[] | [.allocs, .live_blocks]]' '[[3,0],[1,0]]'
        run -0 counted --allocator="$allocator" --leaks -- "$PRELOADED/early" preinit
        equal "${lines[*]:0:2}" 'early last'
        reports '[.allocs, .live_blocks]' '[4,0]'
    done
}

# bats test_tags=plain
@test "live and peak bytes are given only with --peak" {
    counted -- "$BLOCKS" peak
    reports '[.live_bytes, .peak_live_bytes]' '[null,null]'
    counted --peak --allocator=jemalloc -- "$BLOCKS" peak
    reports '[.live_bytes, .peak_live_bytes]' "[$((2 << 20)),$((5 << 20))]"
    counted --peak -- "$BLOCKS" libc
    reports '[.live_bytes, .peak_live_bytes > 0]' '[0,true]'
}

@test "_exit, a crash and a kill still give a report, and their status" {
    for ending in _exit:3 quick_exit:4 crash:139 kill:137; do
        run "-${ending#*:}" counted -- "$PROCESSES" end "${ending%:*}"
        lacks "$output" "never flushed"
        reports .live_blocks 7
    done
    reports '[.exit_status, .signal, .processes[0].end]' '[null,9,"cut short"]'
    contains "$output" "did not end in an orderly exit"
}

@test "a forked child is charged only for its own blocks" {
    for way in "fork --top=1" "_Fork --peak" "fork --allocator=$PRELOADED/sizeless_library.so"; do
        run -1 counted --leaks "${way#* }" -- "$PROCESSES" inherit "${way%% *}"
        reports '[.processes[] | [.allocs, .live_blocks, .inherited_frees]]' \
            '[[7,0,0],[4,3,6],[1,1,1]]'
        reports '[.allocs, .frees, .live_blocks, .leaks.blocks]' '[12,8,4,4]'
    done
}

# bats test_tags=plain
@test "fork in a threaded program" {
    for allocator in $(four_allocators); do
        counted --allocator="$allocator" -- "$PROCESSES" fork_busy
        reports '[.live_blocks, .processes[0].live_blocks, (.processes | length)]' '[40,0,21]'
        reports '[.processes[1:][].threads] | unique' '[2]'
    done
    run -1 counted --leaks -- "$PROCESSES" fork_busy
    reports .leaks.blocks 40
}

# bats test_tags=plain
@test "a program may close every descriptor, then fork and exec" {
    run -1 counted --leaks -- "$PROCESSES" closed "$BLOCKS" family
    reports '[.processes[] | [.end, .live_blocks, .blocks_at_exec]]' \
        '[["exec",0,4],["exit",3,0],["exit",1,0]]'
    reports '[.live_blocks, .leaks.blocks]' '[4,4]'
}

# bats test_tags=plain
@test "children are counted however they are started" {
    counted -- "$PROCESSES" launch "$BLOCKS" family
    reports '[.allocs, .live_blocks, .not_counted]' '[100,10,[]]'
}

@test "children that escape the shim are named" {
    cp "$PRELOADED/static" .
    run -0 counted -- "$PROCESSES" launch ./static nothing
    reports '.not_counted | length' 10
    contains "$output" "was not counted: it is statically linked"
}

@test "a child that outlives the program is not judged" {
    mkfifo ready
    counted --leaks -- "$PROCESSES" detach "$PWD/ready" 2>errors || status=$?
    : >ready
    equal "$status" 2
    reports '[.processes[1].end, .leaks.blocks]' '["running",0]'
    contains "$(<errors)" "1 process outlived the program"
}

@test "the summary goes to standard error" {
    "$HARNESS" exec --peak -- "$PROCESSES" inherit fork >out 2>summary
    equal "$(<out)" once
    grep -E '^allocs +12$' summary
    grep -E '^not freed at exit +4 +blocks$' summary
    grep -E '^ +64 B +10 +83.3%$' summary
    grep -E 'fork of processes inherit fork +4 ' summary
    grep '^peak ' summary
}
