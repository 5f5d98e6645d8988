#!/usr/bin/env bats
# Dumps, on request and at exit, and the library's other environment variables.
# shellcheck disable=SC2154 # bats sets $stderr

load ../support/command

@test "MEMSYS_DUMP=stderr turns stats on, and sees the frees of destructors" {
    run -0 --separate-stderr env MEMSYS_DUMP=stderr "$PROGRAMS/dumper" allocate
    equal "$output" ""
    local text
    text=$(tr -s ' ' <<<"$stderr")
    contains "$text" "memsys.bytes_allocated 100"
    contains "$text" "memsys.frees 1"
    contains "$text" "memsys.peak_error_per_thread 65536"
    contains "$text" "memsys.sizes.up_to_128 1"
}

@test "a JSON dump holds tags and counters under their own names" {
    "$PROGRAMS/dumper" on names allocate dump >dump.json
    equal "$(jq -c '[.format, .stats_on, (.counters | .hits, .["tag.say \"a\\b\".bytes_freed"],
        .["memsys.allocs_larger"], .["memsys.live_blocks"])]' dump.json)" '[1,true,7,5000,1,1]'
}

@test "with stats off it holds what was counted, and no zero for what was not" {
    "$PROGRAMS/dumper" on allocate off names dump >dump.json
    equal "$(jq -c '[.stats_on, (.counters | .hits, .["memsys.allocs"], .["memsys.frees"])]' \
        dump.json)" '[false,7,1,null]'
}

@test "an OpenMetrics dump has a family for each figure, with names as labels" {
    mkdir dumps
    MEMSYS_DUMP=dumps MEMSYS_DUMP_FORMAT=openmetrics "$PROGRAMS/dumper" names allocate
    local text
    text=$(cat dumps/memsys-*.prom)
    for line in 'memsys_allocs_total 2' 'memsys_tag_peak_live_bytes{tag="say \"a\\b\""} 5000' \
        'memsys_named_value{name="hits"} 7' 'memsys_named_calls_total{name="parsing"} 1' \
        'memsys_alloc_size_bytes_bucket{le="4096.0"} 1' 'memsys_alloc_size_bytes_bucket{le="+Inf"} 2'; do
        contains "$text" $'\n'"$line"$'\n'
    done
    equal "${text##*$'\n'}" '# EOF'
    for field in $("$PROGRAMS/dumper" on names dump | jq -r '.counters | keys[] |
        select(test("^(memsys|tag)[.]") and (test("up_to|larger") | not)) | sub("[.](.*[.])?"; "_")'); do
        contains "$text" "$field"
    done
}

@test "nothing is written when nothing was counted" {
    mkdir dumps
    MEMSYS_DUMP=dumps "$PROGRAMS/dumper" on
    MEMSYS_DUMP=dumps MEMSYS_STATS=0 "$PROGRAMS/dumper" allocate
    equal "$(ls dumps)" ""
    run -1 --separate-stderr "$PROGRAMS/dumper" allocate dump
    equal "$output" ""
    contains "$stderr" "stats are off"
}

@test "each process has a file of its own, in the folder as it was named at the start" {
    mkdir dumps
    MEMSYS_DUMP=dumps MEMSYS_DUMP_FORMAT=json "$PROGRAMS/dumper" allocate chdir fork
    local files=(dumps/*)
    equal "${#files[@]}" 2
    for file in "${files[@]}"; do
        equal "$file" "dumps/memsys-$(jq .pid "$file").json"
    done
}

@test "a dump overwrites no file and follows no link" {
    mkdir dumps
    # shellcheck disable=SC2016 # the inner shell's process id becomes the program's
    MEMSYS_DUMP=dumps sh -c 'echo mine >dumps/memsys-$$.txt; ln -s ../target dumps/memsys-$$-1.txt
        echo $$ >pid; exec "$0" allocate' "$PROGRAMS/dumper"
    equal "$(cat "dumps/memsys-$(cat pid).txt")" mine
    [ ! -e target ]
    contains "$(cat "dumps/memsys-$(cat pid)-2.txt")" memsys.allocs
}

@test "a dump that cannot be written says why, and leaves no part of a file" {
    run -0 env MEMSYS_DUMP=absent MEMSYS_DUMP_FORMAT=xml "$PROGRAMS/dumper" allocate
    contains "$output" "absent: No such file or directory"
    contains "$output" "must be text, json or openmetrics"
    # shellcheck disable=SC2016
    run -1 sh -c '"$0" on allocate dump >/dev/full' "$PROGRAMS/dumper"
    contains "$output" "No space left"
    mkdir dumps
    # shellcheck disable=SC2016
    run -0 env MEMSYS_DUMP=dumps sh -c 'trap "" XFSZ; ulimit -f 1; exec "$0" names' "$PROGRAMS/dumper"
    contains "$output" "File too large"
    equal "$(ls dumps)" ""
}

@test "MEMSYS_DEBUG=1 stops a double free with a message" {
    ulimit -c 0
    run -134 env MEMSYS_DEBUG=1 "$PROGRAMS/dumper" allocate free
    contains "$output" "memsys: double free: free of block"
}

@test "and finds a write after free at exit" {
    ulimit -c 0
    run -134 env MEMSYS_DEBUG=1 "$PROGRAMS/dumper" write-after-free
    contains "$output" "of 8 bytes was written at offset 3"
}
