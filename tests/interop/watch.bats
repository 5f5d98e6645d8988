#!/usr/bin/env bats
# shellcheck disable=SC2030,SC2031
# The recipes of docs/memory.md, and the peak against heaptrack's.
# shellcheck source=tests/support/exec.bash
source "$BATS_TEST_DIRNAME/../support/exec.bash"
load ../support/servers

teardown() {
    [ -z "${watcher-}" ] || kill "$watcher"
    wait
    rm -rf "${COPY-}"
}

# watched SECONDS [OPTION]... -- PROGRAM...: under wrk with the array LOAD. It sets `status`.
watched() {
    "$HARNESS" exec --watch=1s "--duration=$1s" --json=report.json "${@:2}" 2>lines 3>&- &
    watcher=$!
    await_url
    wrk -t1 -c8 "-d$1s" "${LOAD[@]}" "$URL" >load
    status=0
    wait "$watcher" || status=$?
    watcher=
    cat lines load
}

# A pause keeps the leak smaller than the cache, and lets that take seconds to fill.
prepare_cache_server() {
    cc -g -O1 "$ROOT/examples/cache_server.c" -o cache_server
    PORT=$(free_port)
    URL=http://127.0.0.1:$PORT/
    echo 'function delay() return 1 end' >pause.lua
    LOAD=(-s pause.lua)
    LEAK=$(grep -n 'malloc(NOTE_BYTES)' "$ROOT/examples/cache_server.c" | cut -d: -f1)
}

@test "a server with a cache and a leak is growing at the leak's line alone, at the true rate" {
    prepare_cache_server
    watched 20 --lost -- ./cache_server "$PORT" --leak
    equal "$status" 1
    reports '.growth | [.verdict, .cause, [.groups[].site | .function, .line]]' \
        "[\"growing\",\"program\",[\"note_request\",$LEAK]]"
    requests=$(awk '/requests in/ { print $1 }' load)
    reports ".growth.groups[0].bytes_per_hour / 3600 * 20 / 200 / $requests | . > 0.5 and . < 2" true
    reports ".leaks.lost_bytes / 200 / $requests | . > 0.9 and . < 1.001" true
    reports '.leaks.reachable_bytes > 19990000' true
}

@test "without the leak it is steady" {
    prepare_cache_server
    watched 20 --lost -- ./cache_server "$PORT"
    equal "$status" 0
    reports '[.growth.verdict, .growth.groups, .leaks.lost_bytes, .peak.bytes > 19990000]' \
        '["steady",[],0,true]'
}

@test "nginx under load is steady, with every stack and with samples" {
    LOAD=(-H 'Accept-Encoding: gzip')
    for way in --html=page.html --profile=heap.pb.gz; do
        prepare_nginx
        watched 12 "$way" -- "${NGINX[@]}"
        equal "$status" 0
        # It is idle until await_url has found it.
        reports '[.growth.verdict, .growth.idle_seconds < 3, .allocs > 10000, .exit_status]' '["steady",true,true,0]'
        contains "$(<lines)" '3 processes: '
    done
    gzip -t heap.pb.gz
}

@test "the cost of watching nginx can be measured" {
    run -0 "$ROOT/scripts/measure-watch.sh" 2 plain
    [[ $output =~ "every stack: throughput "[01]\.[0-9]{3}x.*"--profile:   throughput "[01]\.[0-9]{3}x ]]
}

@test "the peak, its top site and the temporary allocations are heaptrack's" {
    heaptrack -o profile "$PRELOADED/containers"
    heaptrack_print --merge-backtraces=0 --flamegraph-cost-type=peak -F peak.folded profile.* >printed
    counted --html=page.html -- "$PRELOADED/containers"
    top=$(awk '{ print $NF, $0 }' peak.folded | sort -rn | head -1)
    reports '.peak.groups[0] | [.bytes, (.site.function | test("load_rows"))]' "[${top%% *},true]"
    contains "$top" load_rows
    reports .peak.bytes "$(awk '{ sum += $NF } END { print sum }' peak.folded)"
    reports .allocations.temporary "$(awk '/^temporary memory allocations/ { print $4 }' printed)"
}

@test "--duration kills a program that ignores SIGTERM" {
    counted_until '.allocs > 0' -- "$PRELOADED/shapes" stubborn
    equal "$status" 0
    reports '[.ended_by_duration, .signal]' '[true,9]'
}

@test "snapshot answers the same user alone, and not even root" {
    # Another user cannot enter the folder of a test.
    COPY=$(mktemp -d)
    mkdir "$COPY/bin" "$COPY/lib"
    cp "$HARNESS" "$COPY/bin"
    cp -r "$BUILT/lib/memsys" "$COPY/lib"
    chmod -R a+rX "$COPY"
    as_nobody=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
    [ "$(id -u)" = 0 ] || as_nobody=()
    "${as_nobody[@]}" "$COPY/bin/memsys-harness" exec -- sleep 60 3>&- &
    watcher=$!
    eventually "${as_nobody[@]}" "$COPY/bin/memsys-harness" snapshot "$watcher"
    # Only root can act as two users.
    if [ "$(id -u)" = 0 ]; then
        run -2 "$HARNESS" snapshot "$watcher"
        contains "$output" "another user's"
        run -2 "${as_nobody[@]}" "$COPY/bin/memsys-harness" snapshot $$
        contains "$output" "another user's"
    fi
}
