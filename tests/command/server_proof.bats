#!/usr/bin/env bats
# shellcheck disable=SC2016
# Under --load, only a sound server of our own can win. Each listens on a free port of 127.0.0.1.
load ../support/command

# once OPTION... -- PROGRAM...: leaves r.csv
once() {
    "$HARNESS" time --allocator=system --rounds=1 --warm-up=0 --csv=r.csv "$@"
}

# `listen.py NAME [PORT]` writes its port to the file NAME, and works a little for each connection.
write_listener() {
    cat >listen.py <<'END'
import os, socket, sys, time
listener = socket.create_server(("127.0.0.1", int((sys.argv + [0])[2])), reuse_port=True)
print(listener.getsockname()[1], file=open("port.new", "w"), flush=True)
os.rename("port.new", sys.argv[1])
while True:
    peer = listener.accept()[0]
    end = time.process_time() + 0.1
    while time.process_time() < end:
        pass
    peer.sendall(b"hello\n")
END
    LISTEN=(/usr/bin/python3 -S listen.py)
}

start_rival() {
    write_listener
    timeout 60 "${LISTEN[@]}" theirs 3>&- &
    RIVAL=$!
    until [ -s theirs ]; do sleep 0.05; done
}

teardown() {
    [ -z "${RIVAL-}" ] || kill "$RIVAL"
}

# A master that replaces its worker, which ends as the load tells it to.
MASTER=(sh -c 'while :; do sh -c "touch up; read -r how <order; eval \"\$how\""; done')

@test "a worker that crashes is a finding, though it is replaced" {
    mkfifo order
    for ending in 'kill -SEGV $$|killed by SIGSEGV' 'kill -KILL $$|killed by SIGKILL' 'exit 101|exit status 101'; do
        rm -f up
        run -1 once --ready='rm up' --load="sleep 0.2; echo '${ending%|*}' >order; sleep 60" -- "${MASTER[@]}"
        contains "${lines[-1]}" "the server's process 'sh' crashed under the load: ${ending#*|}"
    done
}

@test "so is one that lives for one request alone" {
    mkfifo order
    run -1 once --load='echo >order; sleep 60' -- sh -c 'read -r _ <order; sh -c "kill -ABRT \$\$"; exec sleep 60'
    contains "${lines[-1]}" 'killed by SIGABRT'
}

@test "a load that reports failed requests is a finding, though it exits with 0" {
    run -1 once --load='echo "  Non-2xx or 3xx responses: 12"' -- sleep 60
    contains "${lines[-1]}" 'the load reports failed requests: Non-2xx or 3xx responses: 12'
}

@test "a load of a fixed time needs a metric" {
    run -2 once --load='echo "duration: 2 s"' -- sleep 60
    contains "${lines[-1]}" "give --metric='tps:higher:"
}

@test "a server that has dropped the allocator, in any process, is not judged" {
    run -2 once --allocator=jemalloc --load=true -- env -i /bin/sleep 60
    contains "${lines[-1]}" 'without LD_PRELOAD'
    run -2 once --load=true -- sh -c 'LD_PRELOAD=libjemalloc.so.2 sleep 60 & exec sleep 60'
    contains "${lines[-1]}" 'with LD_PRELOAD=libjemalloc.so.2'
}

@test "if --ready succeeds without our server, the load is never run" {
    run -2 once --warm-up=1 --ready=true --load='touch ran' -- sh -c 'echo port in use; exec sleep 60'
    contains "${lines[-1]}" '--ready succeeds before the server is started'
    contains "$output" 'port in use'
    [ ! -e ran ]
    run -2 "$HARNESS" report r.csv
}

@test "a load that another server answers is not judged, without --ready too" {
    start_rival
    run -2 once --load="bash -c 'read -r </dev/tcp/127.0.0.1/$(cat theirs)'" -- sleep 60
    contains "${lines[-1]}" "the load went to port $(cat theirs), where a server that we did not start"
    run -2 once --load='bash -c "exec </dev/tcp/127.0.0.1/$(cat theirs); sleep 1.5"' -- sleep 60
    contains "${lines[-1]}" "the load went to port $(cat theirs)"
    run -2 once --ready='rm ours' --load=true -- "${LISTEN[@]}" ours "$(cat theirs)"
    contains "${lines[-1]}" "listens on port $(cat theirs) too"
}

@test "nor is one that our command only asked another process to start" {
    write_listener
    mkfifo order
    timeout 60 sh -c 'read -r _ <order; exec "$@"' sh "${LISTEN[@]}" theirs 3>&- &
    RIVAL=$!
    run -2 once --ready='test -s theirs' --load='bash -c "exec </dev/tcp/127.0.0.1/$(cat theirs); sleep 1.5"' -- \
        sh -c 'echo >order; exec sleep 60'
    contains "${lines[-1]}" 'where a server that we did not start'
}

@test "a server that sleeps on a Unix socket throughout is not judged" {
    run -2 once --ready='test -S socket' --load=true -- /usr/bin/python3 -S -c 'import socket
own = socket.socket(socket.AF_UNIX); own.bind("socket"); own.listen(); own.accept()'
    contains "${lines[-1]}" 'the load never reached the server'
}

@test "a worker that is lost in the untraced run of a sample is a finding too" {
    mkfifo order
    # Its signals make tracing costly. Only when it is not traced does it let its helper go.
    cat >server <<'END'
trap : USR1
sleep 60 &
: >up
read -r _ <order
for _ in $(seq 2000); do kill -USR1 $$; done
if grep -q 'TracerPid:.0' /proc/$$/status; then kill $! && wait; fi
echo >order
exec sleep 60
END
    run -1 once --ready='rm up' --load='echo >order; read -r _ <order' -- sh server
    contains "${lines[-1]}" 'a process of the server ended under the load'
}

@test "a server that the load never reaches is not judged, and one that works beside another is" {
    start_rival
    run -2 once --ready='test -s ours' --load=true -- "${LISTEN[@]}" ours
    contains "${lines[-1]}" 'the load never reached the server'
    rm ours
    run -0 once --ready='test -s ours' \
        --load="bash -c 'read -r </dev/tcp/127.0.0.1/$(cat theirs); read -r </dev/tcp/127.0.0.1/\$(cat ours)'" -- \
        "${LISTEN[@]}" ours
}

# bats test_tags=plain
@test "a server whose first thread has ended is still measured" {
    echo '#include <pthread.h>
          #include <stdlib.h>
          #include <string.h>
          #include <unistd.h>
          void *serve(void *block) { memset(block, 1, 30 << 20); creat("up", 0600); pause(); return 0; }
          int main(void) { pthread_t id; pthread_create(&id, 0, serve, malloc(30 << 20)); pthread_exit(0); }' >server.c
    cc -include fcntl.h -pthread -o server server.c
    once --ready='rm up' --load=true -- ./server
    equal "$(query r.csv 'select after_load_rss_bytes / 10485760 from r')" 3
}
