#!/usr/bin/env bats
# compare and gate on counts of instructions, and a baseline from another machine.
load ../support/command
load ../support/counts

# quick FOLDER LIBRARY: the runs of `make bench-quick`, on one small cell.
quick() {
    ALLOCATORS=mine=$2 WORKLOADS=churn THREADS=1 ROUNDS=6 SCALE=0.01 RESULTS=$1 \
        "$ROOT/scripts/bench.sh" "$HARNESS" bench-quick
}

@test "four more instructions in malloc fail compare, which names it, and the same code passes" {
    allocator plain
    allocator padded -DPADDED
    count --allocator=mine=./plain.so --workload=churn --csv=base.csv
    count --allocator=mine=./plain.so --workload=churn --csv=same.csv
    count --allocator=mine=./padded.so --workload=churn --csv=new.csv
    run -0 "$HARNESS" compare base.csv same.csv --threshold=0
    run -1 "$HARNESS" compare base.csv new.csv --json=out.json --html=out.html
    contains "${lines[-1]}" 'instructions worse'
    contains "${lines[-1]}" 'malloc +2.00'
    equal "$(jq -c '.cells[0] | [.checks.instructions | .new - .base] + .causes' out.json)" '[40000,"malloc +2.00"]'
    run -0 "$HARNESS" compare base.csv new.csv --threshold=5
}

@test "gate counts each side once" {
    allocator plain
    allocator calling -DCALLING
    local work=(--timer=instructions --workload=churn --threads=1 --scale=0.01 --csv=r.csv)
    run -0 "$HARNESS" gate ./plain.so ./plain.so "${work[@]}"
    equal "$(query r.csv 'select count(*) from r')" 2
    run -1 "$HARNESS" gate ./plain.so ./calling.so "${work[@]}"
    contains "$output" 'system calls worse'
    run -0 "$HARNESS" gate --builds "$HARNESS" "$HARNESS" --allocator=system "${work[@]}" --threshold=0
    run -2 "$HARNESS" gate true true --timer=instructions --
    contains "$output" 'not programs'
}

@test "the quick suite gets a verdict against a baseline from another machine" {
    allocator plain
    allocator padded -DPADDED
    quick base ./plain.so
    sqlite3 -header -csv :memory: ".import --csv base/latest.csv r" \
        "update r set cpu_model = 'Another', kernel = 'Linux 6.1', cpu_count = 64;
         update r set wall_ns = wall_ns / 2 where allocator = 'mine' and wall_ns != ''" \
        'select * from r' >baseline.csv
    quick same ./plain.so
    run -0 "$HARNESS" compare baseline.csv same/latest.csv --all --json=out.json
    contains "${lines[-1]}" 'counts stand in for the times'
    contains "$output" '(advice)'
    equal "$(jq -c '[.cells[] | select(.allocator == "mine") | .checks | .health, .peak_rss, .instructions
        | select(.) | .advice]' out.json)" '[false,false,false,false]'
    quick new ./padded.so
    run -1 "$HARNESS" compare baseline.csv new/latest.csv
    contains "${lines[-1]}" 'malloc +2.00'
}
