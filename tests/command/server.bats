#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2030,SC2031
# `time` with --load and --metric. The servers here talk through files; tests/interop has real ones.
load ../support/command

# once OPTION... -- PROGRAM...: leaves r.csv
once() {
    "$HARNESS" time --allocator=system --rounds=1 --warm-up=0 --csv=r.csv "$@"
}

# Each process whose number is in the file `pids` has ended.
all_are_gone() {
    [ -s pids ]
    equal "$(ps -o stat= -p "$(paste -sd, pids)" | grep -v Z)" ''
}

# A server whose one process leaves its session and its parent.
DAEMON=(sh -c 'setsid -f sh -c "echo \$\$ >>pids; touch up; exec sleep 60"')

# bats test_tags=plain
@test "only the server gets the allocator, the load waits for it, and all of it is stopped" {
    once --allocator=jemalloc --ready='rm up' \
        --load='echo "load ${LD_PRELOAD##*/}" >>seen; setsid sleep 60 & echo $! >>pids' -- \
        sh -c 'sleep 0.2; echo "server ${LD_PRELOAD##*/}" >>seen; exec "$@"' sh "${DAEMON[@]}"
    equal "$(cut -d' ' -f1 seen | xargs)" 'server load server load'
    equal "$(grep lib seen)" 'server libjemalloc.so.2'
    equal "$(query r.csv 'select distinct status from r')" ok
    equal "$(wc -l <pids)" 4
    all_are_gone
}

# bats test_tags=plain
@test "the figures are of the server's processes, with shared pages once, and not of the load" {
    cat >server.py <<'END'
import os, time
shared = b"x" * (40 << 20)
children = 3
while children and os.fork():
    children -= 1
if not children:
    open("up", "w")
    open("work").read()
    if os.fork() == 0:
        passing = b"y" * (60 << 20)
        while time.process_time() < 0.3:
            pass
        time.sleep(0.5)
        os._exit(0)
    os.wait()
    open("done", "w").close()
time.sleep(60)
END
    mkfifo work 'done'
    run -0 once --ready='test -e up' --load='dd if=/dev/zero of=/dev/null bs=300M count=1; echo >work; cat done' -- \
        /usr/bin/python3 -S server.py
    equal "$(query r.csv 'select processes, peak_rss_bytes / 20971520, after_load_rss_bytes / 20971520,
        cpu_ns + 0 between 270e6 and 400e6, minor_faults + 0 between 1 and 30000 from r')" '5|5|2|1|1'
    contains "$output" 'after the load'
    contains "$output" 'Speed goes by the time that the load takes'
}

@test "metrics rank, with their units, in the rows, the tables, the JSON and the page" {
    run -0 once --rounds=3 --allocator=jemalloc --json=r.json --metric='rps:higher:rate ([0-9.]+)' \
        --metric='p99:lower:99% +([0-9.]+)' --metric='errors:lower:([0-9]+) errors' -- \
        sh -c 'if [ "$LD_PRELOAD" ]; then echo rate 1.5k, 99% 1.2ms; else echo rate 750, 99% 600us; fi; echo 0 errors >/dev/stderr'
    equal "$(query r.csv 'select distinct metrics from r order by allocator')" \
        'rps:higher:1500 p99:lower:1200000:ns errors:lower:0
rps:higher:750 p99:lower:600000:ns errors:lower:0'
    table=$(tr -s ' ' <<<"$output")
    contains "$table" 'p99 (less is better) system 600 us 1.00x 1
 jemalloc 1.20 ms 2.00x 2.00-2.00 2'
    contains "$table" 'The winner is jemalloc, at 2.00x the rps of system'
    equal "$(jq -c '[.ranking[0].allocator, (.cells[1].metrics[] | .median, (.ratio.value | values) | round)]' r.json)" \
        '["jemalloc",1500,2,1200000,2,0]'
    equal "$("$HARNESS" report r.csv)" "$output"
    "$HARNESS" report --html=r.html r.csv
    contains "$(cat r.html)" 'id="metrics"'
    contains "$(sed '/class="cards"/q' r.html)" 'echo 0 errors &gt;/dev/stderr'
    sed -i 's/rps:higher:750/rps:higher:many/' r.csv
    run -2 "$HARNESS" report r.csv
    contains "$output" 'NAME:higher|lower:VALUE'
}

# ASan measures the whole text at each of its many matches.
# bats test_tags=plain
@test "of much output, the end is read" {
    flood='yes n=1 | head -c 12000000'
    once --metric='n:higher:n=([0-9]+)' -- sh -c "$flood; printf '\\0n=2'"
    equal "$(query r.csv 'select metrics from r')" n:higher:2
    run -1 once --metric='n:higher:m=([0-9]+)' -- sh -c "echo m=3; $flood"
}

# failure STATUS DETAIL OUTPUT OPTION... -- PROGRAM...
failure() {
    run -1 once "${@:4}"
    contains "$(query r.csv 'select status, detail from r')" "$1|$2"
    contains "$(sed -n '/^The end of the output/,$p' <<<"$output")" "$3"
    equal "$("$HARNESS" report r.csv)" "$output"
}

@test "each failure is a finding that shows the end of the output, and leaves nothing running" {
    local serve='echo $$ >>pids; printf "%s\n" last words; exec sleep 60'
    failure failed 'the server ended before the load: exit status 3' $'[server]\n89\n90' \
        --ready=false --load=true -- sh -c 'sleep 60 & echo $! >>pids; seq 100; exit 3'
    failure timeout 'the server was not ready after 2s' $'[--ready]\nrefused\n[server]\nlast\nwords' \
        --ready='echo refused; false' --ready-timeout=2s --load=true -- sh -c "$serve"
    failure failed 'the load failed: exit status 7' $'[load]\nno route' \
        --load='echo no route >&2; exit 7' -- sh -c "$serve"
    failure timeout 'the load failed: no end after 200ms' words --timeout=200ms \
        --load='echo $$ >>pids; exec sleep 60' -- sh -c "$serve"
    failure failed 'the metric n matches nothing' 'm=1' --metric='n:lower:n=(.)' \
        --load='echo m=1' -- sh -c "$serve"
    failure crash 'the server ended under the load: killed by SIGSEGV' 'so far' --ready='rm up' \
        --load='echo so far; kill -SEGV $(tail -1 pids); echo $$ >>pids; exec sleep 60' -- "${DAEMON[@]}"
    all_are_gone
}

# bats test_tags=plain
@test "a failure in the warm-up is a fault of the set-up" {
    run -2 once --warm-up=1 --load=true --ready=false -- sh -c 'echo port in use; exit 1'
    contains "$output" 'in the warm-up on system, the server ended before the load'
    contains "$output" 'port in use'
    run -2 once --warm-up=1 --metric='n:lower:n=(.)' -- echo m=1
    contains "$output" $'  m=1\nharness: in the warm-up on system, the metric n matches nothing in the output'
    [ ! -e r.csv ]
    run -2 once --ready=true -- true
    contains "$output" 'give its --load'
}

@test "a worker that is sent away and replaced is pointed out" {
    run -0 once --ready='test -s pid' --load='kill $(cat pid)' -- \
        sh -c 'sleep 60 & echo $! >pid; wait; echo worker lost; exec sleep 60'
    contains "$output" 'worker lost'
    contains "$(query r.csv 'select warnings from r')" process-ended
}

# bats test_tags=plain
@test "an interrupt leaves nothing running, nor does a kill" {
    for signal in TERM KILL; do
        run ! sh -c 'echo $$ >pid; exec "$@"' sh "$HARNESS" time --allocator=system --ready='rm up' \
            --load="echo \$\$ >>pids; kill -$signal \$(cat pid); exec sleep 60" -- "${DAEMON[@]}"
        for _ in {1..200}; do
            [ $signal = KILL ] && ! all_are_gone >/dev/null || break
            sleep 0.05
        done
        all_are_gone
    done
    equal "$(wc -l <pids)" 4
}
