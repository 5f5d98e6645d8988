#!/usr/bin/env bats
# compare and report on exec's JSON.
load ../support/exec

RELEASED=$ROOT/tests/data/exec1.json

# version NAME [COMPILER FLAG]...: a build of the legacy program, and its report as NAME.json.
version() {
    cc -g "${@:2}" "$ROOT/tests/preload/legacy.c" -o "$1"
    "$HARNESS" exec "${HOW:---lost}" --error-exitcode=0 "--json=$1.json" -- "./$1" 2>/dev/null || [ $? = 3 ]
}

setup_file() {
    cd "$BATS_FILE_TMPDIR" && version base
}

setup() {
    cd "$BATS_TEST_TMPDIR" && cp "$BATS_FILE_TMPDIR"/base* .
}

# judged STATUS BASE NEW [OPTION]...: the verdicts go to report.json.
judged() {
    run "-$1" "$HARNESS" compare "$2.json" "$3.json" --json=report.json "${@:4}"
}

# edited STATUS JQ_FILTER [OPTION]...: base against itself after the filter.
edited() {
    jq "$2" base.json >edited.json
    judged "$1" base edited "${@:3}"
}

@test "an old leak passes in a build with another name, other lines and small changes" {
    version moved -DMOVED -DCALLS=1050 -DLEAKS=21
    judged 0 base moved --strict
    equal "${lines[-1]}" 'Passed: judged 5 of 5 checks (0 worse, 5 same).'
    judged 1 base moved --threshold=1
    reports '.checks | [.lost.verdict, .allocs.verdict, .peak.verdict]' '["worse","worse","same"]'
}

@test "a new lost stack fails at any threshold, and every output names it" {
    version new -DMOVED -DNEW_LEAK
    judged 1 base new --threshold=10000 --markdown=c.md --html=c.html --junit=c.xml
    reports '.checks.lost | [.base, .new, (.stacks[] | .change, .fails, .new, .site.function)]' \
        '[2000,2008,"new",true,8,"new_leak"]'
    contains "$(cat report.json)" '"base": 2000,'
    for text in "$output" "$(cat c.md)" "$(cat c.html)" "$(xmllint --xpath 'string(//testcase[failure])' c.xml)"; do
        contains "$text" 'New: 8 bytes in 1 block'
        contains "$text" 'new_leak at'
        lacks "$text" old_leak
    done
    judged 0 new base
    reports '.checks.lost | [.verdict, .stacks[].change]' '["better","gone"]'
}

@test "a leak cannot hide beside an old one, as a kept block, or by growing" {
    for move in -DMOVED -DUNMOVED; do
        version second -DSECOND $move
        judged 1 base second
        reports '[.checks.lost.stacks[] | .change, .stack]' \
            "$(jq -c '["new", (.leaks.groups[] | select(.bytes == 1) | .stack)]' second.json)"
    done
    version dropped -DDROPPED
    judged 1 base dropped
    reports '[.checks.lost.stacks[] | .change, .new, .site.function]' '["new",500,"fill_cache"]'
    version more -DLEAKS=40
    judged 1 base more
    contains "$output" 'More: 4,000 bytes in 40 blocks; BASE had 2,000 bytes in 20 blocks'
}

@test "a call that moves to the line of a mended one is no new leak" {
    # shellcheck disable=SC2016 # for jq
    jq '.leaks.groups[0] as $old | .leaks.groups += [$old | .bytes = 90000 | .stack[0].line += 1]' base.json >two.json
    jq '.leaks.groups[0].bytes = 90000' base.json >one.json
    judged 0 two one
    judged 1 one two
}

@test "where lines have moved, a new leak cannot take the place of an old one" {
    for other in -DSIZE=96 -DLEAKS=3 '-DLEAKS=0 -DSECOND'; do
        # shellcheck disable=SC2086 # several flags
        version swapped -DMOVED $other
        judged 2 base swapped
        [[ ${lines[-1]} == *'old_leak at legacy.c:'*'may be a new leak'* ]]
    done
    # Beside a large leak that stays, a small one is mended and another is added.
    version two -DSECOND
    jq '.leaks.groups[].stack[0].line += 5' two.json >moved.json
    judged 0 two moved
    jq '(.leaks.groups[] | select(.bytes == 1) | .bytes) = 7' moved.json >swapped.json
    judged 2 two swapped
    version mended -DMOVED
    judged 0 two mended
}

@test "stripped builds are matched by depth, and say so" {
    version old -s
    version moved -s -DNEW_LEAK
    judged 0 moved old
    contains "$output" 'have no names and have moved'
    version swapped -s -DDROPPED -DLEAKS=0
    judged 2 old swapped
    contains "$output" 'build both sides with symbols'
    version new -s -DSECOND
    judged 1 old new
    judged 0 old old
    reports .notes '[]'
}

@test "allocs, bytes and the peak fail beyond the threshold, each with its stack" {
    version busy -DCALLS=1200
    judged 1 base busy
    reports '.checks | map_values(.verdict) | [.allocs, .bytes, .peak]' '["worse","same","same"]'
    reports '.checks.allocs | [.base, .new, (.stacks[] | .base, .new, .site.function)]' '[1022,1222,1000,1200,"churn"]'
    version large -DBUFFER=150000
    judged 1 base large
    reports '[.checks | .bytes, .peak | .verdict, .new - .base, .stacks[].site.function]' \
        '["worse",50000,"use_buffer","worse",50000,"use_buffer"]'
    [[ $output =~ more\ +97.7\ KiB\ +146\ KiB\ +use_buffer\ at\ legacy.c:[0-9]+\ \<\ main ]]
    [[ $output =~ worse\ +peak\ +\+[0-9.]+%\ +100\ KiB\ to\ 149\ KiB ]]
    judged 0 base large --threshold=50
    jq '.peak.groups |= .[1:] | .peak.groups[0].bytes += 1' base.json >short.json
    judged 1 short large
    reports '[.checks.peak.stacks[] | .change, .base]' '["more",null]'
    edited 1 '.failed = 1'
}

@test "a peak that its error could explain passes only if it is bounded" {
    edited 0 '.peak.error_bytes = 20000'
    reports .checks.peak.verdict '"bounded"'
    edited 2 '.peak.error_bytes = 20000' --strict
    edited 2 '.peak.error_bytes = 65536'
    jq '.peak.bytes += 20000' edited.json >near.json
    judged 2 edited near
    reports .checks.peak.verdict '"inconclusive"'
    contains "${lines[-1]}" '--peak is exact'
    jq '.peak.bytes += 200000' edited.json >far.json
    judged 1 edited far
}

@test "a program that fails, or grows, is worse" {
    version fails -DFAILS
    judged 1 base fails
    reports '.checks | [.health.reason, .allocs.verdict]' '["exit status 3; BASE: exit status 0","not_comparable"]'
    judged 0 fails fails
    judged 2 fails base
    edited 1 '.signal = 11'
    judged 1 edited edited
    edited 2 '.signal = 15 | .ended_by_duration = true | .allocs *= 2'
    jq '.allocs *= 2' edited.json >longer.json
    judged 0 edited longer
    edited 1 '.live_blocks = -1'
    edited 1 '.growth = {verdict: "growing", groups: []}'
}

@test "what was not measured or not scanned never passes as the same" {
    HOW=--peak version counts
    judged 1 base counts
    reports .checks.lost.verdict '"missing"'
    judged 0 base counts --allow-missing
    judged 2 counts base --allow-missing
    contains "$output" 'run BASE again with --lost'
    judged 0 counts counts
    contains "${lines[-1]}" 'not measured: lost'
    judged 2 counts counts --strict
    HOW=--peak version more -DLEAKS=40
    judged 1 counts more
    reports '.checks.not_freed | [.verdict, .base, .new]' '["worse",21,41]'
    edited 2 '.leaks.groups[].kind = "unknown" | .leaks.blocks = 0 | .leaks.not_scanned = ["it was killed"]'
    contains "$output" 'in NEW, it was killed'
    for filter in '.leaks.complete = false' '.leaks.groups = []' '.running = true' '.allocs = 0' \
        '.not_counted = [{}]' '.processes[0].end = "running"'; do
        edited 2 "$filter"
        contains "${lines[-1]}" 'Not judged'
    done
}

@test "a report that was not judged itself, or whose child crashed, does not pass" {
    edited 2 '.problems = [{kind: "unknown end", pid: 7, program: "cc", message: "vanished"}]'
    contains "${lines[-1]}" 'NEW report: processes: cc (pid 7) vanished'
    run -2 "$HARNESS" compare edited.json base.json --json=out.json --junit=out.xml
    is_not_judged 'BASE report'
    edited 1 '.problems = [{kind: "crash", pid: 7, program: "cc", message: "crashed"}]'
    reports .checks.health.reason '"processes: cc (pid 7) crashed"'
    edited 2 '.not_counted = [{}]'
    judged 2 edited edited
    edited 2 '.growth = {verdict: "too short", groups: []}'
}

@test "a crashed child or a bad free is worse, whatever the exit status and the options of exec" {
    crash='.problems = [{kind: "crash", pid: 7, program: "cc", message: "crashed"}]'
    misuse='.misuse = [{kind: "double free", count: 1, stack: [], allocated: [], freed: []}]'
    version fails -DFAILS
    HOW=--peak version counts
    for side in fails counts; do
        for fault in "$crash" "$misuse"; do
            jq "$fault" $side.json >faulty.json
            judged 1 $side faulty
            reports .checks.health.verdict '"worse"'
        done
    done
}

@test "a file of the first release opens, and its unfreed stacks are compared" {
    cp "$RELEASED" released.json
    run -1 "$HARNESS" report released.json
    contains "$output" '2000 bytes in 20 blocks:'
    contains "$output" 'Not freed: 2500 bytes in 21 blocks.'
    contains "$output" '#0 old_leak at /src/legacy.c:23'
    judged 0 released released
    jq '.leaks.groups[1].stack[0].function = "other"' released.json >other.json
    judged 1 released other
    reports '[.checks.not_freed.stacks[] | .change, .site.function]' '["new","other","gone","fill_cache"]'
    judged 2 released base --allow-missing
    version new -DNEW_LEAK
    judged 1 released new --allow-missing
    reports '[.checks.lost.stacks[].site.function]' '["new_leak"]'
}

@test "report gives the stacks and the exit status, and keeps names as text" {
    run -1 "$HARNESS" report - <base.json
    contains "$output" '2000 bytes in 20 blocks, lost,'
    [[ $output =~ 97.7\ KiB\ +97.6%\ +1\ +use_buffer ]]
    jq '.leaks.groups[0].stack[0].function = "x</pre><img src=x>\u001b[2J"' base.json >odd.json
    run -1 "$HARNESS" report odd.json --html=r.html --markdown=r.md
    # Six graphs, and one for each part of RSS that has stacks.
    equal "$(grep -c 'class="flame"' r.html)" $((6 + $(grep -c 'call stacks of the part' r.html)))
    lacks "$(cat r.html)" '<img'
    lacks "$(cat r.html r.md)" $'\e'
    version clean -DLEAKS=0
    run -0 "$HARNESS" report clean.json
    equal "${lines[-1]}" 'Passed: nothing is lost, in 1 process.'
    jq '.leaks.complete = false' clean.json >partial.json
    run -2 "$HARNESS" report partial.json
}

@test "a file that an editor saved again gives the same report" {
    run -1 "$HARNESS" report base.json
    expected=$output
    jq -cS . base.json >sorted.json
    { printf '\xef\xbb\xbf\r\n' && sed 's/$/\r/' base.json; } >marked.json
    for file in sorted.json marked.json; do
        run -1 "$HARNESS" report $file
        equal "$output" "$expected"
    done
    iconv -t UTF-16 base.json >wide.json
    run -2 "$HARNESS" report wide.json
    contains "$output" 'not UTF-8'
    printf '{"command": ["caf\xe9"]}' >western.json
    run -2 "$HARNESS" report western.json
    contains "$output" 'not UTF-8'
}

@test "bad input is refused with its place and a remedy" {
    refused() {
        run -2 "$HARNESS" "${@:2}"
        contains "$output" "$1"
    }
    spoilt() {
        jq "$2" base.json >bad.json
        refused "$1" compare base.json bad.json
    }
    spoilt 'bad.json: leaks.groups[0].bytes must be a number' '.leaks.groups[0].bytes = "many"'
    spoilt 'leaks.groups[1].kind must be one of' '.leaks.groups[1].kind = "mislaid"'
    spoilt 'allocs must be a number' 'del(.allocs)'
    spoilt 'use a newer memsys' '.format = 2'
    # shellcheck disable=SC2016 # the message has backticks
    spoilt 'is not what `exec --json` writes' '{cells: []}'
    spoilt 'leaks.groups[0].stack[1].line must be a number' '.leaks.groups[0].stack[1].line = -1'
    spoilt 'leaks.groups[0].stack must be a list' 'del(.leaks.groups[0].stack)'
    spoilt 'exit_status must be' '.exit_status = null'
    cat base.json base.json >twice.json
    refused 'more follows the end' report twice.json
    sed 's/"frees"/"allocs"/' base.json >twice.json
    refused '"allocs" is there twice' report twice.json
    head -c 2000 base.json >cut.json
    refused 'cut.json, line' report cut.json
    csv=$ROOT/tests/data/format1.csv
    refused 'base.json is a report of exec, and' compare "$csv" base.json
    refused 'by itself' report "$csv" base.json
    refused 'has no labels' compare --between=a,b base.json
    refused 'measures no time' compare base.json base.json --max-overhead=5
    refused 'are for CSV results' report base.json --svg=c.svg
    refused 'is an input' compare base.json base.json --json=base.json
    cmp base.json "$BATS_FILE_TMPDIR/base.json"
}

# bats test_tags=plain
@test "a file beyond the limits, or beyond the memory, is refused" {
    { echo '{"not_counted": [' && yes '{},' | head -3000000 && echo '{}]}'; } >many.json
    run -2 prlimit --as=50000000 "$HARNESS" report many.json
    contains "$output" 'out of memory'
    printf '[%.0s' {1..100} >deep.json
    run -2 "$HARNESS" report deep.json
    contains "$output" 'nested too deeply'
    { printf '{"' && head -c 17M /dev/zero; } >long.json
    run -2 "$HARNESS" report long.json
    contains "$output" 'longer than 16 MiB'
}
