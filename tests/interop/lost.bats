#!/usr/bin/env bats
# The scan against Valgrind and LeakSanitizer, and on programs that others wrote.
# shellcheck source=tests/support/reach.bash
source "$BATS_TEST_DIRNAME/../support/reach.bash"

# Far from small numbers, which Valgrind would take for pointers into a large block.
by_valgrind() {
    WIPE=1 valgrind --fair-sched=yes --aspace-minaddr=0x200000000 --read-inline-info=no "$@" 2>&1 |
        tr -d , | awk '/definitely lost:/ { lost += $4 } /indirectly lost:/ { indirect += $4 }
            END { print lost + 0, indirect + 0 }'
}

by_sanitizer() {
    WIPE=1 LSAN_OPTIONS=symbolize=0 LD_PRELOAD=$(gcc -print-file-name=liblsan.so) "$@" 2>&1 |
        awk '/^Direct leak/ { lost += $4 } /^Indirect leak/ { indirect += $4 }
            END { print lost + 0, indirect + 0 }'
}

# agrees TOOL [SCENARIO]...: on every scenario but these.
agrees() {
    while read -r scenario lost indirect _; do
        [[ " ${*:2} " != *" $scenario "* ]] || continue
        equal "$scenario $("$1" "$(program_of "$scenario")" "$scenario" "${REACH}_library.so" </dev/null)" \
            "$scenario $lost $indirect" || return
    done < <(scenarios)
}

@test "every scenario gives the same bytes on the four allocators" {
    for allocator in $(four_allocators); do
        every_scenario_on "$allocator"
    done
}

# It reads neither vector registers nor read-only pages, and calls those blocks lost.
@test "Valgrind finds the same bytes" {
    agrees by_valgrind root_thread_vector root_read_only
}

# That of gcc 12 reads neither read-only pages nor an ended thread's result, and aborts if the first
# thread has ended. It calls every block of a cycle indirect.
@test "LeakSanitizer finds the same bytes" {
    agrees by_sanitizer root_read_only root_result root_after_main lose_cycle
    equal "$(by_sanitizer "$LOSSES" lose_cycle)" '0 1024'
}

@test "everyday programs pass with no suppression, on the four allocators" {
    git init -q .
    for allocator in $(four_allocators); do
        for command in 'ls -l /' 'git status' 'bash -c true' "curl -s file://$PWD/.git/HEAD" \
            'python3 -c pass' 'sqlite3 :memory: select(1)' 'node -e 1'; do
            # shellcheck disable=SC2086
            PATH=/usr/bin:/bin run -0 counted --lost --allocator="$allocator" -- $command
            reports '[.leaks | .lost_blocks, .indirect_blocks, .complete]' '[0,0,true]'
        done
    done
}

@test "real programs that do lose blocks lose what Valgrind says" {
    run -0 "$ROOT/scripts/compare-lost.sh" '^(perl|sort|tar|ld|troff|iconv)$'
    contains "$output" '6 of 6 agree'
    [[ $output =~ '| perl | '[1-9] ]]
}

@test "ten million blocks in one list are judged, kept or lost" {
    counted --lost -- "$REACH" long_list 10000000 kept
    reports "$KINDS" '[0,0,240000000]'
    run -1 counted --lost -- "$REACH" long_list 10000000 lost scattered
    reports "$KINDS" '[24,239999976,0]'
}
