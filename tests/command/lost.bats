#!/usr/bin/env bats
# The scan for lost blocks, under `exec` and in a program that embeds memsys.
# shellcheck source=tests/support/reach.bash
source "$BATS_TEST_DIRNAME/../support/reach.bash"

# bats test_tags=plain
@test "each kind of root keeps its block, and each kind of loss is found" {
    every_scenario_on system
}

# bats test_tags=plain
@test "no allocator's free memory or tables are roots" {
    for allocator in jemalloc mimalloc tcmalloc; do
        equal "$(scanned --allocator=$allocator lose_in_arena)" '1 672 0 0'
        equal "$(scanned --allocator=$allocator root_inherited)" '1 24 0 1000'
        equal "$(scanned --allocator=$allocator lose_before_neighbour)" '1 320 0 320'
        equal "$(scanned --allocator=$allocator lose_at_reused_address)" '1 1048624 0 0'
    done
    equal "$(scanned --allocator=tbbmalloc lose_in_freed)" '1 192 0 0'
}

# bats test_tags=plain
@test "neither the shim's variables nor an allocator's thread-local ones are roots" {
    for allocator in jemalloc mimalloc tcmalloc; do
        equal "$(scanned --allocator=$allocator lose_first_large)" '1 1048576 0 0'
        equal "$(scanned --allocator=$allocator lose_in_threads_child)" '1 24 0 0'
    done
    equal "$(scanned --allocator=jemalloc lose_huge_in_each_thread)" '1 2147483648 0 0'
    for linked in 'libtcmalloc_minimal.so.4 lose_first_large 1048576' \
        'libjemalloc.so.2 lose_huge_in_each_thread 2147483648'; do
        read -r library scenario bytes <<<"$linked"
        run -1 counted --lost -- env "LD_PRELOAD=$library" "$LOSSES" "$scenario"
        reports .leaks.lost_bytes "$bytes"
    done
}

# bats test_tags=plain
@test "small numbers hide no leak in a program that is linked at a fixed address" {
    for allocator in $(four_allocators); do
        run -1 counted --lost "--allocator=$allocator" -- "$PRELOADED/low_heap" lose_among_numbers
        reports "$KINDS" '[16384,0,0]'
        counted --lost "--allocator=$allocator" -- "$PRELOADED/low_heap" keep_on_break
        reports "$KINDS" '[0,0,16384]'
    done
}

# bats test_tags=plain
@test "a heap that cannot be moved up is not judged, and the remedy works" {
    unmoved() {
        WITHOUT_SET_MM=1 "$PROGRAMS/as_in_docker" "$HARNESS" exec --lost "$@" -- \
            "$PRELOADED/low_heap" lose_among_numbers
    }
    run -2 unmoved
    contains "$output" 'its heap is below 4 GiB'
    run -1 unmoved --allocator=jemalloc
    contains "$output" '16,384 bytes in 1 block lost'
}

@test "a goroutine without a heap that can be read leaves no verdict" {
    cat >future_go.c <<'END'
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
void *volatile kept;
int main(void)
{
    uintptr_t *g = mmap((void *)0xc000000000, 4 << 20, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    g[0] = (uintptr_t)g + 8192, g[1] = g[0] + 2048, g[3] = UINTPTR_MAX, g[9] = (uintptr_t)g;
    kept = malloc(1);
}
END
    cc future_go.c -o future_go
    run -2 counted --lost -- ./future_go
    contains "$output" "it has goroutines, but Go's heap cannot be read"
}

# bats test_tags=plain
@test "a program that lowers its own limits on memory still has room, and a verdict" {
    for limit in as data; do
        run -1 counted --lost -- "$LOSSES" lose_under_limit "$limit"
        reports '[.outcome.failed | length] + '"$KINDS" '[1,24,2399976,0]'
    done
}

@test "--lost does not cancel --leaks" {
    run -2 counted --leaks --lost -- "$REACH" long_list 1 kept
    contains "$output" 'not both'
    run -1 "$HARNESS" exec --leaks -- "$LOSSES" lose_first_large
    lacks "$output" ' 1 blocks'
}

# bats test_tags=plain
@test "glibc's tunables do not change a verdict" {
    for tunable in hugetlb=2 mmap_threshold=0 tcache_count=0 top_pad=0; do
        for scenario in 'lose_in_arena 1 672 0 0' 'root_thread_stack 1 24 0 1000'; do
            equal "$tunable ${scenario%% *} $(GLIBC_TUNABLES=glibc.malloc.$tunable scanned "${scenario%% *}")" \
                "$tunable $scenario"
        done
    done
}

@test "--lost charges only what is lost, and shows it first" {
    run -1 "$HARNESS" exec --leaks -- "$ROOTS" root_bss
    [[ $output == *'24 bytes in 1 block, lost, '*'#1 lose at '*'1000 bytes in 1 block, reachable, '* ]]
    contains "$output" '--lost charges only'
    run -1 "$HARNESS" exec --lost -- "$ROOTS" root_bss
    lacks "$output" ', reachable, '
    contains "$output" 'reachable: 1000 bytes in 1 block'

    counted --lost --budget-bytes=24 -- "$ROOTS" root_bss
    reports '[.leaks | .charged, .blocks, .bytes, [.groups[].kind]]' '["lost",1,24,["lost","reachable"]]'
    run -1 counted --lost --budget-bytes=2399 -- "$LOSSES" lose_list
    reports '[.leaks | .blocks, .bytes, [.groups[].kind]]' '[100,2400,["lost","indirect"]]'
    run -1 counted --lost -- "$LOSSES" lose_empty
    reports '[.leaks | .lost_blocks, .reachable_blocks]' '[1,1]'
    run -0 "$HARNESS" exec --lost -- "$REACH" long_list 100000 kept
    contains "$output" 'Nothing is lost.'
}

@test "blocks that could not be scanned are unknown, and do not pass" {
    equal "$(scanned killed)" '2 null null null'
    reports '[.leaks | .complete, .over_budget, .unknown_bytes, .groups[0].kind]' '[false,false,1024,"unknown"]'
    contains "$(<errors)" 'was not scanned: it was killed'
    contains "$(<errors)" 'No verdict'
    equal "$(scanned traced)" '2 null null null'
    contains "$(jq -r '.leaks.not_scanned[0]' report.json)" 'ptrace may not stop its threads'
}

# bats test_tags=plain
@test "a process is judged however and wherever it exits" {
    for scenario in bare_exit bare_last_exit changed_root changed_root_register; do
        equal "$scenario $(scanned $scenario)" "$scenario 1 24 0 1000"
    done
    equal "$(scanned bare_exit_of_thread)" '1 48 0 2000'
    equal "$(scanned --allocator=mimalloc bare_exit_of_thread)" '1 48 0 2000'
    run counted --lost -- "$PRELOADED/sandboxed" sandbox strict
    reports '.leaks | [.complete, .unknown_bytes]' '[true,0]'
}

# bats test_tags=plain
@test "a thread that ends inside malloc keeps its blocks" {
    for _ in {1..20}; do
        run -1 counted --lost -- "$REACH" bare_exit_amid_malloc
        reports '.leaks | [.complete, .lost_bytes]' '[true,24]'
    done
}

# bats test_tags=plain
@test "a thread that ends inside realloc leaves no verdict, and never a false leak" {
    for _ in {1..100}; do
        run counted --lost -- "$REACH" bare_exit_amid_realloc
        [ "$status" = 0 ] || break
    done
    equal "$status" 2
    contains "$output" 'one of its threads was inside realloc'
}

@test "a program that is started by bare system calls or wordexp is counted, or named" {
    run -1 counted --lost -- "$REACH" bare_start "$LOSSES" lose_plain
    reports '.leaks.lost_bytes' 24
    for option in --lost --leaks; do
        run -2 counted $option --budget-bytes=1MiB -- "$REACH" bare_start "$PRELOADED/static"
        reports '[.not_counted[].program | test("static$")]' '[true]'
    done
    run -2 counted --lost -- "$REACH" expands_words
    reports '.not_counted | length' 1
}

# bats test_tags=plain
@test "the quarantine is bounded, and does not make an allocation fail" {
    counted --lost -- "$REACH" frees_much
}

@test "a forked child's scan reads the inherited heap only if its verdict depends on it" {
    for way in 'in_variable 0 <10' 'in_inherited 0 <33' 'loses_own 24 <33' 'loses_holder 1000 >=100'; do
        read -r scenario lost percent <<<"$way"
        run -0 --separate-stderr counted --lost --error-exitcode=0 -- "$PRELOADED/heir" "$scenario"
        reports '.leaks.lost_bytes' "$lost"
        echo "$scenario read $output%"
        equal "$(jq "$output $percent" -n)" true
    done
}

@test "--lost does not pass a process that it never saw end, or never saw" {
    equal "$(scanned outlived 3>&-)" '2 null null null'
    contains "$(<errors)" 'Not scanned: 1 process that outlived the program'
    run -2 counted --lost -- sh -c "'$PRELOADED/static'; true"
    contains "$output" 'Not scanned: 1 process that ran without the shim'
    run -2 counted --leaks --budget-bytes=1MiB -- sh -c "'$PRELOADED/static'; true"
    reports '.leaks | [.lost_bytes, .complete]' '[null,false]'
}

@test "a threaded process that is not dumpable is scanned" {
    equal "$(scanned undumpable)" '1 24 0 1000'
}

# bats test_tags=plain
@test "a running program is scanned from outside, with its registers and busy threads" {
    for allocator in system jemalloc; do
        equal "$(scanned --allocator=$allocator --duration=1s serve | cut -d' ' -f1-3)" '1 24 0'
    done
}

# bats test_tags=plain
@test "a heap that cannot be told from the program's memory hides no leak" {
    equal "$(scanned --allocator="$ALLOCATORS/bare_calls.so" lose_plain)" '2 null null null'
    contains "$(<errors)" "cannot be told from the program's"
}

# bats test_tags=plain
@test "the scan interrupts no wait, and leaves no child or mask behind" {
    equal "$(counted --lost -- "$REACH" waiting && echo well)" $'undisturbed\nwell'
    counted --lost -- "$REACH" waits_through_signal
}

@test "a context can be resumed twice" {
    counted --lost -- "$REACH" resumes_twice
}

# bats test_tags=plain
@test "what a block holds is not lost while a thread resizes it" {
    for allocator in system mimalloc; do
        counted --lost --allocator=$allocator -- "$REACH" resizing
        reports '.leaks.reachable_bytes >= 4800' true
    done
}

# bats test_tags=plain
@test "everyday programs lose nothing" {
    counted --lost -- ls -l "$ROOT"
    # shellcheck disable=SC2016
    counted --lost -- bash -c 'for word in $(echo a b); do echo $word; done'
    run -1 counted --leaks -- bash -c true
}

# bats test_tags=plain
@test "a program that embeds memsys finds its own lost blocks" {
    for backend in $(four_allocators) arena; do
        run -1 "$PROGRAMS/loser" "$backend"
        equal "${lines[0]}" 'since the mark: 100 24 0'
        [[ $output == *'60 bytes in 1 block, lost, '*'#0 lose at '*'24 bytes in 1 block, lost through another'* ]]
        contains "$output" 'reachable: 1500 bytes in 4 blocks'
    done
    for late in late untold; do
        run -2 "$PROGRAMS/loser" $late
        contains "$output" "cannot be told from the program's"
    done
    run -2 "$PROGRAMS/loser" unready
    contains "$output" 'call memsys_track_start_lost before'
}
