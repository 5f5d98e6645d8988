#!/usr/bin/env bats
# shellcheck disable=SC2030,SC2031
# Debian's redis-server links jemalloc. It listens on a socket in the test's folder alone.
# shellcheck source=tests/support/exec.bash
source "$BATS_TEST_DIRNAME/../support/exec.bash"

REDIS=(redis-server --port 0 --unixsocket redis.sock --save '' --logfile redis.log)

teardown() {
    [ -z "${load-}" ] || kill "$load"
    [ -z "${started-}" ] || kill "$started"
    wait
}

ask() {
    redis-cli -s redis.sock "$@"
}

# start [OPTION]...
start() {
    "$HARNESS" exec --duration=200s --json=report.json "$@" -- "${REDIS[@]}" 2>log 3>&- &
    started=$!
    eventually ask ping
}

# It sets `status`.
shut_down() {
    ask shutdown
    status=0
    wait "$started" || status=$?
    started=
    cat log
}

has_growth() {
    "$HARNESS" snapshot --lost --json=now.json "$started" >said
    status=$?
    jq -e '.growth.verdict == "growing" and .growth.groups != []' now.json >/dev/null
}

@test "redis is counted on its own jemalloc, as it counts itself" {
    start --peak
    redis-benchmark -s redis.sock -q -n 20000 -r 1000000 -d 100 -t set,get,lpush
    keys=$(ask dbsize)
    "$HARNESS" snapshot --json=now.json "$started"
    used=$(ask info memory | awk -F '[:\r]' '$1 == "used_memory" { print $2 }')
    equal "$(jq ".live_bytes / $used | . > 0.95 and . < 1.1" now.json)" true
    shut_down
    equal "$status" 0
    reports "[.allocator, .allocator_version != \"\", .live_blocks > 3 * $keys, .warnings]" '["jemalloc",true,true,[]]'
}

@test "redis loses nothing, in a scan under load, in the child that saves, or at its end" {
    start --lost --debug
    redis-benchmark -s redis.sock -q -l -n 2000 -r 10000 -t set,get,lpush,lpop,sadd,hset,zadd >/dev/null 3>&- &
    load=$!
    for _ in {1..5}; do
        sleep 0.2
        "$HARNESS" snapshot --lost "$started"
    done
    ask bgsave
    eventually test -e dump.rdb
    kill "$load"
    load=
    eventually sh -c 'redis-cli -s redis.sock info persistence | grep -q rdb_bgsave_in_progress:0'
    shut_down
    equal "$status" 0
    reports '[.leaks.blocks, .leaks.reachable_blocks > 10000, (.processes | length), .misuse]' '[0,true,2,[]]'
}

@test "redis with ever more keys is growing, and all of that is reachable" {
    start --watch=200ms
    redis-benchmark -s redis.sock -q -n 100000000 -r 100000000 -d 100 -t set >/dev/null 3>&- &
    load=$!
    for _ in {1..60}; do
        sleep 1
        ! has_growth || break
    done
    cat said
    equal "$status" 0
    equal "$(jq -c '[.allocator, .growth.part, ([.growth.groups[].kind] | unique)]' now.json)" '["jemalloc","live",["reachable"]]'
}

@test "the other allocators are ranked against redis's own" {
    run -0 "$HARNESS" time --rounds=1 --warm-up=0 --csv=r.csv --ready='redis-cli -s redis.sock ping' \
        --load='redis-benchmark -s redis.sock -q -n 5000 -t set' -- "${REDIS[@]}"
    equal "$(query r.csv "select allocator from r where status = 'ok' and served_by = allocator_file order by 1" | xargs)" \
        'glibc mimalloc own-jemalloc tcmalloc'
}
