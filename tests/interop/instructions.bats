#!/usr/bin/env bats
# --timer=instructions: what it counts, that counts repeat, and the budgets of the hot path.
load ../support/command
load ../support/counts

# added WORKLOAD MODE...: prints each mode, and the instructions that it adds to a bare pair.
added() {
    local modes=${*:2}
    count --allocator=system "--workload=$BUILT/tests/cost/$1.so" "--mode=${modes// /,}" --scale=0.1 >&2
    query r.csv "select r.mode, 2.0 * (r.instructions - bare.instructions) / r.ops
        from r, r as bare where bare.mode = 'direct' and r.mode != 'direct' order by r.mode"
}

# over_budget EXTRA: reads those lines, and prints each mode that is over its budget. The budgets are
# for the default flags on x86-64, a few instructions above today's counts; elsewhere they double.
over_budget() {
    local factor=2
    [ "$(uname -m)" != x86_64 ] || factor=1
    awk -F'|' -v factor="$factor" -v extra="$1" '
        BEGIN { budget["off"] = 12; budget["on"] = 15; budget["profile"] = 27 }
        { seen++ }
        $2 <= 0 || $2 > factor * (budget[$1] + extra) { print $1, $2 }
        END { if (seen != 3) print "missing modes" }'
}

# Prints each cell whose samples in the files differ in their instructions or system calls.
unrepeated() {
    awk 'NR == 1 || FNR > 1' "$@" >all.csv
    query all.csv "select workload, allocator, mode, min(instructions), max(instructions),
            min(system_calls), max(system_calls) from r group by workload, params, threads, allocator, mode
        having count(*) < 2 or min(instructions + 0) <= 0 or max(instructions + 0) > min(instructions + 0) * 1.0001
            or min(system_calls) != max(system_calls)"
}

@test "the hot path stays within its instruction budgets" {
    equal "$(added pairs-inlined off on profile | over_budget 0)" ""
    equal "$(added pairs-called off on profile | over_budget 21)" ""
}

@test "the slow path, which a thread takes without membarrier, does not" {
    contains "$(MEMSYS_MEMBARRIER=0 added pairs-inlined off | over_budget 0)" "off "
}

@test "added instructions and system calls are counted exactly, and only in the timed part" {
    allocator plain
    allocator padded -DPADDED
    allocator calling -DCALLING
    count --allocator=./plain.so,./padded.so,./calling.so --workload=churn --threads=2 --json=r.json
    # Each of 2 threads makes 10,000 allocations there, and 2,000 more outside it.
    equal "$(query r.csv "select r.instructions - plain.instructions from r, r as plain
        where plain.allocator like '%plain%' and r.allocator like '%padded%'")" 80000
    equal "$(query r.csv "select r.system_calls - plain.system_calls from r, r as plain
        where plain.allocator like '%plain%' and r.allocator like '%calling%'")" 20000
    equal "$(query r.csv "select distinct timer, pass, wall_ns, peak_rss_bytes from r")" 'instructions|instructions||'
    contains "$(query r.csv "select functions from r where allocator like '%calling%'")" ' getppid=60000'
    equal "$(jq '[.instructions[] | select(.mode == "off") | .instructions_per_op] | sort | .[1] - .[0] | . * 100 | round' r.json)" 200
}

@test "threads that wait for each other, or start others, repeat their counts" {
    count --allocator=mimalloc --workload=handoff,churn:remote=50,thread-churn --threads=3 --rounds=2
    equal "$(unrepeated r.csv)" ""
}

@test "an allocator sees the same CPUs and the same clock anywhere" {
    allocator curious -DCURIOUS
    local work=("--allocator=./curious.so,jemalloc" --workload=grow --threads=2)
    count "${work[@]}" --csv=all-cpus.csv
    # The second stands for an older CPU, as far as libc's choice of memcpy goes.
    GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX2,-ERMS taskset -c "$(taskset -cp $$ | grep -o '[0-9]*$')" \
        "$HARNESS" --timer=instructions --scale=0.01 "${work[@]}" --csv=one-cpu.csv
    equal "$(unrepeated all-cpus.csv one-cpu.csv)" ""
    lacks "$(query one-cpu.csv 'select functions from r')" avx
}

@test "the cost of stats is given in instructions, and a saved run gives the same report" {
    run -0 count --allocator=system "--workload=$BUILT/tests/cost/pairs-inlined.so" --stats --json=r.json
    contains "$output" 'Instructions that stats add to an operation'
    lacks "$output" Warnings
    equal "$(jq '.instructions[] | select(.mode == "on") | .stats_instructions_per_op | . > 1 and . < 5' r.json)" true
    local live=$output
    run -0 "$HARNESS" report r.csv --benchfmt=r.txt
    run -0 "$HARNESS" report r.csv
    contains "$output" "$(grep -A2 'that stats add' <<<"$live")"
    equal "$(grep -c 'timer=instructions.* instructions/op' r.txt)" 3
}

@test "a leak and a crash are still findings" {
    run -1 count --allocator=system --workload=churn --inject=leak:3
    contains "$output" '3 live blocks'
    run -1 count --allocator=system --workload=churn --inject=crash
    equal "$(query r.csv "select status, instructions, system_calls from r where mode = 'off'")" 'crash||'
}

@test "what cannot be counted is not judged, and is named" {
    run count --allocator=jemalloc --allocator-env=jemalloc:MALLOC_CONF=background_thread:true \
        --workload=churn --json=out.json --junit=out.xml
    is_not_judged jemalloc/off
    contains "$output" 'threads of its own'
    equal "$(query r.csv "select instructions from r where allocator = 'jemalloc'")" ''
    [ "$(uname -m)" = x86_64 ] || return 0
    allocator modern -DMODERN
    run count --allocator=./modern.so --workload=churn --json=out.json --junit=out.xml
    is_not_judged modern
    contains "$output" 'Valgrind does not know one of the instructions'
}

@test "without Valgrind, or with a precision, it says what to do" {
    PATH=/nowhere run -2 "$HARNESS" --timer=instructions
    contains "$output" 'apt-get install valgrind'
    run -2 count --precision=1
    contains "$output" 'leave out --precision'
}
