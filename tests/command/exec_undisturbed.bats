#!/usr/bin/env bats
# bats file_tags=plain
# `exec` changes nothing about a program, and charges each block to the right code.
# shellcheck disable=SC2016,SC2154 # jq and sh expand these, and bats sets stderr
load ../support/exec

unset GLIBC_TUNABLES
PROGRAM=$PRELOADED/undisturbed
CRAMPED=$PRELOADED/cramped
SANDBOXED=$PRELOADED/sandboxed
# Each group as its size and its innermost functions.
SITES='[.leaks.groups[] | [.bytes, .stack[0,1].function]]'

# on_each_allocator COMMAND...: runs it under exec, plain and with every kind of stack.
on_each_allocator() {
    for allocator in $(four_allocators); do
        counted --allocator="$allocator" -- "$@"
        counted --allocator="$allocator" --leaks --error-exitcode=0 --profile=profile \
            --sample-rate=1 -- "$@"
    done
}

@test "the first allocation may come under one of libc's locks" {
    for allocator in $(four_allocators); do
        counted --allocator="$allocator" -- \
            sh -c 'LD_PRELOAD=$LD_PRELOAD:$0 exec true' "$PRELOADED/locked_library.so"
    done
    gcc -o locked -xc - -xnone "$PRELOADED/locked_library.so" -Wl,-rpath,"$PRELOADED" \
        <<<'void entry(void); int main(void) { entry(); }'
    on_each_allocator ./locked
    FIRST=atexit on_each_allocator ./locked
}

@test "a plug-in's constructor still gets the program's arguments" {
    counted --allocator=jemalloc -- "$PROGRAM" plugins "$PRELOADED/locked_library.so"
}

@test "stacks are taken under the loader's and libgcc's locks, and in a child that inherits them" {
    run -1 counted --leaks -- "$PROGRAM" loader_locked
    reports "$SITES" '[[41,"lose","loader_locked"]]'
    counted --leaks --error-exitcode=0 -- "$PROGRAM" registered_frames
}

@test "the smallest thread, fiber and signal stacks work, and have their frames" {
    on_each_allocator "$CRAMPED" small_stacks
    reports "$SITES" '[[13,"lose","on_thread"],[12,"lose","on_signal"],[11,"lose","on_fiber"]]'
    reports '.leaks.groups[1].stack | any(.function == "small_stacks")' true
}

@test "the shim takes at most 512 bytes of stack" {
    # libc's string functions for older CPUs take the most.
    export GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-AVX2,-SSE4_2
    for scenario in stack_taken:4 stack_needed:8; do
        "$CRAMPED" "${scenario%:*}" >alone
        for way in --top=1 --leaks --lost --peak --record=trace '--leaks --peak --profile=p --sample-rate=1'; do
            # shellcheck disable=SC2086
            counted $way --error-exitcode=0 -- "$CRAMPED" "${scenario%:*}" >under || [ $? = 2 ]
            equal "$way: $(paste alone under | awk '!$2 || $2 - $1 > 512 { print NR, $2 - $1 } END { print NR }')" \
                "$way: ${scenario#*:}"
        done
    done
}

@test "a program that ends on a small stack is not charged for libc's blocks" {
    counted --leaks -- "$CRAMPED" end_on_fiber
    reports '[.processes[0].runtime_blocks_known, .runtime_blocks > 3]' '[true,true]'
}

@test "200 threads meet new stacks at once" {
    run -1 counted --leaks -- "$PROGRAM" crowd
    reports "$SITES" '[[200,"lose","crowd_in"]]'
}

@test "a thread loses no more of its stack to TLS than with the allocator preloaded" {
    for library in libc.so.6 libjemalloc.so.2 libmimalloc.so.2 libtcmalloc_minimal.so.4; do
        name=$(sed -E 's/^lib([a-z]*).*/\1/; s/^c$/system/' <<<"$library")
        alone=$(LD_PRELOAD=$library "$CRAMPED" thread_room)
        under=$("$HARNESS" exec --json=report.json --allocator="$name" -- "$CRAMPED" thread_room)
        ((alone - under <= 192))
    done
    equal "$(GLIBC_TUNABLES=glibc.malloc.perturb=1 counted -- printenv GLIBC_TUNABLES)" glibc.malloc.perturb=1
}

@test "signal masks, errno and descriptors stay as they were" {
    counted --leaks --profile=profile --sample-rate=1 -- "$PROGRAM" state
    counted --leaks --error-exitcode=0 -- "$PROGRAM" timer
}

@test "glibc's own signals are inherited as they were" {
    start='import ctypes, os, sys
mask = ctypes.c_uint64(3 << 31)
ctypes.CDLL(None).syscall({"x86_64": 14, "aarch64": 135}[os.uname().machine], 0, ctypes.byref(mask), None, 8)
os.waitpid(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)'
    show=(grep -E '^Sig(Blk|Ign)' /proc/self/status)
    alone=$(python3 -c "$start" "${show[@]}")
    contains "$alone" 0000000180000000
    equal "$(python3 -c "$start" "$HARNESS" exec --record=trace -- "${show[@]}" 2>errors)" "$alone"
}

@test "a sandboxed program ends as it would alone, and what is not known is said" {
    for kind in strict narrow busy; do
        equal "$(counted -- "$SANDBOXED" sandbox $kind 2>errors && echo well)" $'inside\nwell'
        run -1 --separate-stderr counted --leaks --peak --profile=p --sample-rate=1 -- "$SANDBOXED" sandbox $kind
        equal "$output" inside
        reports "$SITES" '[[21,"lose","sandbox"]]'
        reports '[.exit_status, .processes[0].runtime_blocks_known]' '[0,false]'
        contains "$(<errors)" 'ran in a seccomp sandbox'
    done
    contains "$(<errors)" 'began inside a seccomp sandbox'
    equal "$(counted -- "$SANDBOXED" sandbox inherited "$SANDBOXED" sandbox none && echo well)" $'inside\nwell'
    run -1 counted --leaks -- "$SANDBOXED" sandbox harmless
    reports '[.leaks.bytes, .processes[0].runtime_blocks_known, .warnings]' '[21,true,[]]'
}

@test "a program that inherits a sandbox in which the shim cannot start runs as it would alone" {
    for way in exec spawn read_only system; do
        run --separate-stderr counted --leaks -- "$SANDBOXED" start_in_sandbox $way /bin/echo
        equal "$output" inside
        case $way in
        exec)
            equal "$status" 2
            contains "$stderr" 'the program: exit status 0'
            ;;
        *) reports .exit_status 0 ;;
        esac
        [ $way = system ] || contains "$(tr '\n' ' ' <<<"$stderr")" 'began inside a seccomp sandbox'
    done
}

@test "a child that daemonizes is never missed" {
    mkfifo go
    for way in daemon daemon daemon daemon daemon daemon clone; do
        status=0
        counted --leaks -- "$PROGRAM" daemonize $way "$PWD/go" 2>errors >&2 3>&- || status=$?
        : >go
        equal "$status" 2
        contains "$(<errors)" 'use --wait'
    done
}

@test "--wait judges descendants, and passes a signal to stop on to them" {
    for way in daemon clone; do
        run -1 counted --wait --leaks -- "$PROGRAM" daemonize $way
        reports "[$SITES, .warnings]" '[[[31,"lose","daemonize"]],[]]'
    done
    "$HARNESS" exec --wait --json=report.json -- \
        sh -c '(while kill -0 $$; do sleep 0.01; done; echo >ready; exec sleep 60) & exit 7' 2>errors 3>&- &
    eventually test -s ready
    kill $!
    wait $! || equal $? 7
    reports '[.exit_status, any(.processes[]; .end == "running")]' '[7,false]'
}

@test "the parent of a daemon has ended in order, unless the fork failed" {
    run -1 counted --wait --lost -- "$PROGRAM" daemonize daemon
    reports '[.processes[] | [.end, .runtime_blocks_known]] | unique' '[["exit",true]]'
    run -137 counted --leaks -- "$PROGRAM" daemonize refused
    reports '[.processes[].end]' '["cut short"]'
}

@test "pidfd_spawn is followed" {
    cp "$PRELOADED/static" .
    LD_PRELOAD=$PRELOADED/pidfd_library.so counted -- "$PROGRAM" spawn_by_descriptor ./static nothing
    reports '[.not_counted[].program]' '["./static"]'
}

@test "a program that is started through the loader is charged itself" {
    loader=$(readelf -l "$SANDBOXED" | sed -n 's/.*interpreter: \(.*\)]/\1/p')
    cp "$SANDBOXED" here
    run -1 counted --leaks -- "$loader" ./here sandbox none
    reports "$SITES" '[[21,"lose","sandbox"]]'
    reports '.leaks.groups[0].stack[0].module' "\"$(pwd -P)/here\""
}

@test "plug-ins at one address are told apart, with or without a build ID" {
    echo 'leak:^known$' >rules
    for id in sha1 none; do
        for name in known:11 fresh:22; do
            gcc -g -shared -fPIC -Wl,--build-id=$id -o "${name%:*}.so" -xc - <<END
#include <stdlib.h>
static void *${name%:*}(void) { return malloc(${name#*:}); }
void entry(void) { ${name%:*}(); }
END
        done
        run -1 --separate-stderr counted --leaks --suppressions=rules -- "$PROGRAM" plugins ./{known,fresh,known,fresh}.so
        equal "$(tail -n 3 <<<"$output" | uniq | wc -l)" 1
        reports "[$SITES, .leaks.suppressed_bytes]" '[[[44,"fresh","entry"]],22]'
    done
}

@test "a library loaded with RTLD_DEEPBIND trades blocks with the program, and its leaks are found" {
    for allocator in $(four_allocators); do
        for binding in lazy now; do
            run -1 counted --allocator="$allocator" --leaks -- "$PROGRAM" deep_bound $binding
            reports '[.leaks.groups[] | [.bytes, .stack[0].function]]' '[[53,"trade"],[52,"construct"]]'
        done
    done
}

@test "records follow blocks that other threads free, and a failed realloc keeps its own" {
    for allocator in $(four_allocators); do
        run -1 counted --allocator="$allocator" --leaks -- "$PROGRAM" handoff
        reports "$SITES" '[[61,"handoff","main"]]'
    done
}

@test "the records' memory follows live blocks and distinct stacks, and not the length of the run" {
    least=$(counted --leaks -- "$PRELOADED/footprint" 1 16 1 1)
    blocks=$(counted --leaks -- "$PRELOADED/footprint" 20000 16 1 1)
    stacks=$(counted --leaks -- "$PRELOADED/footprint" 20000 16 2000 1)
    # New addresses are used until the quarantine is full, which takes some ten rounds.
    filled=$(counted --leaks -- "$PRELOADED/footprint" 20000 16 2000 15)
    long=$(counted --leaks -- "$PRELOADED/footprint" 20000 16 2000 35)
    ((blocks - least > 20000 * 64 && blocks - least < 20000 * 100))
    ((stacks - blocks > 2000 * 200 && stacks - blocks < 2000 * 800))
    ((filled < stacks + (2 << 20) && long < filled + 65536))
}

@test "a full table is never within the budget" {
    run -2 bash -c 'ulimit -f 12000; "$HARNESS" exec --leaks --budget-blocks=10M -- perl -e "\$h{\$_} = [] for 1 .. 200000"'
    contains "$output" 'the table of live blocks was full'
    lacks "$output" 'Within the budget'
}
