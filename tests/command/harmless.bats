#!/usr/bin/env bats
# No command litters a folder or steers a terminal.
load ../support/command

# bats test_tags=plain
@test "no signal leaves a temporary file, or harms an earlier one" {
    mkdir out temporary
    mkfifo input
    long=(--allocator=system --threads=1 --workload=churn)
    # killed SIGNAL ARGUMENT...: the signal comes once the command has its output open.
    killed() {
        echo earlier >out/file
        TMPDIR=temporary "$HARNESS" "$2" --json=out/file "${@:3}" >/dev/null 2>&1 3>&- &
        until readlink /proc/$!/fd/* | grep -q 'out/file.*(deleted)'; do
            kill -0 $!
            sleep 0.01
        done
        kill "-$1" $!
        local ending=0
        wait $! || ending=$?
        equal "$(kill -l $ending)" "$1"
        equal "$(find out temporary -mindepth 1) $(cat out/file)" 'out/file earlier'
    }
    killed TERM report input
    killed HUP compare input input
    killed KILL run "${long[@]}" --rounds=9999
    killed USR1 gate system system "${long[@]:1}" --rounds=9999
    killed KILL time --allocator=system --rounds=999 -- sleep 0.1
    killed ALRM soak "${long[@]}" --duration=1m
    killed KILL exec -- sleep 5
    killed KILL stress --allocator=system --duration=1m
}

@test "control characters reach neither a terminal nor a CSV cell" {
    odd=$'a\e[2J\xc2\x9bb'
    # is_plain FILE...
    is_plain() {
        run -1 env LC_ALL=C grep -aP '\x1b|\x9b' "$@"
    }
    brief_churn --allocator=system --variant="system:ODD=$odd" --json=- --junit=r.xml >run.txt 2>&1
    contains "$(cat r.csv)" 'ODD=a\033[2J\302\233b'
    "$HARNESS" time --rounds=1 --allocator=system --variant="system:ODD=$odd" --csv=time.csv -- \
        echo "$odd" >time.txt 2>&1
    is_plain r.csv r.xml run.txt time.csv time.txt
    sed "/,latency,/d; s/,jemalloc,5/,$odd,5/" "$ROOT/tests/data/format1.csv" >"$odd.csv"
    "$HARNESS" report "$odd.csv" >report.txt 2>&1
    "$HARNESS" compare "$odd.csv" "$odd.csv" --all --json=- >compare.txt 2>&1
    run -2 "$HARNESS" "--workload=$odd"
    is_plain report.txt compare.txt - <<<"$output"
}
