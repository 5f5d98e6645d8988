#!/usr/bin/env bats
# A user's workload in a shared library, built against the headers as they are installed.
load ../support/command

setup_file() {
    export HEADERS=$BATS_FILE_TMPDIR/include QUEUE=$BATS_FILE_TMPDIR/libqueue.so
    mkdir -p "$HEADERS"
    cp -r "$ROOT"/allocators/include/* "$HEADERS"
    cp "$ROOT"/bench/workloads/{work,workload,sizes}.h "$HEADERS/memsys"
    cc -O2 -g -shared -fPIC -I"$HEADERS" "$ROOT/examples/workload.c" -o "$QUEUE"
}

# changed SED_SCRIPT [ARGUMENT...]: builds the example, so changed, as ./libchanged.so.
changed() {
    sed "$1" "$ROOT/examples/workload.c" >changed.c
    cc -shared -fPIC -I"$HEADERS" changed.c -o libchanged.so "${@:2}"
}

# refused SED_SCRIPT MESSAGE [ARGUMENT...]
refused() {
    changed "$1" "${@:3}"
    run -2 brief --workload="$QUEUE,./libchanged.so"
    contains "$output" "$2"
}

@test "it runs in every mode, in slices, with its parameters and on the allocator named" {
    run -0 brief --workload="$QUEUE:depth=10:sizes=100" --threads=2 --slices=4 --verify \
        --allocator=mimalloc --mode=direct,off,on,atomic,profile,track,debug
    equal "$(query r.csv "select distinct workload, params, ops, status from r")" \
        'queue|sizes=100:depth=10|40000|ok'
    equal "$(query r.csv "select count(*) from r where allocator = 'mimalloc'")" 7
    run -0 brief --workload="$QUEUE:depth=10:sizes=100" --threads=2 --slices=4 --allocator=system --stats
    equal "$(query r.csv "select allocs, frees, bytes_allocated, slices from r where mode = 'on'")" \
        '20020|20020|2002000|4'
}

@test "list, soak and the profiler take it too" {
    run -0 "$HARNESS" list --workload="$QUEUE" --allocator=system
    contains "$output" 'depth=1k'
    run -0 brief --workload="$QUEUE" --threads=1 --allocator=system --folded=stacks --sample-bytes=4KiB
    contains "$(cat stacks)" ';queue '
    run "$HARNESS" soak --workload="$QUEUE" --allocator=system --threads=1 --duration=1s
    contains "$output" 'libqueue.so:sizes='
    [[ ${lines[-1]} == Passed* || ${lines[-1]} == *"Too short to tell"* ]]
}

@test "bytes that are its own survive a realloc under --verify" {
    changed 's/work_free_slots(/char *own = work_alloc_as(on, (work_request){8, .own_bytes = 8});\
        own = work_realloc_as(on, strcpy(own, "its own"), 8, 9000, true);\
        if (strcmp(own, "its own")) work_report_damage(on, "overwritten");\
        work_free_as(on, own, 9000, 9000); &/'
    run -0 brief --workload=libchanged.so --threads=1 --allocator=system --verify
}

@test "its leak is a finding, and its crash too" {
    changed 's/work_free_slots(on, messages, depth)/work_free_slots(on, messages, depth - 1)/'
    run -1 brief --workload=libchanged.so --threads=1 --allocator=system
    equal "$(query r.csv "select status from r where mode = 'off'")" leak
    changed 's/on.thread->ops = .*/__builtin_trap();/'
    run -1 brief --workload=libchanged.so --threads=1 --allocator=system
    equal "$(query r.csv "select distinct status from r")" crash
}

# Under ASan, the quarantine of its plain blocks makes RSS grow, and the soak rightly fails.
# bats test_tags=plain
@test "one that makes no counted allocation is not balanced, and not judged" {
    changed 's/work_fill(.*/;/; /work_free_slots(/d; s/work_replace(.*/{ void *volatile block = __builtin_malloc(8); __builtin_free(block); }/'
    for mode in off on atomic; do
        run brief --workload=libchanged.so --threads=1 --allocator=system --mode=$mode --json=out.json --junit=out.xml
        is_not_judged "system/$mode queue"
        contains "${lines[-1]}" 'no counted allocation'
        lacks "$output" balanced
        equal "$(query r.csv "select status, live_blocks from r where mode = '$mode'")" 'unjudged|'
    done
    run -2 "$HARNESS" report r.csv
    run -2 "$HARNESS" gate system system --workload=libchanged.so,churn --threads=1 --scale=0.01 --threshold=10000
    contains "${lines[-1]}" 'no counted allocation'
    run "$HARNESS" soak --workload=libchanged.so --allocator=system --threads=1 --scale=0.01 --duration=200ms \
        --json=out.json --junit=out.xml
    is_not_judged 'system '
    contains "${lines[-1]}" 'no counted allocation'
}

@test "one that times nothing, or counts no operations, gives no figure" {
    for script in 's/on.thread->ops = .*//' 's/WORK_SLICES(on, slice, steps)/work_slice slice = {0, steps};/'; do
        changed "$script"
        run ! brief --workload=libchanged.so --threads=1 --allocator=system
        contains "$output" WORK_SLICES
    done
}

@test "one built for another interface is refused by name" {
    changed 's/^WORKLOAD_EXPORT/#undef WORKLOAD_INTERFACE\n#define WORKLOAD_INTERFACE 99\n&/
        s/work_free_slots(.*/void work_of_the_future(void); work_of_the_future();/'
    run -2 brief --workload=./libchanged.so
    contains "$output" 'workload ./libchanged.so: it was built for workload interface 99'
    refused 's/work_free_slots(.*/extern __thread int memsys_of_the_past; memsys_of_the_past++;/' \
        'memsys_of_the_past; give a shared library built against this <memsys/work.h>, which has workload interface'
    [ ! -e r.csv ]
}

@test "so is one that is unsound, or would be taken for another" {
    refused '/^WORKLOAD_EXPORT/d' WORKLOAD_EXPORT
    refused 's/"queue"/"churn"/' 'memsys has the name churn itself'
    refused 's/"queue"/"a,b"/' "a workload's name is"
    refused '/[.]plan = /d' 'a .plan'
    refused 's/PARAMETER_COUNT/PARAMETER_CHOICE/' 'the parameter depth must have choices'
    refused '' 'both name their workload queue'
    run -2 brief --workload=./absent.so
    contains "$output" 'No such file'
    run -2 brief --workload="$QUEUE" --csv="$QUEUE"
}

# bats test_tags=plain
@test "it may link the shared library, but no copy of its own" {
    refused 's/"queue"/"own"/' 'link it without libmemsys.a' "$BUILT/lib/libmemsys.a"
    changed '' -L"$BUILT/lib" -lmemsys -Wl,-rpath,"$BUILT/lib"
    run -0 brief --workload=./libchanged.so:depth=10 --threads=1 --allocator=system --stats
    equal "$(query r.csv "select allocs from r where mode = 'on'")" 10010
}
