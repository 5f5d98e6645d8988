#!/usr/bin/env bats
# The parts of RSS under `exec`, and which of them grows.
# shellcheck source=tests/support/exec.bash
source "$BATS_TEST_DIRNAME/../support/exec.bash"

RESIDENT=$PRELOADED/resident
GROWING=$PRELOADED/growing
ADDS_UP='.resident | (.parts | add) / .bytes | . > 0.98 and . < 1.02'
# In whole MiB, of the sites that have one.
SITES='[.resident.sites[] | select(.bytes > 900000) | "\(.part) \(.site.function) \(.bytes / 1048576 | round)"] | sort'
NOT_OF_THE_HEAP='"mapped enlarge 5","mapped fill_gap 2","mapped reserve 12","mapped take_break 3"'
SHARED_AND_STACKS='"shared attach 2","shared share 7","stacks start_helper 1"'
EVERY_SITE="[\"live keep 1\",\"live keep 16\",$NOT_OF_THE_HEAP,\"pinned pin 8\",$SHARED_AND_STACKS]"

# grows WAY PART FUNCTION [OPTION]...
grows() {
    counted_until ".growth | .verdict == \"growing\" and .part == \"$2\" and .groups[0].site.function == \"$3\"" \
        --watch=20ms "${@:4}" -- "$GROWING" serve "$1"
    equal "$status" 1
    reports '.growth.groups[0].part' "\"$2\""
    reports '.growth.groups | map(.bytes_per_hour) | . == (sort | reverse)' true
    contains "$output" "Growing: $2 ("
}

@test "each part has its bytes and its site at the end, live and saved, and they add up" {
    run -0 counted --html=page.html -- "$RESIDENT" every_part
    reports "$ADDS_UP" true
    reports "$SITES" "$EVERY_SITE"
    reports '.resident.parts | keys_unsorted' '["live","pinned","retained","mapped","stacks","shared","files","memsys","other"]'
    reports '.resident.parts | [(.retained / 1048576 | round), .other < 500000, .memsys > 500000]' '[6,true,true]'
    reports '.resident.groups[0] | [.part, .stack[0].function, .stack[1].function]' '["live","keep","every_part"]'
    grep -q 'in start_helper at resident.c' page.html
    equal "$(grep -c 'The largest call stacks of the part' page.html)" 4
    run -0 "$HARNESS" report report.json
    [[ $output == *"The parts add up to"*"mapped  "*"in reserve at resident.c:"*"live  "*"pinned  "*"in pin at"* ]]
    lacks "$output" differ
}

@test "parts that do not add up are said to, and a part that does not exist is refused" {
    counted --html=page.html -- "$RESIDENT" arenas
    jq '.resident.bytes = (.resident.parts | add) + 8388608' report.json >short.json
    run -0 "$HARNESS" report short.json
    contains "$output" 'differ by 8.00 MiB'
    jq '.resident.sites[0].part = "attic"' report.json >odd.json
    run -2 "$HARNESS" report odd.json
    contains "$output" 'one of live, pinned'
}

# bats test_tags=plain
@test "the report is of the program's end, and not of its wrapper's" {
    # shellcheck disable=SC2016
    counted --html=page.html -- sh -c '"$0" every_part; sleep 0.3; true' "$RESIDENT"
    reports '.resident.parts.mapped / 1048576 | round' 22
    # Processes that are seen after that end, and have none of their own, do not undo it.
    # shellcheck disable=SC2016
    counted --html=page.html -- sh -c '"$0" every_part
        "$0" every_part one & first=$!
        "$0" every_part other & second=$!
        until [ -e one ] && [ -e other ]; do sleep 0.1; done
        sleep 1; kill $first $second; sleep 2' "$RESIDENT"
    reports '.resident.bytes > 40 * 1048576' true
}

# bats test_tags=plain
@test "what an allocator maps is not the program's, even where it has no live block" {
    for allocator in $(four_allocators); do
        counted --html=page.html "--allocator=$allocator" -- "$RESIDENT" arenas
        reports "$ADDS_UP" true
        reports '.resident.parts | [.mapped, .other < 500000]' '[0,true]'
        [ "$allocator" != system ] || reports '.resident.parts.retained > 10e6' true
    done
}

@test "freed blocks in quarantine are not blamed on the allocator" {
    run counted --html=page.html --lost -- "$RESIDENT" arenas
    reports "$ADDS_UP" true
    reports '.resident.parts | [.memsys > 10e6, .pinned + .retained + .other < 3e6]' '[true,true]'
}

@test "pages that were only read are not resident, even beside those that a fork shares" {
    counted --html=page.html -- "$RESIDENT" forked
    reports "$ADDS_UP" true
    reports "$SITES" '["mapped reserve 12"]'
}

@test "the parts add up though children come and go while the pages are read" {
    "$HARNESS" exec --watch=1m --duration=1m -- "$RESIDENT" forking ready 2>log 3>&- &
    started=$!
    eventually test -e ready
    for _ in {1..20}; do
        "$HARNESS" snapshot --json=report.json "$started"
        reports "$ADDS_UP" true
        reports "$SITES" '["mapped reserve 12"]'
    done
}

@test "memory that no hook saw mapped is not blamed on the allocator" {
    counted --html=page.html -- "$RESIDENT" unseen
    reports '.resident.parts | [(.other / 1048576 | floor), .retained < 500000]' '[9,true]'
}

@test "samples give the heap as one part, and every mapping's site" {
    counted --profile=heap.pb.gz -- "$RESIDENT" every_part
    reports "$ADDS_UP" true
    reports "$SITES" "[$NOT_OF_THE_HEAP,$SHARED_AND_STACKS]"
    reports '.resident.parts | [.live, .pinned, .retained, (.heap / 1048576 | round)]' '[null,null,null,31]'
}

@test "a snapshot splits a running program, and a daemon has what it inherited" {
    "$HARNESS" exec --watch=50ms --duration=1m -- "$RESIDENT" daemonized ready 2>log 3>&- &
    started=$!
    eventually test -e ready
    "$HARNESS" snapshot --json=report.json "$started"
    reports "$ADDS_UP" true
    reports "$SITES" '["live keep 1","live keep 16","mapped reserve 12"]'
    reports '[.timeline[] | select(.parts)] | length > 1' true
}

# bats test_tags=plain
@test "mappings that come and go take no room" {
    counted --html=page.html -- "$RESIDENT" churn_mappings
    reports "$SITES" '["shared share 1"]'
    reports '.resident.parts.memsys < 1200000' true
}

@test "a leak of mappings leads the status line, the verdict and the advice, before a smaller one of blocks" {
    grows mapped mapped map_buffer
    reports '.growth | [.cause, [.groups[].site.function]]' '["program",["map_buffer","lose_note"]]'
    contains "$output" 'Unmap it'
    lacks "$output" --allocator
    "$HARNESS" exec --watch=20ms --duration=1m --json=report.json -- "$GROWING" serve mapped 2>log 3>&- &
    started=$!
    eventually grep -q ': mapped growing by .* an hour in map_buffer at growing.c:' log
}

# bats test_tags=plain
@test "shared memory, stacks, mapped files and a block that is being filled grow at their lines" {
    grows shared shared share
    grows stacks stacks start
    grows files files map_file
    grows filled live fill_buffer
    grows mapped mapped map_buffer --profile=heap.pb.gz
}

# bats test_tags=plain
@test "fragmentation is charged to the blocks that pin it, and live bytes that are flat do not grow" {
    grows pinned pinned renew
    reports '.growth | [.cause, .bytes_per_hour, [.groups[].part]]' '["allocator",null,["pinned"]]'
}

# bats test_tags=plain
@test "the headers of tiny blocks that leak are not taken for fragmentation" {
    grows tiny live lose_note
    reports .growth.cause '"program"'
}

# bats test_tags=plain
@test "blocks that only pass from one stack to another are steady" {
    counted_until '.growth.verdict == "steady"' --watch=20ms -- "$GROWING" serve moves
    reports '[.growth.part, .growth.groups, .outcome.result]' '[null,[],"passed"]'
}

# bats test_tags=plain
@test "workers that are killed do not hide their leak of mappings" {
    for life in 1.5 4.5 13; do
        run counted --watch=200ms "--duration=$(jq -n "4 * $life")s" -- "$GROWING" serve mapped $life
        [ "$(jq -r .growth.part report.json)" != mapped ] || break
    done
    reports '.growth | [.part, .groups[0].site.function, .workers > 0]' '["mapped","map_buffer",true]'
}

# bats test_tags=plain
@test "pages that a child copies are growth, though its RSS is level" {
    counted_until '.growth | .verdict == "growing" and (.detail | test("becomes a copy"))' --watch=50ms -- "$GROWING" copies
    equal "$status" 1
    reports '.growth.rss_bytes_per_hour / 3600 / 4096e3 | . > 0.6 and . < 1.5' true
}

# bats test_tags=plain
@test "children that pile up are named, and what they inherit is not blamed" {
    counted_until '.growth.detail | test("number of processes grows")' --watch=50ms -- "$GROWING" offspring
    equal "$status" 1
    reports .growth.part '"live"'
    lacks "$output" Unmap
}

# bats test_tags=plain
@test "exec and snapshot agree on static data, unlinked files and shared memory" {
    parts='.resident.parts | [.files, .shared, .mapped // .anonymous] | map(. / 4194304 | floor)'
    expected='[6,1,3]'
    [ "$(stat -f -c %T .)" != tmpfs ] || expected='[4,3,3]'
    counted --html=page.html -- "$RESIDENT" file_backed
    reports "$parts" "$expected"
    "$RESIDENT" file_backed ready 3>&- &
    started=$!
    eventually test -e ready
    "$HARNESS" snapshot --json=report.json "$started"
    reports "$parts" "$expected"
}
