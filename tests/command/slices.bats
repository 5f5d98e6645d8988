#!/usr/bin/env bats
# Samples that take turns, further rounds, and the report on one screen.
load ../support/command

# moody MOOD...: sets `moods` to the flags for an allocator with each, labelled by it.
moody() {
    moods=()
    for mood; do
        moods+=("--allocator=$mood=$ALLOCATORS/moody.so" "--allocator-env=$mood:MOOD=$mood")
    done
}

# The sum of a row's slice_ns words.
SUM="(select sum(value) from json_each('[' || replace(slice_ns, ' ', ',') || ']'))"

# bats test_tags=plain
@test "every workload is sliced, and does the same work as when it is whole" {
    local work=(--allocator=system --mode=on --threads=2 --scale=0.4 "--skip=large,thread-churn" --quiet)
    local counts="select workload, params, threads, ops, allocs, frees, bytes_allocated, live_blocks, swap_guard from r where mode = 'on' order by 1, 2"
    run -0 brief "${work[@]}" --slices=1
    whole=$(query r.csv "$counts")
    equal "$(query r.csv "select distinct slices, slice_ns from r")" "1|"
    run -0 brief "${work[@]}" --slices=7
    equal "$(query r.csv "$counts")" "$whole"
    equal "$(query r.csv "select count(*) from r where slices + 0 < 2 or $SUM != wall_ns + 0")" 0
    run -0 brief --allocator=system --mode=on --threads=3 --slices=16 \
        --workload=churn:remote=30,handoff:depth=1,large:sizes=64KiB,thread-churn
    run -2 brief --slices=257
    contains "$output" "if not auto"
}

@test "a contender that crashes or hangs in its turn is a row, and the others finish" {
    moody crash hang calm
    run -1 brief_churn "${moods[@]}" --scale=0.1 --slices=8 --timeout=2s
    equal "$(query r.csv "select allocator, status, slices from r order by 1" | paste -sd' ')" \
        "calm|ok|8 crash|crash| hang|timeout| system|ok|8 system|ok|8"
}

@test "an allocator's clock does not see the others' turns" {
    moody sleep impatient sleep-impatient
    run -1 brief_churn "${moods[@]}" --scale=0.1 --slices=8
    equal "$(query r.csv "select allocator from r where status != 'ok'")" sleep-impatient
}

@test "an allocator with a thread at work is measured whole, and is told of" {
    moody background
    run -0 brief_churn "${moods[@]}" --scale=1 --slices=8
    equal "$(query r.csv "select allocator, slice_ns, background_cpu_ns + 0 > 0 from r order by 1" | paste -sd' ')" \
        "background||1 system||0 system||0"
    contains "$output" "a thread of the allocator's own"
}

# bats test_tags=plain
@test "Ctrl-Z stops no worker, and Ctrl-C leaves none" {
    set -m
    "$HARNESS" --allocator=mimalloc --stats --workload=churn --threads=2 --rounds=10000 --csv=r.csv 2>errors 3>&- &
    parent=$!
    # With job control, bash leaves a loop when a job stops.
    set +m
    for _ in $(seq 300); do
        kill -TSTP "$parent"
        eventually grep -q '^State:.T' "/proc/$parent/status"
        workers=$(pgrep -d, -P "$parent") && [[ $workers == *,*,* ]] && break
        kill -CONT "$parent"
        sleep 0.02
    done
    [[ $workers == *,*,* ]]
    contains "$(ps -o stat= -p "$parent")" T
    lacks "$(ps -o stat= -p "$workers")" T
    kill -CONT "$parent"
    kill -INT "$parent"
    while kill -0 "$parent" 2>/dev/null; do sleep 0.05; done
    contains "$(cat errors)" interrupted
    run ! ps -p "$workers"
}

@test "--precision adds rounds within the budget, and --rounds alone is exact" {
    local run=(--allocator=mimalloc --stats --workload=churn --threads=1 --scale=0.01 --quiet --csv=r.csv)
    rounds() { query r.csv "select count(*) from r where mode = 'on'"; }
    "$HARNESS" "${run[@]}" --rounds=3
    equal "$(rounds)" 3
    "$HARNESS" "${run[@]}" --rounds=3 --precision=0.01 --budget=1ms
    equal "$(rounds)" 3
    "$HARNESS" "${run[@]}" --precision=100
    [ "$(rounds)" -ge 8 ]
    [ "$(rounds)" -le 40 ]
}

# AddressSanitizer takes over __libc_memalign, but not __libc_free.
# bats test_tags=plain
@test "an alignment that the allocator may refuse is skipped, with the reason" {
    moody fussy
    run -0 brief "${moods[@]}" --workload=aligned,aligned:highest=64KiB --threads=1
    contains "$output" "aligned on 'fussy', which refuses an alignment of 128KiB"
    equal "$(query r.csv "select status, params like '%highest=64KiB%' from r where allocator = 'fussy'")" "ok|1"
}

@test "huge pages are recorded, and pointed out where they explain a peak" {
    moody huge
    run -0 brief_churn "${moods[@]}"
    mode=$(sed -E 's/.*\[(.*)\].*/\1/' /sys/kernel/mm/transparent_hugepage/enabled)
    equal "$(query r.csv "select distinct thp_mode, page_size, huge_page_bytes != '' from r")" "$mode|$(getconf PAGESIZE)|1"
    # Whether the kernel has any to give is not ours to choose.
    with_huge_pages() {
        sqlite3 -csv -header :memory: ".import --csv r.csv r" \
            "update r set huge_page_bytes = $1 where allocator = 'huge'" "select * from r" >edited.csv
        run -0 "$HARNESS" report edited.csv
    }
    with_huge_pages $((16 << 20))
    contains "$output" "explain the peak RSS of huge"
    with_huge_pages 0
    lacks "$output" "explain the peak"
}

# bats test_tags=plain
@test "the suite's report fits one screen, and the saved file gives the same" {
    "$HARNESS" --allocator=mimalloc --stats --threads=1,2 --rounds=2 --scale=0.002 --retakes=0 --csv=r.csv >screen
    [ "$(wc -l <screen)" -le 50 ]
    for part in "Ranking against" "thread-churn" "costliest" "One sample of each case" "Stats cost"; do
        contains "$(cat screen)" "$part"
    done
    lacks "$(cat screen)" "Allocations by size"
    equal "$("$HARNESS" report r.csv)" "$(cat screen)"
    run -0 "$HARNESS" report --details r.csv
    contains "$output" "Allocations by size"
}

@test "the samples of a round share a layout, and the rounds go through them all" {
    run -0 brief_churn --allocator=system --mode=off,on --rounds=5
    equal "$(query r.csv "select distinct round, code_layout from r order by 1" | paste -sd' ')" \
        "1|1 2|2 3|3 4|4 5|1"
}
