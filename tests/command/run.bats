#!/usr/bin/env bats
# `run` and `list` when all goes well.
load ../support/command

@test "the main job reports speed, counters, cost, balance and guard within 100 columns" {
    run -0 brief --allocator=mimalloc --stats --workload=churn,false-sharing --threads=1,2 --rounds=3
    for part in "Speed against system " "Cost of stats" "11,000" "held" "Ranking" "all 36 counted ones balanced"; do
        contains "$output" "$part"
    done
    [ "$(wc -L <<<"$output")" -le 100 ]
    lacks "$output" $'\033'
}

@test "rows have the fixed columns, and leave empty what a mode does not measure" {
    brief_churn --allocator=jemalloc --mode=direct,off,on,atomic
    contains "$(head -1 r.csv)" format,run_id,workload,params,allocator,allocator_version,mode,threads,round,status,ops,wall_ns,cpu_ns,peak_rss_bytes,live_blocks,allocs,frees,bytes_allocated,swap_guard,
    equal "$(query r.csv "select mode, ops, live_blocks, allocs, frees, bytes_allocated != '', swap_guard from r where allocator = 'jemalloc' order by 1")" \
        "atomic|20000|0|11000|11000|0|
direct|20000||||0|
off|20000|0|||0|held
on|20000|0|11000|11000|1|held"
}

@test "every round has every cell and the reference, shuffled, with an allocator's modes together" {
    brief_churn --allocator=mimalloc,jemalloc --stats --rounds=8
    equal "$(query r.csv "select count(*), count(distinct round) from r where allocator = 'system' and mode = 'direct'")" "8|8"
    equal "$(query r.csv "select distinct count(distinct allocator || mode) from r group by round")" 6
    equal "$(query r.csv "select distinct max(rowid) - min(rowid) from r where allocator != 'system' group by round, allocator")" 1
    [ "$(query r.csv "select count(distinct o) from (select group_concat(allocator || mode) o from r group by round)")" -gt 3 ]
}

@test "without --allocator the four defaults run, and a missing one is named" {
    brief_churn
    equal "$(query r.csv "select group_concat(allocator) from (select distinct allocator from r order by 1)")" jemalloc,mimalloc,system,tcmalloc
    # An empty file in place of each library of that name, as a broken install would have.
    touch libtcmalloc_minimal.so.4
    LD_LIBRARY_PATH=. run -2 brief_churn
    contains "$output" "cannot load"
}

@test "a library under a known name that is something else is refused" {
    cp "$ALLOCATORS/never_reuses.so" libjemalloc.so.2
    LD_LIBRARY_PATH=. run -2 brief_churn --allocator=jemalloc
    contains "$output" "is not jemalloc"
}

@test "labels, --against and --allocator-env reach the rows and the allocator" {
    run -0 brief_churn --allocator=old=system,new=jemalloc --against=old --rounds=2 --allocator-env=new:MALLOC_CONF=narenas:1,tcache:false
    contains "$output" "Speed against old"
    equal "$(query r.csv "select distinct allocator, allocator_name, allocator_env from r order by 1")" "new|jemalloc|MALLOC_CONF=narenas:1,tcache:false
old|system|
system|system|"
    run -2 brief_churn --allocator=jemalloc --allocator-env=jemalloc:MALLOC_CONF=no_such_key:1
    contains "$output" "rejects the tuning"
}

# bats test_tags=plain
@test "tuning changes only its own label" {
    brief_churn --allocator=system,mapped=system --allocator-env=mapped:GLIBC_TUNABLES=glibc.malloc.mmap_threshold=0 --workload=batch:sizes=2000:count=5000
    equal "$(query r.csv "select allocator from r where workload = 'batch' and peak_rss_bytes + 0 > 15000000")" mapped
}

# bats test_tags=plain
@test "system is glibc under a preloaded allocator, and off is off under MEMSYS_STATS" {
    LD_PRELOAD=libmimalloc.so.2 MEMSYS_STATS=1 brief_churn --allocator=system
    equal "$(query r.csv "select distinct allocator_file like '%/libc.so.6', allocs from r")" "1|"
    LD_PRELOAD=libmimalloc.so.2 run -0 "$PROGRAMS/open_backend" system
    contains "$output" "libc.so.6; stats are off"
    MEMSYS_STATS=1 run -0 "$PROGRAMS/open_backend" system
    contains "$output" "ok; allocs 1"
}

# bats test_tags=plain
@test "an embedding program that cannot load jemalloc is told the remedy, which works" {
    run -1 env -u GLIBC_TUNABLES "$PROGRAMS/open_backend" jemalloc
    run -0 env "${output##* }" "$PROGRAMS/open_backend" jemalloc
    contains "$output" libjemalloc
    env -u GLIBC_TUNABLES "$HARNESS" list --allocator=jemalloc
}

@test "a path is recognised by its symbols, in each of mimalloc's version numberings" {
    cp "$ALLOCATORS/mimalloc_three.so" mystery.so
    for pair in 209:2.0.9 3208:3.2.8 20300:2.3.0; do
        MIMALLOC_TEST_VERSION=${pair%:*} run -0 "$HARNESS" list --allocator=mystery.so
        contains "$output" "mimalloc ${pair#*:}"
    done
}

@test "list shows parameters, versions and files" {
    run -0 "$HARNESS" list
    for part in live=1k inverse-square libtbbmalloc libjemalloc.so "--workload=quick is"; do
        contains "$output" "$part"
    done
    run -2 "$HARNESS" list --allocator="$ALLOCATORS/no_realloc.so"
    contains "$(tr -s ' \n' ' ' <<<"$output")" "does not define realloc"
}

@test "standard output as a file carries nothing else" {
    brief_churn --allocator=system --csv=- >out.csv 2>tables
    equal "$(query out.csv "select count(*) from r")" 2
    contains "$(cat tables)" "Speed against"
    equal "$(brief_churn --allocator=system --stats --rounds=3 --json=- 2>/dev/null |
        jq -c '[(.samples | length), .samples[0].alloc_p50_ns, [.cells[] | .on_over_off.low > 0]]')" '[9,null,[false,false,true]]'
}

@test "a label stays text" {
    brief_churn '--allocator==1+"x";y=system' --json=r.json
    equal "$(query r.csv "select allocator from r where allocator != 'system'")" "'=1+\"x\";y"
    equal "$(jq -r '.samples[] | select(.allocator != "system") | .allocator' r.json)" '=1+"x";y'
}

@test "hyperfine times the same plan, and the checks still fire" {
    brief_churn --allocator=mimalloc --stats --timer=hyperfine --rounds=2
    equal "$(query r.csv "select count(*), min(timer), min(wall_ns + 0) > 0, max(allocs) from r")" "8|hyperfine|1|11000"
    run -1 brief_churn --allocator=mimalloc --timer=hyperfine --inject=crash
    contains "$output" SIGSEGV
    run -2 env PATH=/nowhere "$HARNESS" --timer=hyperfine
    contains "$output" "install hyperfine"
}

@test "start-up is no part of a time by hyperfine, in the export of version 1 or 2" {
    # This stand-in runs the worker, and then says that a longer one took 80 ms more.
    mkdir bin
    cat >bin/hyperfine <<'EOF'
#!/bin/bash
for word; do [[ $word != --export-json=* ]] || export=${word#*=}; done
eval "${!#}"
status=$? wall=0.5
if [ "${!#}" != /bin/true ]; then
    if [ -e longer ]; then rm longer; wall=0.58; else touch longer; fi
fi
printf "$(cat format)" $wall $wall $status >"$export"
EOF
    chmod +x bin/hyperfine
    for format in '{"results":[{"mean":%s,"user":%s,"system":0,"exit_codes":[%s]}]}' \
        '{"schema_version":2,"results":[{"measurements":[{"time_wall_clock":{"value":%s},
        "time_user":{"value":%s},"time_system":{"value":0},"exit_code":%s}]}]}'; do
        echo "$format" >format
        # The longer one adds a scale of 6, which is 600 times the sample's.
        PATH=$PWD/bin:$PATH brief_churn --allocator=system --mode=direct --timer=hyperfine
        equal "$(query r.csv "select ops, round(wall_ns / 1e3), round(user_ns / 1e3), round(startup_ns / 1e3) from r")" "20000|133.0|133.0|499867.0"
        PATH=$PWD/bin:$PATH run -1 brief_churn --allocator=system --mode=direct --timer=hyperfine --inject=crash
        contains "$output" SIGSEGV
        rm longer
    done
}

@test "shards split the plan and keep each reference" {
    for shard in 1 2 3; do
        brief --allocator=mimalloc --workload=churn,batch --threads=1,2 --shard=$shard/3
        query r.csv "select workload, threads, allocator, mode from r" >>all
    done
    equal "$(sort -u all | wc -l) $(wc -l <all) $(grep -c system all)" "12 12 8"
    run -2 brief_churn --shard=2/2
    contains "$output" "at most 1 shards"
}

# bats test_tags=plain
@test "a sample that lost its CPU is retaken, and the rows say so" {
    cpu=$(taskset -pc $$ | sed -E 's/.*: ([0-9]+).*/\1/')
    taskset -c "$cpu" timeout 20 sh -c 'while :; do :; done' 3>&- &
    taskset -c "$cpu" "$HARNESS" --allocator=system --workload=churn --rounds=1 --scale=3 --retakes=1 --slices=1 --csv=r.csv
    kill $!
    equal "$(query r.csv "select distinct retakes, warnings like '%lost-cpu%' from r")" "1|1"
}

@test "a terminal gets a progress bar and colour, unless NO_COLOR is set" {
    command="'$HARNESS' --allocator=system --workload=churn --threads=1 --rounds=2 --scale=0.01"
    run -0 env -u NO_COLOR TERM=xterm script -qec "$command" /dev/null
    contains "$output" " left  round 1 of 2"
    contains "$output" $'\033[1m'
    run -0 env NO_COLOR=1 TERM=xterm script -qec "$command" /dev/null
    lacks "$output" $'\033[1m'
}

@test "allocators are ranked in one mode, which is named unless it is off" {
    brief_churn --allocator=system,jemalloc --mode=direct,atomic >out
    equal "$(sed -n '/^Ranking/,$p' out | grep -oE '^(system|jemalloc)[^ ]*' | sort -u | xargs)" "jemalloc/direct system"
    contains "$(sed -n '/^Ranking/,$p' out | grep '^system')" 1.00x
    brief_churn --allocator=mimalloc --mode=debug >out
    contains "$(sed -n '/^Memory/,/^$/p' out)" mimalloc/debug
    contains "$(sed -n '/^Ranking/,$p' out)" mimalloc/debug
    contains "$("$HARNESS" report r.csv --svg=-)" mimalloc/debug
}

@test "--no-huge-pages reaches the workers and the rows" {
    run -0 brief --workload=large --threads=1 --allocator=mimalloc --no-huge-pages \
        --allocator-env=mimalloc:MIMALLOC_LARGE_OS_PAGES=1
    equal "$(query r.csv "select distinct thp_mode, huge_page_bytes from r")" 'never|0'
}
