# shellcheck shell=bash
# What the tests of the scan share.
# shellcheck source=tests/support/exec.bash
source "$BATS_TEST_DIRNAME/../support/exec.bash"

REACH=$PRELOADED/reach
ROOTS=$PRELOADED/roots
LOSSES=$PRELOADED/losses
KINDS='[.leaks | .lost_bytes, .indirect_bytes, .reachable_bytes]'
export REACH ROOTS LOSSES KINDS

# Each line is a scenario, with the bytes that it loses, loses through those, and keeps.
scenarios() {
    printf '%s 24 0 1000\n' root_{data,bss,library,stack,register,tls,library_tls,interior,chain} \
        root_{thread_stack,thread_register,thread_vector,thread_tls,environment,fiber,slack} \
        root_{mapping,raw_mapping,shared_mapping,read_only,break,result,inherited,after_main} \
        root_{past_end,tagged,absent_page,absent_in_large,odd_break,fiber_in_frame} \
        root_{mapping,stack,library}_after_malloc
    printf '%s 24 0 1512\n' root_key root_thread_key
    printf '%s 24 0 0\n' lose_{plain,self,in_unmapped,in_dead_frame,in_thread_frame,in_child} \
        lose_{under_errx,with_inherited}
    printf '%s\n' 'lose_many 24000 0 0' 'lose_list 24 2376 0' 'lose_tree 24 336 0' \
        'lose_cycle 24 1000 0' 'lose_large 41943040 24 0' 'lose_aligned 1052672 0 0' \
        'lose_in_freed 192 0 0' 'lose_in_dangling 480 0 0' 'lose_in_arena 672 0 0' \
        'lose_in_flushed_cache 480 0 0' 'lose_in_reused 24 0 200' \
        'lose_in_shrunk 24 0 192' 'lose_in_dead_thread 96 0 0' 'lose_before_free_chunk 10000 0 0' \
        'lose_before_neighbour 320 0 320' 'lose_at_reused_address 1048624 0 0' \
        'lose_in_slack 24 0 56' 'lose_in_regrown 24 0 56' 'lose_beyond_break 240 0 0' \
        'lose_around_fiber 48 0 0'
}

# Far from small numbers, which Valgrind would take for pointers into a large block.
by_valgrind() {
    WIPE=1 valgrind --fair-sched=yes --aspace-minaddr=0x200000000 --read-inline-info=no "$@" 2>&1 |
        tr -d , | awk '/definitely lost:/ { lost += $4 } /indirectly lost:/ { indirect += $4 }
            END { print lost + 0, indirect + 0 }'
}

program_of() {
    case $1 in
    root_*) echo "$ROOTS" ;;
    lose_*) echo "$LOSSES" ;;
    *) echo "$REACH" ;;
    esac
}

# scanned [OPTION]... SCENARIO: prints the exit status, and the bytes of each kind.
scanned() {
    local status=0
    counted --lost "${@:1:$#-1}" -- "$(program_of "${!#}")" "${!#}" "${REACH}_library.so" \
        >/dev/null 2>errors </dev/null || status=$?
    echo "$status $(jq -r "$KINDS"' | map(tostring) | join(" ")' report.json)"
}

# every_scenario_on ALLOCATOR
every_scenario_on() {
    while read -r scenario expected; do
        equal "$scenario $(scanned --allocator="$1" "$scenario")" "$scenario 1 $expected" || return
    done < <(scenarios)
}
