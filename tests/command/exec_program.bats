#!/usr/bin/env bats
# Under `exec`, a program behaves as it does alone, or the command says why it cannot count it.
# shellcheck disable=SC2016 # the scripts are for other interpreters
# shellcheck disable=SC2030,SC2031 # each test has its own variables
# shellcheck source=tests/support/exec.bash
source "$BATS_TEST_DIRNAME/../support/exec.bash"

# The input is the file `input`.
same_on_every_allocator() {
    local expected=0 actual
    "$@" <input >expected.out 2>expected.err || expected=$?
    [ -s expected.out ]
    for allocator in $(four_allocators); do
        actual=0
        counted --allocator="$allocator" -- "$@" <input >actual.out 2>actual.err || actual=$?
        equal "$actual" "$expected"
        cmp expected.out actual.out
        diff expected.err actual.err
        reports ".allocs > ${fewest:-50}" true
    done
}

# bats test_tags=plain
@test "sqlite3, perl and python3" {
    echo 'create table t as select value v, hex(value * 77) h from generate_series(1, 3000);
        create index i on t(h); select count(*), max(h) from t; select nonsense;' >input
    same_on_every_allocator sqlite3
    same_on_every_allocator perl -ne '$h{$_}++ for split; END { print sort(keys %h), `echo x`; $? = 5 }'
    same_on_every_allocator /usr/bin/python3 -c 'import ctypes, json, os, sys, threading
t = threading.Thread(target=lambda: print(json.dumps(sys.stdin.read().split()), flush=True))
t.start(); t.join()
os.fork() or os._exit(0)
sys.exit(os.wait()[1] + 6)'
}

# bats test_tags=plain
@test "git, gcc and a threaded xz" {
    seq 30000 >input
    git init -q
    git add input
    git -c user.name=a -c user.email=a@example.org commit -qm first
    same_on_every_allocator git log --stat -p
    # On a busy machine xz reuses its threads, and allocates less.
    fewest=10 same_on_every_allocator xz -T2 -0 --block-size=32KiB
    reports '.threads >= 2' true
    echo 'int twice(int x) { int unused; return 2 * x; }' >input
    same_on_every_allocator gcc -O2 -Wall -S -x c -o - -
    reports '[.processes[].command[0] | select(endswith("cc1"))] | length' 1
}

@test "arguments, streams and descriptors arrive unchanged" {
    run -0 counted -- printf '[%s]' 'a b' '' '"#$x' --leaks -h $'\xff\n'
    equal "$output" $'[a b][]["#$x][--leaks][-h][\xff\n]'
    equal "$(counted -- ls /proc/self/fd 7</dev/null)" "$(ls /proc/self/fd 7</dev/null)"
    equal "$(counted --leaks --budget-blocks=1k --record=t -- ls /proc/self/fd)" "$(ls /proc/self/fd)"
    run -0 counted -- sh -c 'exec 2>&-; test ! -e /proc/self/fd/2'
}

# bats test_tags=plain
@test "exit neither writes a stream twice nor signals the program" {
    counted -- "$PROCESSES" cookie written
    equal "$(<written)" once
    seq 3 >input
    equal "$({ counted -- sed 1q; cat; } <input)" "$(<input)"
}

# bats test_tags=plain
@test "threads may still run at exit" {
    for allocator in $(four_allocators); do
        run -0 counted --allocator="$allocator" --leaks --budget-blocks=1 -- "$BLOCKS" busy_at_exit
        equal "${lines[0]}" "done"
        reports .leaks.loader_blocks 1
    done
}

# bats test_tags=plain
@test "ignored and blocked signals are inherited" {
    settings=(env "--ignore-signal=CHLD,PIPE,INT" --block-signal=USR1)
    show=(grep -E '^Sig(Ign|Blk)' /proc/self/status)
    equal "$("${settings[@]}" "$HARNESS" exec -- "${show[@]}")" "$("${settings[@]}" "${show[@]}")"
    equal "$("$HARNESS" exec -- "${show[@]}")" "$("${show[@]}")"
}

@test "a signal to the harness goes to the program" {
    for name in TERM HUP USR1; do
        "$HARNESS" exec --json=report.json -- "$PROCESSES" await_signal "$name" 3>&- &
        eventually test -s "$name"
        kill "-$name" $!
        status=0
        wait $! || status=$?
        equal "$status" "$(kill -l "$name")"
        reports .exit_status "$status"
    done
}

# bats test_tags=plain
@test "the harness dies of the signal that killed the program" {
    run -0 perl -e 'system @ARGV; print $?' "$HARNESS" exec --json=report.json -- sh -c 'kill $$'
    equal "${lines[-1]}" 15
}

has_ended() {
    ! grep -qs '^State:.[^Z]' "/proc/$1/status"
}

# bats test_tags=plain
@test "killing the harness kills the program" {
    "$HARNESS" exec -- "$PROCESSES" await_signal pid 3>&- &
    eventually test -s pid
    kill -KILL $!
    eventually has_ended "$(<pid)"
}

# bats test_tags=plain
@test "--json=- has standard output to itself" {
    "$HARNESS" exec --json=- -- "$BLOCKS" leak >report.json 2>errors
    reports .live_blocks 4
    equal "$(<errors)" leaking
}

# bats test_tags=plain
@test "the library's own variables do not reach the shim" {
    MEMSYS_DEBUG=1 run -0 counted -- env MEMSYS_DUMP=dumped "$BLOCKS" whose
    equal "$output" "$("$BLOCKS" whose)"
    [ ! -e dumped ]
    run -1 grep memsys <(nm -D --defined-only "$BUILT/lib/memsys/libmemsys-preload.so")
}

@test "the harness may be in a folder with a space and a colon" {
    mkdir -p 'a b:c/bin' 'a b:c/lib'
    cp "$HARNESS" 'a b:c/bin'
    HARNESS="a b:c/bin/memsys-harness"
    run -2 counted -- true
    contains "$output" "cannot read the shim"
    cp -r "$BUILT/lib/memsys" 'a b:c/lib'
    run -1 counted --leaks -- sh -c 'exec "$0" leak' "$BLOCKS"
    reports '.leaks.groups[0].stack[0].function' '"lose_large"'
}

# refused CAUSE [OPTION]... -- PROGRAM...
refused() {
    echo earlier >old.json
    run -2 "$HARNESS" exec --json=old.json "${@:2}"
    contains "$output" "$1"
    equal "$(cat old.json*)" earlier
}

@test "a program that the shim cannot count is an error, not a clean report" {
    cp "$PRELOADED/static" .
    refused "statically linked" --leaks --record=trace -- ./static nothing
    [ ! -e trace ]
    refused "statically linked" -- ./static launch "$BLOCKS" family
    refused "take effect in ./static" -- sh -c 'exec ./static nothing'
    refused "another value of MEMSYS_EXEC" -- env MEMSYS_EXEC= "$BLOCKS" family
    refused "has its own allocator" -- "$PRELOADED/own_malloc"
    equal "${lines[0]}" ran
    refused "libjemalloc.so.2 defines malloc" -- \
        sh -c 'LD_PRELOAD=libjemalloc.so.2:$LD_PRELOAD exec "$0" threads' "$OPERATORS"
    contains "$output" "exit status 0"
    refused "static TLS" --allocator=jemalloc -- env GLIBC_TUNABLES= "$BLOCKS" family
}

# bats test_tags=plain
@test "a set-gid program is an error" {
    if [ "$(id -u)" = 0 ]; then
        install -g 65534 -m 2755 "$BLOCKS" privileged
        refused "set-uid or set-gid" -- ./privileged family
    else
        refused "set-uid or set-gid" -- chage --help
    fi
}

# bats test_tags=plain
@test "no allocation at all is not called clean" {
    run -0 "$HARNESS" exec --leaks -- "$BLOCKS" nothing
    contains "$output" "no allocation through malloc"
    lacks "$output" "Not freed: 0"
}

# bats test_tags=plain
@test "a balance below zero is called out" {
    run -0 counted -- "$BLOCKS" foreign
    contains "$output" "freed 1 block that it had not allocated"
    run -1 counted --leaks -- "$BLOCKS" foreign
}

# bats test_tags=plain
@test "limits on file size and address space" {
    (ulimit -f 20000 && counted -- "$BLOCKS" threads)
    reports .live_blocks 24
    run -1 counted --leaks -- sh -c 'ulimit -v 200000; exec "$0" leak' "$BLOCKS"
    reports .leaks.blocks 4
    run -2 bash -c 'ulimit -f 100; "$HARNESS" exec -- true'
    contains "$output" "ulimit -f"
    run -2 bash -c 'ulimit -f 8200; "$HARNESS" exec -- "$PROCESSES" fork_busy'
    contains "$output" "which is the limit"
}

@test "bad usage stops the command before the program runs" {
    refused "needs a program"
    refused "No such file" -- ./missing
    refused "one allocator" --allocator=system,jemalloc -- touch ran
    refused "unknown allocator" --allocator=jemaloc -- touch ran
    refused "are for --leaks" --budget-blocks=1 -- touch ran
    refused "--budget-bytes" --leaks --budget-bytes=much -- touch ran
    refused "are for --profile" --sample-rate=1 -- touch ran
    refused "not both" --profile=p --sample-rate=1 --sample-bytes=1 -- touch ran
    refused "cannot write" --profile=no/such/folder -- touch ran
    refused "cannot read the suppressions" --leaks --suppressions=missing -- touch ran
    echo 'leek:main' >bad
    refused "line 1" --leaks --suppressions=bad -- touch ran
    [ ! -e ran ]
    run -2 "$HARNESS" exec --json=/dev/full -- "$BLOCKS" family
}
