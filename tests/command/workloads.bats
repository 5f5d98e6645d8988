#!/usr/bin/env bats
# The suite, and what its figures show of allocators that are poor on purpose.
load ../support/command

# The workloads whose memory does not shrink with the scale, made small.
small=(--workload=large:sizes=16KiB-64KiB "--workload=fragment:heap=64KiB,tree:depth=8")
others=("--skip=large,fragment,tree")

@test "every workload verifies, balances, and counts the same on every allocator" {
    for choice in "${small[*]}" "${others[*]}"; do
        # shellcheck disable=SC2086 # the choice is several flags
        brief $choice --allocator=system,jemalloc,mimalloc,tcmalloc,tbbmalloc --mode=on --threads=3 --verify --quiet
        equal "$(query r.csv "select distinct count(*), count(distinct allocs || '/' || bytes_allocated), min(allocs + 0) > 0 from r where mode = 'on' group by workload, params")" "5|1|1"
    done
}

# bats test_tags=plain,alone
@test "every workload runs on 256 threads" {
    for choice in "${small[*]}" "${others[*]}"; do
        # shellcheck disable=SC2086
        brief $choice --allocator=system --threads=256 --scale=0.001 --timeout=5m --quiet
        equal "$(query r.csv "select distinct status, warnings like '%more-threads-than-cpus%' from r where threads = 256")" "ok|1"
    done
}

@test "the seed and the scale decide the work" {
    for flags in --seed=1 --seed=1 --seed=2 --scale=0.1; do
        brief_churn --allocator=system --mode=on "$flags"
        query r.csv "select ops, bytes_allocated from r where mode = 'on'" >>work
    done
    equal "$(uniq work | cut -d'|' -f1 | paste -sd' ')" "20000 20000 200000"
}

@test "churn follows a weighted list, and knows its peak with stats off" {
    brief --allocator=system --workload=churn:sizes=16x3+1KiBx1,churn:sizes=100:live=5k --threads=2 --stats
    sizes=$(query r.csv "select sizes from r where mode = 'on' and params like '%16x3%'")
    [[ $sizes =~ ^16=16[3-6][0-9][0-9]\ 1024=5[3-6][0-9][0-9]$ ]]
    equal "$(query r.csv "select distinct peak_live_bytes from r where params like 'sizes=100:%'")" 1000000
}

@test "--verify finds an allocator that writes into live blocks" {
    run -0 brief_churn "--allocator=bad=$ALLOCATORS/scribbles.so"
    run -1 brief_churn "--allocator=bad=$ALLOCATORS/scribbles.so" --verify
    contains "$output" "corrupt: a block of"
}

# bats test_tags=plain
@test "an allocator that never reuses memory shows in RSS, and has nothing to release" {
    brief_churn "--allocator=poor=$ALLOCATORS/never_reuses.so,system" --scale=0.2
    equal "$(query r.csv "select allocator, rss_per_live + 0 > 100, freed_rss_bytes + 0 > 2e7, minor_faults + 0 > 5000 or peak_rss_bytes + 0 > 2e7, released_rss_bytes = '' from r where mode = 'off' order by 1")" "poor|1|1|1|1
system|0|0|0|0"
}

# bats test_tags=plain
@test "neighbouring blocks for different threads show as shared lines" {
    brief "--allocator=weak=$ALLOCATORS/weak.so,mimalloc" --allocator-env=weak:WEAKNESS=shared-lines --workload=false-sharing:start=fresh --threads=4
    equal "$(query r.csv "select allocator, shared_lines + 0 > 0 from r where allocator != 'system' order by 1")" "mimalloc|0
weak|1"
}

# bats test_tags=plain
@test "glibc's passive false sharing shows only for handed blocks" {
    brief --allocator=system --workload=false-sharing:start=fresh,false-sharing:start=handed --threads=2
    equal "$(query r.csv "select shared_lines + 0 > 0 from r where mode = 'off' order by params")" "0
1"
}

# bats test_tags=plain
@test "survivors pin pages, and released memory goes back" {
    brief --allocator=jemalloc --workload=fragment:survivors=0,fragment:survivors=10 --threads=1 --scale=1
    [ "$(query r.csv "select max(peak_rss_bytes + 0.0) / min(peak_rss_bytes + 0) > 2 from r where allocator = 'jemalloc'")" = 1 ]
    brief --allocator=jemalloc --workload=fragment:heap=4MiB:survivors=10 --threads=1 --scale=0.5
    equal "$(query r.csv "select released_rss_bytes * 3 < peak_rss_bytes + 0 from r where allocator = 'jemalloc'")" 1
}

@test "latency is a pass of its own, with ordered figures and the clock's cost" {
    run -0 brief_churn --allocator=system --latency
    contains "$output" "clock's own cost"
    equal "$(query r.csv "select distinct pass, clock_ns != '', alloc_p50_ns + 0 > 0 and alloc_p50_ns + 0 <= alloc_p99_ns + 0 and free_p999_ns + 0 <= free_max_ns + 0 from r order by 1")" "latency|1|1
throughput|0|0"
}

@test "a timeline follows live bytes up and down" {
    brief --allocator=system --workload=churn:sizes=1000:live=10k --threads=1 --scale=2 --timeline=t.csv
    equal "$(query t.csv "select max(live_bytes + 0) between 9999000 and 10000000, max(rss_bytes + 0) > 9e6, count(*) between 3 and 256 from r where mode = 'off'")" "1|1|1"
    equal "$(tail -1 t.csv | sed 's/.*,//')" 0
}

@test "every workload is clean in debug mode" {
    brief "${small[@]}" --workload=churn:remote=50,grow,aligned,mixed,refcount,request --allocator=system --mode=debug --threads=2
    equal "$(query r.csv "select distinct status from r where mode = 'debug'")" ok
}
