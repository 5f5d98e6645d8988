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

@test "sites that tie are listed by their bytes, and then by their lines" {
    cat >ties.c <<'END'
#include <stdlib.h>
void *volatile kept;
void first(void) { kept = malloc(8); }
void second(void) { kept = malloc(8); }
void large(void) { kept = malloc(80); }
int main(void) { second(); first(); large(); }
END
    cc -g ties.c -o ties
    run -1 counted --leaks --peak -- ./ties
    reports '[.allocations, .peak | [.sites[].site.function]] | unique' '[["large","first","second"]]'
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
    reports '[.live.bottom_up[1] | .name, .value]' '["branch",32768]'
    reports '.allocations | .by_bytes.graph[0].value == .bytes' true
    run -2 "$HARNESS" report report.json --html=saved.html
    cmp live.html saved.html
    lacks "$(<saved.html)" 'that the file lists'
    run -2 "$HARNESS" report report.json
    contains "$output" "$(sed -n '/^count/,/^Live now/p' live.txt)"

    # A file of an earlier release has neither sites nor graphs.
    jq 'del(.. | .sites?, .graph?, .bottom_up?, .by_bytes?, .by_temporary?)' report.json >earlier.json
    run -2 "$HARNESS" report earlier.json --html=earlier.html
    contains "$(<earlier.html)" 'with 9.7% of the bytes'
    contains "$(<earlier.html)" '1,848</td><td class="faint">stacks that the file does not list'
}

# in_section NAME: the flame graph's boxes and the bottom-up lines of that section of page.html.
in_section() {
    sed -n "/<section id=\"$1\"/,/<\/section>/p" page.html |
        grep -oP 'title="\K[^"]*(?=">)|<span>.*?%</span>[^<]*' | sed -E 's/<\/span>/ /g; s/<span>/^/; s/<span>//'
}

@test "the page weighs the stacks by calls, by bytes and by temporary calls, both ways" {
    cat >weights.c <<'END'
#include <stdlib.h>
void *volatile kept;
void *xmalloc(size_t size) { return kept = malloc(size); }
void take(int count, size_t size) { while (count--) xmalloc(size); }
void often(void) { take(600, 8); }
void large(void) { take(100, 10240); }
void brief(void) { for (int i = 0; i < 300; i++) free(xmalloc(8)); }
int main(void) { often(); large(); brief(); }
END
    cc -g weights.c -o weights
    counted --html=live.html -- ./weights
    "$HARNESS" report report.json --html=page.html
    contains "$(in_section allocations)" '600 calls, 60.0%: often'
    equal "$(in_section allocations | grep '^^' | cut -d' ' -f1,4 | paste -sd' ')" \
        '^700 take ^600 often ^600 main ^100 large ^100 main ^300 brief ^300 main'
    contains "$(in_section allocated)" 'MiB, 99.3%: large'
    equal "$(in_section temporary | cut -d' ' -f1,4 | paste -sd' ')" \
        '300 all 300 main 300 brief 300 xmalloc ^300 brief ^300 main'
}
