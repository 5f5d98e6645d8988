#!/usr/bin/env bats
# The parts of real programs' RSS, against the kernel's figure as another reader finds it.
# shellcheck source=tests/support/exec.bash
source "$BATS_TEST_DIRNAME/../support/exec.bash"
load ../support/servers

teardown() {
    [ -z "${watcher-}" ] || kill "$watcher"
    wait
}

watch() {
    "$HARNESS" exec --watch=1s --duration=2m "$@" 2>lines 3>&- &
    watcher=$!
}

# A runtime goes on for a moment after its work, so both are read again until RSS has stood still.
is_read_at_rest() {
    local before
    "$HARNESS" snapshot --json=report.json "$watcher"
    before=$(kernel_bytes)
    "$HARNESS" snapshot --json=report.json "$watcher"
    [ "$(kernel_bytes)" = "$before" ]
}

kernel_bytes() {
    jq '.processes[] | select(.end == "running") | .pid' report.json | sed 's|.*|/proc/&/smaps_rollup|' |
        xargs cat | awk '/^Rss:/ { sum += $2 } END { printf "%.0f", 1024 * sum }'
}

adds_up() {
    eventually is_read_at_rest
    jq -c '.resident | del(.groups, .sites)' report.json
    reports ".resident | [(.parts | add) / (.bytes, $(kernel_bytes)) | . > 0.98 and . < 1.02]" '[true,true]'
    reports '.resident | .parts.other < 0.05 * .bytes' true
}

@test "the parts of nginx add up, with every stack and with samples" {
    for way in --html=page.html --profile=heap.pb.gz; do
        prepare_nginx
        watch "$way" -- "${NGINX[@]}"
        await_url
        wrk -t1 -c8 -d1s -H 'Accept-Encoding: gzip' "$URL"
        adds_up
        reports '.resident.parts | .shared > 0 and (.live // .heap) > 500000' true
        kill "$watcher"
        wait
        watcher=
    done
}

@test "the parts of redis add up, and the keys that it has deleted leave pinned pages" {
    watch -- redis-server --port 0 --unixsocket redis.sock --save ''
    eventually redis-cli -s redis.sock ping
    redis-cli -s redis.sock eval "for i = 1, 100000 do redis.call('set', i, string.rep('x', 200)) end
        for i = 1, 100000 do if i % 10 > 0 then redis.call('del', i) end end" 0
    adds_up
    reports '.resident.parts | .pinned > 15e6 and .pinned > 3 * .live and .mapped == 0 and .stacks > 0' true
}

@test "the parts of python add up, and its objects are in what it maps" {
    watch -- /usr/bin/python3 -c 'import time
kept = [str(i) for i in range(500000)]
open("ready", "w").close()
time.sleep(120)'
    eventually test -e ready
    adds_up
    reports '.resident.groups[0] | .part == "mapped" and .bytes > 25e6' true
}

@test "the parts of node add up, with the stacks of its threads" {
    watch -- node -e 'globalThis.kept = Array.from({length: 500000}, (_, i) => ({i}));
        globalThis.buffer = Buffer.alloc(30e6, 1);
        require("fs").writeFileSync("ready", "");
        setTimeout(() => {}, 120000)'
    eventually test -e ready
    adds_up
    reports '.resident.parts | .mapped > 15e6 and .live > 30e6' true
    reports '[.resident.groups[] | select(.part == "stacks")] | length > 1' true
}

@test "the cost of a split can be measured" {
    run -0 "$ROOT/scripts/measure-split.sh" 20000 416 1
    [[ $output =~ "takes "[0-9.]+"% of a CPU".*"a snapshot takes "[0-9.]+" s".*'"blocks":2000'[12] ]]
}
