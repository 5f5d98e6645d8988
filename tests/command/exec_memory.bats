#!/usr/bin/env bats
# Where the memory goes: the peak by stack, the commonest sites, and names for people.
# shellcheck source=tests/support/exec.bash
source "$BATS_TEST_DIRNAME/../support/exec.bash"

SHAPES=$PRELOADED/shapes
BY_SITE='[.peak.groups[] | [.site.function, .blocks, .bytes]]'

@test "the peak is exact with one thread, even when two hills are a byte a block apart" {
    counted --leaks -- "$SHAPES" two_hills 301
    reports "$BY_SITE" '[["climb_second",1000,301000],["two_hills",1,50]]'
    reports '.peak | [.bytes, .error_bytes, .groups[0].stack[0].function]' '[301050,0,"xmalloc"]'
    counted --leaks --allocator=mimalloc -- "$SHAPES" two_hills 299
    reports "$BY_SITE" '[["climb_first",1000,300000],["two_hills",1,50]]'
}

@test "the commonest sites, and which allocations were temporary" {
    counted --leaks -- "$SHAPES" two_hills 1
    reports '.allocations.groups[0] | [.site.function, .allocs, .bytes, .temporary]' \
        '["borrow",5000,80000,5000]'
    # The last block of each hill, and the one that was resized at once.
    reports '[.allocations.temporary, .allocations.allocs - .allocs - .reallocs]' '[5003,0]'
}

@test "with threads, the peak is within its stated error" {
    counted --html=page.html -- "$SHAPES" relay
    reports '.peak | [.error_bytes, .groups[0].site.function]' '[131072,"climb_second"]'
    reports '.peak | 2000000 - .groups[0].bytes | . >= 0 and . <= 131072' true
    reports .leaks null
}

@test "the peak is that of the largest process, and allocations are of all" {
    counted --html=page.html -- "$SHAPES" family
    reports "$BY_SITE" '[["climb_second",1000,500000]]'
    reports '[.peak.pid == .processes[1].pid, [.allocations.groups[].allocs]]' '[true,[2000,1000]]'
}

@test "samples give estimates, and no count of temporaries" {
    counted --profile=p --sample-bytes=1000 -- "$SHAPES" two_hills 900
    reports '.peak | [.estimated, .error_bytes, .groups[0].site.function]' '[true,null,"climb_second"]'
    reports '.peak.groups[0] | .bytes / 900000, .blocks / 1000 | . > 0.85 and . < 1.15' $'true\ntrue'
    reports .allocations.temporary null
}

@test "a forked worker's aligned blocks are counted exactly, and sampled at their site" {
    for allocator in $(four_allocators); do
        counted "--allocator=$allocator" --profile=p --sample-bytes=1000 -- "$SHAPES" pools
        reports '.processes[1] | [.allocs, .frees, .failed, .inherited_frees, .bytes_requested, .sizes[].up_to]' \
            '[1000,500,1,1,1000000,1024]'
        reports '.allocations.groups[0] | [.stack[0].function, (.allocs - 1000 | fabs < 150)]' '["pools",true]'
    done
}

@test "tables name the program's own frame, briefly, and JSON keeps the full names" {
    run -1 "$HARNESS" exec --leaks --top=0 --profile=p --sample-bytes=64KiB -- "$PRELOADED/containers"
    [[ $output == *"Sampled allocations"*"  load_rows<>("*"containers.cpp:"*"most often"* ]]
    [[ $output == *"most often"*"100.0%  format_lines() at containers.cpp:"*"Live at the peak"* ]]
    [[ $output == *"That is exact"*"12,001  load_rows<>("*"containers.cpp:"* ]]
    lacks "$output" char_traits
    run -1 counted --leaks -- "$PRELOADED/containers"
    reports '.peak.groups[0].site.function | test("load_rows<std::.*char_traits")' true
}

@test "the page starts with what is lost, however much more is kept" {
    counted_until '.allocs > 1100 and (.timeline | length > 1)' --lost --html=page.html -- "$SHAPES" forget_on_term
    [[ $(<page.html) == *'"bad">75.2 KiB lost<'*'<h3>Lost'*'75.2 KiB, 100.0%: lose"'*'77000 bytes in'*'still reachable'*'id="timeline"'* ]]
    counted --lost --html=page.html -- "$SHAPES" two_hills 1
    contains "$(<page.html)" '"good">Nothing lost<'
    counted --html=page.html -- "$SHAPES" two_hills 1
    contains "$(<page.html)" '>Not judged<'
}

@test "the page keeps names as text" {
    cp "$SHAPES" '<img src=x>'
    strip '<img src=x>'
    run -1 counted --leaks --html=page.html -- './<img src=x>' family
    contains "$(cat page.html)" '>&lt;img src=x&gt;+0x'
    contains "$(cat page.html)" '/&lt;img src=x&gt;+0x'
    lacks "$(cat page.html)" '<img'
    run -2 "$HARNESS" exec --html=same --json=same -- true
}
