#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2030,SC2031
# The recipes of docs/servers.md, with short loads.
load ../support/command
load ../support/servers

WRK_METRICS=(--metric='rps:higher:Requests/sec: +([0-9.]+)' --metric='p99:lower: 99% +([0-9.]+)')

# ranked FIRST_METRIC: r.json has two allocators in order, with intervals on it, p99 and memory.
ranked() {
    equal "$(jq -c '[.samples[].status] | unique' r.json)" '["ok"]'
    equal "$(jq -c '[.cells[].metrics[] | select(.ratio.low > 0) | .name + .unit]' r.json)" \
        "[\"$1\",\"p99ns\",\"$1\",\"p99ns\"]"
    jq -e '.ranking | length == 2 and all(.speed.low > 0 and .memory.low > 0)' r.json
    jq -e '.cells | .[1].speed == .[1].metrics[0].ratio' r.json
    jq -e '.samples | all(.cpu_ns > 0 and .peak_rss_bytes >= .after_load_rss_bytes)' r.json
}

@test "nginx is ranked under wrk, whose memory is not counted" {
    prepare_nginx
    # As a daemon, and as one user, so that a root without CAP_SYS_PTRACE can read its workers.
    sed -i "s/daemon off;/user $(id -un) $(id -gn);/" nginx.conf
    run -0 "$HARNESS" time --allocator=jemalloc --rounds=3 --json=r.json "${WRK_METRICS[@]}" \
        --ready="curl -fsS --noproxy '*' $URL" \
        --load="wrk -t1 -c16 -d1s --latency -H 'Accept-Encoding: gzip' $URL | tee -a wrk.log" -- "${NGINX[@]}"
    ranked rps
    equal "$(jq -r '.samples[].metrics' r.json | sed 's/rps:higher://; s/ .*//' | xargs printf '%.2f\n')" \
        "$(awk '/^Requests/ { print $2 }' wrk.log | tail -n +2)"
    jq -e '.samples | all(.processes == 3 and .peak_rss_bytes > 3e6 and .peak_rss_bytes < 40e6)' r.json
    run -7 curl -s --noproxy '*' "$URL"
}

@test "an nginx that fails its requests, or loses a worker, gives no winner" {
    prepare_nginx
    sed -i "s/daemon off;/& user $(id -un) $(id -gn);/" nginx.conf
    once=("$HARNESS" time --allocator=system --rounds=1 --warm-up=0 --ready="curl -sS --noproxy '*' $URL")
    load="wrk -t1 -c4 -d1s --latency $URL"
    run -1 "${once[@]}" "${WRK_METRICS[@]}" --load='kill -SEGV $(pgrep -n -P $(cat nginx.pid)); '"$load" -- "${NGINX[@]}"
    contains "${lines[-1]}" "the server's process 'nginx' crashed under the load"
    run -2 "${once[@]}" --load="$load" -- "${NGINX[@]}"
    contains "${lines[-1]}" 'the load runs for a fixed time'
    sed -i 's/return 200/return 503/' nginx.conf
    run -1 "${once[@]}" "${WRK_METRICS[@]}" --load="$load" -- "${NGINX[@]}"
    contains "${lines[-1]}" 'the load reports failed requests: Non-2xx or 3xx responses'
}

@test "an nginx whose port is taken is an error that says so" {
    prepare_nginx
    timeout 30 "${NGINX[@]}" 3>&- &
    await_url
    run "$HARNESS" time --allocator=system --ready="curl -fsS --noproxy '*' $URL" \
        --load="wrk -t1 -c1 -d5s $URL" -- "${NGINX[@]}"
    kill $!
    equal "$status" 2
    contains "$output" 'If another server answers there'
    contains "$output" 'Address already in use'
}

@test "PostgreSQL is ranked under pgbench, with its shared buffers counted once" {
    # It refuses root, and another user cannot enter the folder of a test.
    POSTGRES_FOLDER=$(mktemp -d)
    cd "$POSTGRES_FOLDER"
    cp "$HARNESS" "$ROOT/examples/pgbench-p99.sh" .
    as_user=()
    if [ "$(id -u)" = 0 ]; then
        chown nobody .
        as_user=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
    fi
    PATH=$(printf '%s\n' /usr/lib/postgresql/*/bin | tail -1):$PATH
    PGPORT=$(free_port)
    export PGHOST=127.0.0.1 PGPORT PGDATABASE=postgres HOME=$PWD TMPDIR=$PWD
    "${as_user[@]}" initdb --no-sync --auth=trust data
    printf '%s\n' "listen_addresses = '127.0.0.1'" "unix_socket_directories = ''" 'fsync = off' >>data/postgresql.conf
    "${as_user[@]}" pg_ctl -D data -l log start 3>&-
    "${as_user[@]}" pgbench -i
    "${as_user[@]}" pg_ctl -D data stop
    run -0 "${as_user[@]}" ./memsys-harness time --allocator=mimalloc --rounds=3 --json=r.json \
        --ready=pg_isready --load='./pgbench-p99.sh -S -c8 -T1' \
        --metric='tps:higher:tps = ([0-9.]+)' --metric='p99:lower:p99 = ([0-9]+)' -- postgres -D data
    ranked tps
    # Eight backends each read the same 15 MB of table and index.
    jq -e '.samples | all(.processes >= 14 and .peak_rss_bytes > 30e6 and .peak_rss_bytes < 110e6)' r.json
    [ ! -e data/postmaster.pid ]
}

teardown() {
    [ -n "${POSTGRES_FOLDER-}" ] || return 0
    [ ! -e data/postmaster.pid ] || "${as_user[@]}" pg_ctl -D data -m immediate stop
    rm -rf "$POSTGRES_FOLDER"
}

@test "a server that ignores SIGTERM is killed" {
    "$HARNESS" time --allocator=system --rounds=1 --warm-up=0 --load=true --ready='test -s pid' -- \
        sh -c 'trap "" TERM; setsid sleep 60 & echo $! >pid; wait'
    run ! kill -0 "$(cat pid)"
}

@test "a pattern that would search a long line for hours is an error, and leaves no file" {
    run -2 timeout -s KILL 60 "$HARNESS" time --allocator=system --csv=r.csv \
        --metric='n:lower:([0-9]+) .*errors' -- sh -c 'yes x 12 | head -n 200000 | tr "\n" " "'
    contains "$output" 'the metric n took over 10 s'
    equal "$(find . -name '*r.csv*')" ''
}
