#!/usr/bin/env bats
# Many threads, and where they run. tests/unit/cores_test.c has the invented machines.
load ../support/command

@test "rows record the placement, and different ones are different cases" {
    for how in pack spread none; do
        brief_churn --allocator=system --placement=$how --rounds=5 --csv=$how.csv --quiet
        equal "$(query $how.csv "select distinct placement, status from r")" "$how|ok"
    done
    "$HARNESS" report pack.csv spread.csv none.csv --json=r.json --benchfmt=b.txt
    run -0 "$HARNESS" report pack.csv spread.csv none.csv --details
    contains "$output" churn:placement=spread
    equal "$(jq -c '[.cells[] | select(.mode == "off") | [.placement, .samples]]' r.json)" '[["pack",5],["none",5],["spread",5]]'
    equal "$(grep -c /placement=none/ b.txt)" 10
    run -2 "$HARNESS" compare pack.csv spread.csv
    contains "$output" "placement changed from pack to spread"
    run -2 brief_churn --placement=near
    contains "$output" spread
}

@test "rows without a placement were packed" {
    brief_churn --allocator=system --quiet
    sed 's/,pack,/,,/' r.csv >old.csv
    sed 's/,pack,/,none,/' r.csv >none.csv
    run "$HARNESS" compare old.csv r.csv
    lacks "$output" "placement changed"
    run -2 "$HARNESS" compare old.csv none.csv
    contains "$output" "placement changed from pack to none"
}

# bats test_tags=plain
@test "the placement reaches the worker's threads" {
    cat >probe.c <<'END'
#define _GNU_SOURCE
#include <sched.h>
#include <workloads/work.h>
static const char *plan(const workload_config *config, workload_plan *needs) { return NULL; }
WORK_INLINE void probe(work on)
{
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    WORK_SLICES(on, slice, 1) work_free(on, work_alloc(on, 8), 8);
    on.thread->ops = CPU_COUNT(&allowed);
}
WORK_INSTANTIATE(probe)
static const workload it = {"probe", 1, "Counts its CPUs", .plan = plan, .body = WORK_INSTANCES(probe)};
WORKLOAD_EXPORT(it);
END
    cc -shared -fPIC -I"$ROOT/bench" -I"$ROOT/allocators/include" probe.c -o probe.so
    for expected in spread=1 "none=$(nproc)"; do
        brief --workload=./probe.so --allocator=system --threads=1 --placement="${expected%=*}" --quiet
        equal "$(query r.csv "select distinct placement || '=' || ops from r")" "$expected"
    done
}

@test "fan joins the suite at three threads, and runs by name on any number" {
    skipped=$(sed -n 's/^ *X(\([a-z_]*\)).*/\1/p' "$ROOT/bench/workloads/registry.c" | tr _ - | grep -vx fan | paste -sd,)
    brief --allocator=system --threads=1,2,3 --skip="$skipped" --quiet
    equal "$(query r.csv "select group_concat(distinct threads), count(distinct params) from r")" "3|2"
    brief --allocator=system --threads=1,2,5 --skip="$skipped" --workload=all,fan --mode=on --verify --quiet
    equal "$(query r.csv "select distinct threads, status, ops + 0 = 2 * allocs from r where mode = 'on' order by 1")" "1|ok|1
2|ok|1
5|ok|1"
}

# bats test_tags=plain,alone
@test "run and soak take 1,024 threads" {
    brief --allocator=system --workload=fan:direction=out:parcel=16,long:rest-ms=100 --mode=on --threads=1024 \
        --scale=0.001 --slices=1 --timeout=5m --quiet
    equal "$(query r.csv "select distinct threads, status, allocs + 0 >= 2046 from r where mode = 'on'")" "1024|ok|1"
    run "$HARNESS" soak --allocator=system --workload=churn:live=10 --threads=1024 --scale=0.001 \
        --duration=200ms --timeout=5m --csv=r.csv
    equal "$(query r.csv "select threads, live_blocks, status in ('ok', 'unjudged'), timeline != '' from r")" "1024|0|1|1"
}
