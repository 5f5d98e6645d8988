#!/usr/bin/env bats
# A saved report of exec reads as the live one did.
# bats file_tags=plain
load ../support/exec

WORKERS=$PRELOADED/workers

# reads_alike STATUS [OPTION]... -- PROGRAM...: one run's page, findings and status against those
# that `report` makes of its JSON.
reads_alike() {
    run "-$1" --separate-stderr counted --html=live.html --junit=live.xml "${@:2}"
    # shellcheck disable=SC2154 # bats sets it
    local findings=$stderr
    run "-$1" "$HARNESS" report report.json --html=saved.html --junit=saved.xml
    cmp live.html saved.html
    cmp live.xml saved.xml
    equal "$(tr -s '\n' <<<$'\n'"$output")" "$(grep -v '^memsys .* s: ' <<<$'\n'"$findings" | tr -s '\n')"
}

# Two runs differ in their ids, and in what the kernel says of them.
comparable() {
    sed -E 's/(thread|pid) [0-9]+/\1 N/; /^Memory over time/,/RSS, over/d; /^The kernel counts/,/^The sites that/d; /^$/d'
}

@test "the text of a run is that of its JSON" {
    for options in --peak '--leaks --top=2' '--lost --peak --record=trace'; do
        # shellcheck disable=SC2086 # several options
        run "$HARNESS" exec $options -- "$PRELOADED/containers"
        live=$output expected=$status
        # shellcheck disable=SC2086
        run "-$expected" counted $options -- "$PRELOADED/containers"
        run "-$expected" "$HARNESS" report report.json
        equal "$(comparable <<<"$output")" "$(comparable <<<"$live")"
    done
}

@test "the page, the findings and the status of a run are those of its JSON" {
    reads_alike 1 --leaks -- "$PRELOADED/containers"
    reads_alike 0 --lost -- "$PRELOADED/shapes" two_hills 1
    reads_alike 2 --watch=1s --duration=300ms --profile=p --sample-bytes=1KiB -- "$PRELOADED/shapes" grow
}

@test "a snapshot reads as its JSON does, with the stacks that it does not list" {
    "$HARNESS" exec --watch=1m --duration=1m -- "$WORKERS" many_stacks >pids 2>log 3>&- &
    watcher=$!
    eventually test -s pids
    "$HARNESS" snapshot --json=report.json --html=live.html $watcher
    "$HARNESS" snapshot $watcher >live.txt
    kill "$(<pids)"
    wait
    reports '.live | [.blocks, (.groups | length), .graph[0].value, ([.sites[].blocks] | add)]' '[2048,200,32768,2048]'
    run -2 "$HARNESS" report report.json --html=saved.html
    cmp live.html saved.html
    lacks "$(<saved.html)" 'that the file lists'
    run -2 "$HARNESS" report report.json
    contains "$output" "$(sed -n '/^count/,/^Live now/p' live.txt)"

    # A file of an earlier release has neither sites nor graphs.
    jq 'del(.. | .sites?, .graph?)' report.json >earlier.json
    run -2 "$HARNESS" report earlier.json --html=earlier.html
    contains "$(<earlier.html)" 'with 9.7% of the bytes'
    contains "$(<earlier.html)" '1,848</td><td class="faint">stacks that the file does not list'
}
