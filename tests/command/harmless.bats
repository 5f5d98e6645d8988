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
