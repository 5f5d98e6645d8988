#!/usr/bin/env bats
# shellcheck disable=SC2016
# Programs that bring their own allocator: linked as a shared library, or built in.
# shellcheck source=tests/support/exec.bash
source "$BATS_TEST_DIRNAME/../support/exec.bash"

# adds_calls ALLOCATOR ALLOCS REALLOCS [OPTION]...: beyond what the program does when it is idle.
adds_calls() {
    "$PRELOADED/on_$1" all
    counted "${@:4}" -- "$PRELOADED/on_$1"
    local idle
    idle=$(jq .allocs report.json)
    counted "${@:4}" -- "$PRELOADED/on_$1" all
    reports "[.allocator, .allocs - $idle, .reallocs, .live_blocks, .warnings]" "[\"$1\",$2,$3,0,[]]"
}

@test "each allocator's own calls are counted and keep their meaning, in every mode" {
    for mode in --peak --lost "--leaks --debug" --html=page.html "--profile=heap --sample-rate=1" --record=trace; do
        # shellcheck disable=SC2086
        {
            adds_calls jemalloc 69 1 $mode
            adds_calls mimalloc 74 2 $mode
            adds_calls tcmalloc 7 1 $mode
        }
    done
    reports '[.trace.allocs == .allocs, .trace.reallocs, (.allocator_version | test("^[0-9]"))]' '[true,1,true]'
}

@test "what they lose or misuse is found, at the program's line" {
    for name in jemalloc mimalloc tcmalloc; do
        run -1 counted --lost -- "$PRELOADED/on_$name" lose
        reports '.leaks | [.lost_bytes, .reachable_bytes, ([.groups[].stack[0].function] | unique)]' '[4321,50,["lose"]]'
        run -1 counted --leaks -- "$PRELOADED/on_$name" twice
        reports '[.misuse[].kind]' '["double free"]'
        run -1 counted --debug -- "$PRELOADED/on_$name" overrun
        reports '[.misuse[].kind]' '["overrun"]'
    done
    run -1 counted --lost -- "$PRELOADED/on_jemalloc" fork
    reports '[.allocator, .leaks.lost_bytes]' '["jemalloc",4321]'
}

@test "operators are checked, and still throw" {
    run -1 counted --lost -- "$PRELOADED/on_tcmalloc" mismatch
    reports '[.misuse[].kind]' '["mismatched free"]'
    counted --lost -- "$PRELOADED/on_tcmalloc" run-out
    reports .failed 3
    counted -- "$OPERATORS" threads
    usual=$(jq -c '[.allocs, .live_blocks]' report.json)
    for library in libjemalloc.so.2 libmimalloc.so libtcmalloc_minimal.so.4; do
        counted -- env "LD_PRELOAD=$library" "$OPERATORS" threads
        reports '.processes[-1] | [.allocs, .live_blocks]' "$usual"
        contains "$library" "$(jq -r .allocator report.json)"
    done
}

@test "a block stays in the arena that its flags name" {
    counted -- "$PRELOADED/on_jemalloc" arena
    counted --lost -- "$PRELOADED/on_jemalloc" arena
    reports .leaks.reachable_bytes 3000
}

@test "blocks that are freed behind the shim's back give no figures, and the program goes on" {
    for mode in --peak --lost --debug --watch=1s; do
        run -2 counted "$mode" -- "$PRELOADED/on_mimalloc" destroy
        contains "$output" "went on"
        contains "$output" "called mi_heap_destroy"
        reports '[.allocs, .outcome.result]' '[null,"not judged"]'
        run -2 counted "$mode" -- sh -c '"$0" reset; true' "$PRELOADED/on_jemalloc"
        contains "$output" "reset or destroy an arena"
    done
}

@test "the label names what served, and its tuning" {
    MALLOC_CONF=narenas:1 run -0 counted -- "$PRELOADED/on_jemalloc"
    reports '[.allocator, .allocator_tuning]' '["jemalloc","MALLOC_CONF=narenas:1"]'
    equal "$output" ""
    run -0 counted --allocator=mimalloc -- "$PRELOADED/on_jemalloc" all
    reports .allocator '"jemalloc"'
    contains "$output" "links jemalloc, which served it in place of mimalloc"
    counted -- sh -c '"$0"; true' "$PRELOADED/on_tcmalloc"
    reports '[.allocator, .processes[-1].allocator]' '["system and tcmalloc","tcmalloc"]'
}

@test "calls of a second allocator leave no verdict" {
    run -2 counted --lost -- env LD_PRELOAD=libmimalloc.so "$PRELOADED/on_jemalloc" lose
    contains "${lines[-1]}" "allocx, which goes round malloc"
    reports '[.outcome.not_judged[].claim]' '["misuse","leaks"]'
}

@test "an allocator that is built in leaves no verdict on leaks, and its growth is mapped" {
    strip -o stripped "$PRELOADED/built_in"
    run -2 counted --lost -- sh -c ./stripped
    contains "${lines[-1]}" "has jemalloc built in"
    lacks "$output" "Nothing is lost"
    run -2 "$HARNESS" report report.json
    cc -g -DDEFINES_MALLOC -o defines "$ROOT/tests/preload/built_in.c"
    run -2 counted --lost -- ./defines
    contains "$output" "has its own allocator"
    for program in "$PRELOADED/built_in" ./defines; do
        counted_until '.growth.verdict == "growing"' --watch=20ms -- "$program" on
        reports '[.growth | .part, .groups[0].site.function]' '["mapped","map_extent"]'
        reports '[.outcome.not_judged, .processes[0].private_heap]' '[[],"has jemalloc built in"]'
    done
}
